"""A clip as a system gets it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidcap.media.finding import video_digest
from vidcap.media.frames import Frames, read_frames
from vidcap.media.jobs import BadVideo, Features, Span
from vidcap.media.sampling import middles
from vidcap.support.errors import VidcapError


class ClipError(VidcapError):
    """Why one clip has no caption. The other clips go on."""

    def __init__(self, cause: str, clip: "Clip | None" = None) -> None:
        super().__init__(cause)
        self.clip = clip


@dataclass(frozen=True, eq=False)
class Clip:
    """A system cannot tell whether its features come from a store or straight from extraction."""

    streams: Mapping[str, Features] = field(default_factory=dict)  # with their times
    path: Path | None = None  # None where the video is not on this machine
    span: Span | None = None  # None is the whole file
    id: str = ""  # as the stores name it or, for a new video, its path
    frame_rate: float | None = None  # of a folder of frames
    in_memory: Frames | None = None  # a caller's frames, in place of a file
    speech: str = ""  # the words that are said in its span, for a system with `speech`
    # A new video has none of these.
    footage: str = ""  # its `footage_key`
    split: str = ""  # train, val, test, or its set in `dataset.also_test`
    aliases: Sequence[str] = ()
    captions: Sequence[str] = ()  # only of a training clip

    @property
    def features(self) -> dict[str, NDArray[np.floating]]:
        """By stream: (times, width), or (times, rows, columns, width)."""
        return {name: stream.values for name, stream in self.streams.items()}

    @property
    def start(self) -> float | None:
        return self.span[0] if self.span else None

    @property
    def end(self) -> float | None:
        return self.span[1] if self.span else None

    def frames(self, count: int) -> Frames:
        """As `read_frames` gives them. Their `span` is the clip's, also for a whole file."""
        if self.in_memory:
            every = self.in_memory
            kept = np.unique(middles(len(every.pixels), count))
            return Frames(every.pixels[kept], every.indices[kept], every.seconds[kept], every.span)
        if self.path is None:
            raise VidcapError(f"the system looks at the video of {self.id}, which is not here")
        try:
            return read_frames(
                self.path, count, start=self.start, end=self.end, frame_rate=self.frame_rate
            )
        except BadVideo as error:
            raise ClipError(str(error).removeprefix(f"{self.path}: "), self) from None


def video_checksum(path: Path | None) -> str:
    """Empty for a video that cannot be read, whose decoder will give the cause."""
    with suppress(OSError):
        if path and (path.is_file() or path.is_dir()):
            return video_digest(path)
    return ""
