"""A hidden file beside captions that says which of them vidcap wrote, with what, and from what.

An entry is added before its caption is written. So wherever a kill falls, each caption that vidcap
wrote has an entry, and one that matches no entry is a person's.
"""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import IntEnum, auto
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from vidcap.media.finding import frame_files, video_digest
from vidcap.media.jobs import Span
from vidcap.support.files import digest, file_stamp
from vidcap.support.progress import note


class Status(IntEnum):
    """The state of a caption. A video with several has the last that any of them has."""

    CURRENT = auto()
    BY_HAND = auto()  # a person wrote or corrected it
    OTHER_SYSTEM = auto()
    VIDEO_CHANGED = auto()


class VideoVersion(NamedTuple):
    """A video's content. The stamp saves reading it; the checksum outlasts a copy or a touch."""

    stamp: str
    sha256: str

    @staticmethod
    def of(video: Path) -> "VideoVersion":
        with suppress(OSError):  # its decoder will give the cause
            if video.is_file() or video.is_dir():
                return VideoVersion(_stamp(video), video_digest(video))
        return VideoVersion("", "")


class JournalEntry(NamedTuple):
    """All that one run made of one video."""

    name: str  # what the caption is kept under
    video: str
    checksum: str  # of the sidecar, or of each record, with spaces between
    system: str  # `CaptionerSpec.key`
    settings: str  # the same for people
    stamp: str
    sha256: str
    text: str  # just as it was written; or why there is no caption
    spans: Sequence[Span] = ()  # the stretches that it was cut into
    has_failures: bool = False


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._has_changed = cache(self._video_differs)  # each of a video's stretches asks

    def __iter__(self) -> Iterator[JournalEntry]:
        with suppress(FileNotFoundError), self.path.open("rb") as lines:
            for line in lines:
                try:
                    entry = JournalEntry(**json.loads(line))
                except (ValueError, TypeError):  # a kill tore it, so its caption was not written
                    continue
                yield entry

    @cached_property
    def latest(self) -> dict[str, JournalEntry]:
        """Each name's last entry, without its text."""
        return {
            entry.name: entry._replace(text="", settings=sys.intern(entry.settings))
            for entry in self
        }

    def add(self, entry: JournalEntry) -> None:
        append_line(self.path, json.dumps(entry._asdict()).encode() + b"\n")

    def status(self, name: str, caption: object, system: str, video: Path | None) -> Status:
        """The status of the caption that is under `name` now, and of its `video` if given."""
        entry = self.latest.get(name)
        if entry is None or not entry.checksum:
            return Status.BY_HAND
        has_changed = video is not None and self._has_changed(name, video)
        if checksum(caption) not in entry.checksum:
            if has_changed:
                note(f"{video} has changed, but keeps its caption, which was corrected by hand")
            return Status.BY_HAND
        if entry.system != system:
            return Status.OTHER_SYSTEM
        return Status.VIDEO_CHANGED if has_changed else Status.CURRENT

    def _video_differs(self, name: str, video: Path) -> bool:
        """Whether it has changed since its entry. One that cannot be read just now has not."""
        entry = self.latest[name]
        with suppress(OSError):
            if _stamp(video) != entry.stamp and (now := VideoVersion.of(video)).sha256:
                if now.sha256 != entry.sha256:
                    return True
                self.add(entry._replace(stamp=now.stamp))
        return False


def checksum(caption: object) -> str:
    return digest(caption)[:16]


def append_line(path: Path, line: bytes) -> None:
    # The file is opened each time, since an editor may have put another in its place.
    with path.open("a+b") as file:
        size = file.tell()
        is_unended = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write(b"\n" + line if is_unended else line)


def _stamp(video: Path) -> str:
    return " ".join(map(str, file_stamp([video, *frame_files(video)])))
