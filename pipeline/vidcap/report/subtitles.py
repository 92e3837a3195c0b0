"""Timed captions as subtitles or chapters."""

import html
import re
from collections.abc import Sequence
from dataclasses import replace

from vidcap.captioning.captioner import Cue


def delayed(cues: Sequence[Cue], seconds: float) -> list[Cue]:
    return [replace(cue, start=cue.start + seconds, end=cue.end + seconds) for cue in cues]


def to_subtitles(cues: Sequence[Cue], kind: str) -> str:
    """`kind` is vtt or srt."""
    mark = "." if kind == "vtt" else ","
    blocks = [
        f"{number}\n{_time(cue.start, mark)} --> {_time(cue.end, mark)}\n{_inert(cue, kind)}\n"
        for number, cue in enumerate(cues, 1)
    ]
    return "\n".join(["WEBVTT\n"] * (kind == "vtt") + blocks)


def to_chapters(cues: Sequence[Cue]) -> str:
    """Lines of a time and a title, as video sites read them from a description."""
    cues = [*(replace(cue, start=0) for cue in cues[:1]), *cues[1:]]  # sites want a start at 0
    return "".join(f"{_time(cue.start, '.').partition('.')[0]} {_line(cue)}\n" for cue in cues)


def to_ffmetadata(cues: Sequence[Cue]) -> str:
    """Chapters that ffmpeg can put into the file."""
    lines = [";FFMETADATA1"]
    for cue in cues:
        start, end = round(1000 * cue.start), round(1000 * cue.end)
        title = re.sub(r"[=;#\\]", r"\\\g<0>", _line(cue))
        # ffmpeg joins the next line to one that ends in a backslash, even in an escaped one.
        title += " " * title.endswith("\\")
        lines += ["[CHAPTER]", "TIMEBASE=1/1000", f"START={start}", f"END={end}", f"title={title}"]
    return "\n".join(lines) + "\n"


def _inert(cue: Cue, kind: str) -> str:
    """An invisible word joiner breaks up what looks like markup and has no escape.

    SRT has no escapes, and WebVTT has none for the ASS codes that players pass on to libass.
    """
    if kind == "vtt":
        return re.sub(r"[{\\]", "\\g<0>\u2060", html.escape(_line(cue), quote=False))
    return re.sub(r"[<{\\]|--(?=>)|&(?=#?\w+;)", "\\g<0>\u2060", _line(cue))


def _line(cue: Cue) -> str:
    """Parsers take some control characters, such as NUL, for the end of a line or of the file."""
    return re.sub(r"[\s\x00-\x1f]+", " ", cue.captions[0].text).strip()


def _time(seconds: float, mark: str) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    clock = f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}"
    return f"{clock}{mark}{milliseconds % 1000:03}"
