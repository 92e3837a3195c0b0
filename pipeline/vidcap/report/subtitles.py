"""Timed captions as subtitles or chapters."""

import html
import re
from collections.abc import Sequence
from dataclasses import replace

from vidcap.captioning.captioner import Cue


def merged(cues: Sequence[Cue]) -> list[Cue]:
    """Neighbours that say the same become one cue, with the first one's scores."""
    result: list[Cue] = []
    for cue in cues:
        if result and result[-1].captions[0].text == cue.captions[0].text:
            result[-1] = replace(result[-1], end=cue.end)
        else:
            result.append(cue)
    return result


def to_subtitles(cues: Sequence[Cue], kind: str) -> str:
    """`kind` is vtt or srt."""
    mark = "." if kind == "vtt" else ","
    blocks = [
        f"{number}\n{_time(cue.start, mark)} --> {_time(cue.end, mark)}\n"
        f"{html.escape(_line(cue), quote=False) if kind == 'vtt' else _inert(_line(cue))}\n"
        for number, cue in enumerate(cues, 1)
    ]
    return "\n".join(["WEBVTT\n"] * (kind == "vtt") + blocks)


def to_chapters(cues: Sequence[Cue]) -> str:
    """Lines of a time and a title, as video sites read them from a description."""
    return "".join(f"{_time(cue.start, '.').partition('.')[0]} {_line(cue)}\n" for cue in cues)


def to_ffmetadata(cues: Sequence[Cue]) -> str:
    """Chapters that ffmpeg can put into the file."""
    lines = [";FFMETADATA1"]
    for cue in cues:
        start, end = round(1000 * cue.start), round(1000 * cue.end)
        title = re.sub(r"[=;#\\]", r"\\\g<0>", _line(cue))
        lines += ["[CHAPTER]", "TIMEBASE=1/1000", f"START={start}", f"END={end}", f"title={title}"]
    return "\n".join(lines) + "\n"


def _inert(text: str) -> str:
    """SRT has no escapes, so an invisible word joiner breaks up what looks like markup."""
    return re.sub(r"[<{\\]|--(?=>)", "\\g<0>\u2060", text)


def _line(cue: Cue) -> str:
    return " ".join(cue.captions[0].text.split())


def _time(seconds: float, mark: str) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    clock = f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}"
    return f"{clock}{mark}{milliseconds % 1000:03}"
