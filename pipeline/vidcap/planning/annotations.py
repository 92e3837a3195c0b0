"""A workspace's annotations, read again only when a file that could matter has changed.

Reading a table takes most of a minute for a million captions, and `prepare` runs every time.
"""

from contextlib import suppress
from dataclasses import dataclass

import msgspec

from vidcap.datasets import read_source
from vidcap.datasets.dataset import Dataset
from vidcap.media.finding import walk
from vidcap.planning.fingerprint import PACKAGE
from vidcap.reading.source import Source
from vidcap.support.files import PathLike, digest, file_stamp, replacing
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
    files = [*(root / name for name in settings.annotations), *sorted(PACKAGE.rglob("*.py"))]
    stamps: list[str] = [*map(_stamp_of_file, files)]
    for top in sorted({root, source.video_folder, root / (settings.splits or "")}):
        for folder, names in walk(top):
            stamps.append(digest([_stamp_of_file(f"{folder}/{name}") for name in names]))
    return digest([settings.model_dump(mode="json"), source.is_test_set, stamps])


def _stamp_of_file(path: PathLike) -> str:
    try:
        return f"{path} {file_stamp([path])}"
    except OSError:  # it is absent, or a link that leads nowhere
        return f"{path}"
