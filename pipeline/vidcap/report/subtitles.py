"""Timed captions as WebVTT or SRT."""

import html
from collections.abc import Sequence

from vidcap.captioning.captioner import Cue


def to_subtitles(cues: Sequence[Cue], kind: str) -> str:
    """`kind` is vtt or srt."""
    mark = "." if kind == "vtt" else ","
    blocks = [
        f"{number}\n{_time(cue.start, mark)} --> {_time(cue.end, mark)}\n"
        f"{html.escape(cue.captions[0].text, quote=False)}\n"
        for number, cue in enumerate(cues, 1)
    ]
    return "\n".join(["WEBVTT\n"] * (kind == "vtt") + blocks)


def _time(seconds: float, mark: str) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    clock = f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}"
    return f"{clock}{mark}{milliseconds % 1000:03}"
