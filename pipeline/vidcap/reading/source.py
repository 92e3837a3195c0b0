"""Where a reader finds its annotation files."""

import os
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from vidcap.catalog.published import DATASETS
from vidcap.config.sections import DatasetParams
from vidcap.media.finding import files_under, videos_under
from vidcap.reading.names import clean_id
from vidcap.reading.reader import Reader
from vidcap.support.errors import VidcapError
from vidcap.support.paths import path_below, user_path

_SUFFIXES = (
    ".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".list", ".lst", ".xlsx", ".parquet",
)  # fmt: skip


class NoAnnotations(VidcapError):
    """The annotation files are not on this machine."""


@dataclass
class Source:
    root: Path
    params: DatasetParams
    read: list[Path] = field(default_factory=list)  # the annotation files, once they are found
    is_test_set: bool = False  # it is only tested on, so clips with no split are test clips

    @cached_property
    def _files(self) -> list[Path]:
        """The files that may be annotations. Excel keeps a ~$ file beside an open workbook."""
        return [p for p in files_under(self.root, _SUFFIXES) if not p.name.startswith("~$")]

    @property
    def reader(self) -> Reader:
        return Reader("dataset", self.params)

    @property
    def video_folder(self) -> Path:
        return user_path(self.params.videos or ".", self.root)

    @cached_property
    def videos(self) -> list[str]:
        """The videos' paths below `video_folder`, as ids."""
        folder = self.video_folder
        return [clean_id(path_below(folder, path)) for path in videos_under(folder)]

    def id_of(self, path: Path) -> str:
        """A file's path from the root, without its suffix."""
        return clean_id(os.path.relpath(path.with_suffix(""), self.root))

    def matching(self, *patterns: str) -> list[Path]:
        """The files below the root with such names, in any letter case, that lie least deep."""
        matches = [
            path for path in self._files if any(fnmatch(path.name.lower(), p) for p in patterns)
        ]
        depth = min((len(path.parts) for path in matches), default=0)
        return [path for path in matches if len(path.parts) == depth]

    def others(self) -> list[Path]:
        """The files that are not annotations, the least deep first."""
        read = set(self.read)
        return sorted((p for p in self._files if p not in read), key=lambda path: len(path.parts))

    def annotations(self, *choices: list[str]) -> list[Path]:
        """The files that `dataset.annotations` names, or else the first choice that is there."""
        named = [self.root / name for name in self.params.annotations]
        for path in named:
            if not path.is_file():
                raise NoAnnotations(f"dataset.annotations: no such file: {path}")
        for candidates in (named, *(self.matching(*patterns) for patterns in choices)):
            if candidates:
                self.read = candidates
                return candidates
        if shards := files_under(self.root, [".tar"]):
            raise NoAnnotations(
                f"{shards[0]} may be a shard of a WebDataset. Unpack each with tar -xf: vidcap "
                "reads NAME.txt beside NAME.mp4"
            )
        wanted = ", ".join(pattern for patterns in choices for pattern in patterns)
        state = "holds no annotation file" if self.root.is_dir() else "is not a folder"
        if published := DATASETS.get(self.params.format):
            raise NoAnnotations(
                f"{self.root} {state}. Put these there: {published.annotations}. "
                "dataset.annotations names any other file"
            )
        raise NoAnnotations(
            f"{self.root} {state}. The {self.params.format} format looks there for {wanted}; "
            "dataset.annotations names any other file, and format: subtitles reads subtitles"
        )
