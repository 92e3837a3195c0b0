"""Timed captions as subtitles or chapters."""

import html
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pysubs2 import SSAEvent, SSAFile
from pysubs2.time import make_time, ms_to_times

from vidcap.captioning.bulk import Outcome
from vidcap.media.playback import playback_of
from vidcap.scoring.dense import Event


def subtitles_of(file: Path, outcome: Outcome, form: str, merges: bool) -> str:
    """The text as vtt, srt, chapters or ffmetadata. A stretch without a caption has no cue."""
    delay = playback_of(file).delay  # players count from the container's start
    cues = [
        Event(stretch.span[0] + delay, stretch.span[1] + delay, stretch.best[0]["caption"])
        for stretch in (outcome.merged() if merges else outcome).stretches
        if stretch.span and stretch.best
    ]
    if form in ("vtt", "srt"):
        return to_subtitles(cues, form)
    return to_chapters(cues) if form == "chapters" else to_ffmetadata(cues)


def to_subtitles(cues: Sequence[Event], kind: str) -> str:
    """`kind` is vtt or srt."""
    subtitles = SSAFile()
    subtitles.events = [
        SSAEvent(make_time(s=cue.start), make_time(s=cue.end), _inert(cue, kind)) for cue in cues
    ]
    return subtitles.to_string(kind, keep_ssa_tags=True).removesuffix("\n")


def to_chapters(cues: Sequence[Event]) -> str:
    """Lines of a time and a title, as video sites read them from a description."""
    cues = [*(replace(cue, start=0) for cue in cues[:1]), *cues[1:]]  # sites want a start at 0
    return "".join(f"{_clock(cue.start)} {_line(cue)}\n" for cue in cues)


def to_ffmetadata(cues: Sequence[Event]) -> str:
    """Chapters that ffmpeg can put into the file."""
    lines = [";FFMETADATA1"]
    for cue in cues:
        start, end = round(1000 * cue.start), round(1000 * cue.end)
        title = re.sub(r"[=;#\\]", r"\\\g<0>", _line(cue))
        # ffmpeg joins the next line to one that ends in a backslash, even in an escaped one.
        if title.endswith("\\"):
            title += " "
        lines += ["[CHAPTER]", "TIMEBASE=1/1000", f"START={start}", f"END={end}", f"title={title}"]
    return "\n".join(lines) + "\n"


def _inert(cue: Event, kind: str) -> str:
    """An invisible word joiner breaks up what looks like markup and has no escape.

    SRT has no escapes, and WebVTT has none for the ASS codes that players pass on to libass.
    """
    if kind == "vtt":
        return re.sub(r"[{\\]", "\\g<0>\u2060", html.escape(_line(cue), quote=False))
    return re.sub(r"[<{\\]|--(?=>)|&(?=#?\w+;)", "\\g<0>\u2060", _line(cue))


def _line(cue: Event) -> str:
    """Parsers take some control characters, such as NUL, for the end of a line or of the file."""
    return re.sub(r"[\s\x00-\x1f]+", " ", cue.caption).strip()


def _clock(seconds: float) -> str:
    hours, minutes, whole_seconds, _ = ms_to_times(make_time(s=seconds))
    return f"{hours:02}:{minutes:02}:{whole_seconds:02}"
