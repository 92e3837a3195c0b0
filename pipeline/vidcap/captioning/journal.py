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

from vidcap.media.finding import frame_files
from vidcap.media.jobs import Span
from vidcap.support.files import digest, file_stamp
from vidcap.support.progress import note
from vidcap.systems.clip import video_checksum


class Status(IntEnum):
    """The state of a caption. A video with several has the last that any of them has."""

    CURRENT = auto()
    BY_HAND = auto()  # a person wrote or corrected it
    OTHER_SYSTEM = auto()
    VIDEO_CHANGED = auto()


class JournalEntry(NamedTuple):
    """All that one run made of one video."""

    name: str  # what the caption is kept under
    video: str
    checksum: str  # of the sidecar, or of each record, with spaces between
    system: str  # `CaptionerSpec.key`
    settings: str  # the same for people
    stamp: str  # of the video. It saves reading it
    sha256: str  # of the video. It outlasts a copy or a touch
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
        if (stamp := video_stamp(video)) == entry.stamp:
            return False
        if (sha256 := video_checksum(video)) == entry.sha256:
            with suppress(OSError):  # a read-only folder
                self.add(entry._replace(stamp=stamp))
        return sha256 not in ("", entry.sha256)


def checksum(caption: object) -> str:
    return digest(caption)[:16]


def append_line(path: Path, line: bytes) -> None:
    # The file is opened each time, since an editor may have put another in its place.
    with path.open("a+b") as file:
        size = file.tell()
        is_unended = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write(b"\n" + line if is_unended else line)


def video_stamp(video: Path) -> str:
    with suppress(OSError):  # its decoder will give the cause
        return " ".join(map(str, file_stamp([video, *frame_files(video)])))
    return ""
