"""Captions in files that are named after their videos: sidecars and subtitles."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from vidcap.config.sections import DatasetParams
from vidcap.datasets import READERS
from vidcap.datasets.dataset import Collector
from vidcap.datasets.headers import TIMES
from vidcap.datasets.source import Source
from vidcap.datasets.subtitles import SUBTITLE_SUFFIXES
from vidcap.datasets.table_rows import Row
from vidcap.media.finding import SUFFIXES, files_under, videos_under, without_suffix
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import read_text
from vidcap.support.progress import note

_STARTS_AS_SUBTITLES = re.compile(r"\s*(WEBVTT|\d+\s*\n[\d:,.]+ --> )")


def sidecar_rows(folder: Path, only_the_best: bool) -> Iterator[Row]:
    """Each line of NAME.txt is a caption. Where there are videos, other text files are not read."""
    names = {
        name for video in videos_under(folder) for name in (str(video), without_suffix(str(video)))
    }
    paths = [
        p for p in files_under(folder, [".txt"]) if not names or str(p.with_suffix("")) in names
    ]
    if not paths:
        raise VidcapError(f"{folder} holds no captions in files such as VIDEO.txt")
    cut = []
    for path in paths:
        lines = [line for line in read_text(path).split("\n") if line.strip()] or [""]
        if only_the_best and len(lines) > 1:
            lines = lines[:1]
            cut.append(path.name)
        video = path.relative_to(folder).with_suffix("").as_posix()
        yield from (Row(str(path), {"video": video, "caption": line}) for line in lines)
    if cut:
        note(f"{folder}: only the first line of a file is scored ({some(cut, 3)})")


def are_subtitles(path: Path, text: str) -> bool:
    return path.suffix.lower() in SUBTITLE_SUFFIXES or bool(_STARTS_AS_SUBTITLES.match(text))


def subtitle_rows(path: Path, text: str | None = None) -> list[Row]:
    """The cues of a folder, or of one file whose `text` is given.

    Times count from a video's first frame if the video lies beside its subtitles.
    """
    if text is None:
        return _cue_rows(path)
    # The reader takes whole folders, so it gets one with just this file and its video.
    with TemporaryDirectory() as folder:
        suffix = "" if path.suffix.lower() in SUBTITLE_SUFFIXES else ".srt"  # as for a pipe
        Path(folder, path.name + suffix).write_text(text, "utf-8")
        for video in path.parent.iterdir():
            if video.suffix.lower() in SUFFIXES and path.name.startswith(f"{video.stem}."):
                Path(folder, video.name).symlink_to(video.absolute())
        try:
            return [replace(row, origin=str(path)) for row in _cue_rows(Path(folder))]
        except VidcapError as error:
            raise VidcapError(str(error).replace(folder, str(path.parent))) from None


def _cue_rows(folder: Path) -> list[Row]:
    collector = Collector()
    params = DatasetParams(format="subtitles", root=str(folder))
    READERS["subtitles"](Source(folder, params), collector)
    for what, count in collector.dropped.items():
        note(f"left out of the subtitles: {count} {what}")
    return [
        Row(clip.origin, {"video": clip.video, "caption": text, TIMES: {"timestamp": clip.span}})
        for clip in collector.every_clip().clips
        for text in clip.captions
    ]
