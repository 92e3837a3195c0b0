"""A workspace's annotations, read again only when a file that could matter has changed.

Reading a table takes a minute for a million captions, and `prepare` runs every time.
"""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from vidcap.datasets import read_source
from vidcap.datasets.dataset import Dataset
from vidcap.datasets.source import Source
from vidcap.media.finding import walk
from vidcap.planning.fingerprint import PACKAGE
from vidcap.support.files import digest, replacing
from vidcap.support.paths import scratch
from vidcap.support.progress import note, recorded_notes


@dataclass(frozen=True)
class _Reading:
    stamp: str
    dataset: Dataset
    notes: list[str]  # a warning holds for as long as the files are the same


def read_annotations(name: str, source: Source) -> Dataset:
    """`name` is a test set's, or empty."""
    path, stamp = scratch() / "annotations" / f"{digest(name)[:16]}.msgpack", _stamp(source)
    with suppress(OSError, ValueError):  # a lost memo only costs time
        earlier = msgspec.msgpack.decode(path.read_bytes(), type=_Reading)
        if earlier.stamp == stamp:
            for message in earlier.notes:
                note(message)
            return earlier.dataset
    with recorded_notes() as notes:
        dataset = read_source(source)
    with suppress(OSError, UnicodeError), replacing(path) as temporary:
        temporary.write_bytes(msgspec.msgpack.encode(_Reading(stamp, dataset, notes)))
    return dataset


def _stamp(source: Source) -> str:
    """Readers look at any file in these folders: for split lists, subtitles or a video's clock."""
    settings, root = source.params, source.root
    folders = {root, source.video_folder, root / (settings.splits or "")}
    files = [*(root / name for name in settings.annotations), *sorted(PACKAGE.rglob("*.py"))]
    stamps = [_stamp_of_files("", map(str, files))]
    stamps += [
        _stamp_of_files(parent, names) for top in sorted(folders) for parent, names in walk(top)
    ]
    return digest([settings.model_dump(mode="json"), source.is_test_set, stamps])


def _stamp_of_files(folder: Path | str, names: Iterable[str]) -> str:
    """Without `Path`, which would take most of the time."""
    stamp = hashlib.sha256(os.fsencode(folder := os.fspath(folder)))
    for name in names:
        stamp.update(os.fsencode(name))
        with suppress(OSError):  # a link that leads nowhere
            status = os.stat(os.path.join(folder, name))  # noqa: PTH116, PTH118
            facts = status.st_size, status.st_mtime_ns, status.st_ino, status.st_ctime_ns
            stamp.update(str(facts).encode())
    return stamp.hexdigest()
