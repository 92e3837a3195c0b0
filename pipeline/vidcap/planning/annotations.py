"""A workspace's annotations, read again only when a file that could matter has changed.

Reading a table takes most of a minute for a million captions, and `prepare` runs every time.
"""

from dataclasses import dataclass

from vidcap.datasets import read_source
from vidcap.datasets.dataset import Dataset
from vidcap.media.finding import walk
from vidcap.planning.fingerprint import PACKAGE
from vidcap.reading.source import Source
from vidcap.scoring.language import require_english
from vidcap.support.files import PathLike, digest, file_stamp
from vidcap.support.memo import Memo
from vidcap.support.progress import note, recorded_notes


@dataclass(frozen=True)
class _Reading:
    dataset: Dataset
    notes: list[str]  # a warning holds for as long as the files are the same


def read_annotations(name: str, source: Source) -> Dataset:
    """`name` is a test set's, or empty."""
    settings, stamp = source.params, _stamp(source)
    with Memo[_Reading](f"annotations/{digest(name)[:16]}", _Reading, stamp) as memo:
        if memo.knows(name):
            for message in memo[name].notes:
                note(message)
            return memo[name].dataset
        with recorded_notes() as notes:
            dataset = read_source(source)
        if "language" not in settings.model_fields_set:
            references = [text for clip in dataset.clips for text in clip.captions]
            section = f"dataset.also_test.{name}" if name else "dataset"
            require_english(references, f"{section}.language: ")
        memo.remember(name, _Reading(dataset, notes))
    return dataset


def _stamp(source: Source) -> str:
    """Readers look at any file in these folders: for split lists, subtitles or a video's clock."""
    settings, root = source.params, source.root
    files = [*(root / name for name in settings.annotations), *sorted(PACKAGE.rglob("*.py"))]
    stamps: list[str] = [*map(_stamp_of_file, files)]
    for top in sorted({root, source.video_folder, root / (settings.splits or "")}):
        for folder, names in walk(top):
            stamps.append(digest([_stamp_of_file(f"{folder}/{name}") for name in names]))
    return digest(
        [settings.model_dump(mode="json", exclude_unset=True), source.is_test_set, stamps]
    )


def _stamp_of_file(path: PathLike) -> str:
    try:
        return f"{path} {file_stamp([path])}"
    except OSError:  # it is absent, or a link that leads nowhere
        return f"{path}"
