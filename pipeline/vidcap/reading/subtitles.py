"""The cues of an SRT, WebVTT or ASS file. pysubs2 parses them, and this adds what it lacks."""

import html
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from pysubs2 import SSAEvent, SSAFile
from pysubs2.formats.subrip import SubripFormat
from pysubs2.formats.substation import parse_tags

from vidcap.media.jobs import Span
from vidcap.reading.times import seconds_of
from vidcap.support.errors import VidcapError

SUBTITLE_SUFFIXES = (".srt", ".vtt", ".ass", ".ssa")

_TIMING = r"[^\S\n]*\d[\d:.,]*[^\S\n]*-->[^\S\n]*\d"
_CLOCK = r"[\d:]+:\d\d[.,]\d+"
_BROKEN_TIMING = re.compile(rf"^(?!{_TIMING}).*\n(?!{_TIMING}) *{_CLOCK}[^\w\n]+{_CLOCK}", re.M)
_CUE_NAME = re.compile(rf"^(?: *\d+ *\n|(?<=\n\n)(?!{_TIMING}).+\n)?({_TIMING})", re.M)
# A comment, a style or a later segment's header. Right below a line of times, it is a cue's text.
_VTT_BLOCK = re.compile(
    rf"^({_TIMING}.*\n(?!{_TIMING}).*)"
    rf"|(?:^\ufeff?WEBVTT|^X-TIMESTAMP-MAP|(?<=\n\n)(?:NOTE|STYLE|REGION))\b.*(?:\n(?!{_TIMING}).+)*",
    re.M,
)
_SEGMENT = re.compile(r"^X-TIMESTAMP-MAP=(?=.*MPEGTS:(\d+))(?=.*LOCAL:([\d:.]+))", re.M)
_MPEG_TICKS = 90  # in a millisecond
_ASS_EVENTS = re.compile(r"^\[Events\](?=\s*(?:Format|Dialogue|Comment):)", re.I | re.M)
_ASS_FIELDS = re.compile(r"format:\s*\w+,\s*start,\s*end,(\s*\w+,){6}\s*text", re.I)
_MARKUP = re.compile(
    r"<r[tp]\b[^>]*>.*?(?:</r[tp]>|(?=</ruby>))"  # the reading that is printed above a word
    r"|</?(?:[bisucv]|em|strong|font|span|lang|ruby|rb|[\d:.]+)(?:[ .][^<>]*)?>",
    re.I,
)
_LINE_BREAK = re.compile(r"</?br\s*/?>", re.I)
_ENTITY = re.compile(r"&#?\w+;")  # html.unescape alone would also change "cut&copy"
_TOO_SHORT_TO_READ = 50  # milliseconds


@dataclass
class _Cue:
    start: int  # milliseconds
    end: int
    lines: tuple[str, ...]

    @property
    def is_a_flash(self) -> bool:
        return self.end - self.start < _TOO_SHORT_TO_READ


class _TimedText(SubripFormat):
    """SRT and WebVTT. pysubs2 alone takes any line with two times, and only some forms of time."""

    TIMESTAMP = re.compile(r"^\s*\d[\d:.,]*(?=\s*-->\s*\d)|(?<=-->)\s*\d[\d:.,]*")

    @staticmethod
    def timestamp_to_ms(groups: Sequence[str]) -> int:
        return round(1000 * seconds_of(groups, "a line of times"))


def read_cues(path: Path, text: str) -> Iterator[tuple[str, Span, str]]:
    """Each cue's place for messages, its seconds on a player's clock, and its plain text."""
    _, *ass_events = _ASS_EVENTS.split(text, maxsplit=1)
    try:
        events = _ass_events(ass_events[0]) if ass_events else _timed_text_events(text, path)
    except (VidcapError, ValueError) as error:
        raise VidcapError(f"{path}: {error}") from None
    cues = [_Cue(max(event.start, 0), event.end, _lines(event)) for event in sorted(events)]
    for cue in _unrolled(_without_copies(cues)):
        span = cue.start / 1000, cue.end / 1000
        yield f"{path}, the cue at {span[0]} s", span, " ".join(cue.lines)


def _ass_events(text: str) -> list[SSAEvent]:
    """The events, without comments and drawings."""
    if re.match(r"\s*format:", text, re.I) and not _ASS_FIELDS.search(text):
        raise VidcapError("its events lack ASS's ten usual fields. Convert it to SRT with ffmpeg")
    with warnings.catch_warnings(action="ignore"):  # of margins and layers, which are not used
        events = [event for event in SSAFile.from_string(text, "ass") if not event.is_comment]
    for event in events:
        event.text = "".join(part for part, style in parse_tags(event.text) if not style.drawing)
    return [event for event in events if event.text]


def _timed_text_events(text: str, path: Path) -> list[SSAEvent]:
    """The events of SRT or WebVTT, on the clock of a stream's first segment."""
    has_header = text.lstrip().startswith("WEBVTT")
    if broken := _BROKEN_TIMING.search(text):
        line = text.count("\n", 0, broken.end()) + 1
        raise VidcapError(f"line {line}, a line of times, lacks its -->")
    if text.strip() and not has_header and not re.search(_TIMING, text):
        raise VidcapError("it has no line of times, such as 00:00:01,200 --> 00:00:04,000")
    segments = list(_SEGMENT.finditer(text))
    clocks = [int(s[1]) // _MPEG_TICKS - _TimedText.timestamp_to_ms(s[2]) for s in segments] or [0]
    cuts = [0, *(segment.start() for segment in segments[1:]), len(text)]
    events = []
    for clock, (start, stop) in zip(clocks, pairwise(cuts), strict=True):
        part, parsed = text[start:stop], SSAFile()
        if has_header or path.suffix.lower() == ".vtt":
            part = _VTT_BLOCK.sub(r"\1", part)
        # pysubs2 takes a cue's last line for the next one's number, and any braces for a tag.
        part = _CUE_NAME.sub(r"\n0\n\1", part) + "\n\n0"
        part = re.sub(r"\{(?!\\)", "&#123;", part)
        _TimedText.from_file(parsed, io.StringIO(part), "srt", keep_html_tags=True)
        parsed.shift(ms=clock - clocks[0])
        events += parsed.events
    return events


def _lines(event: SSAEvent) -> tuple[str, ...]:
    text = _LINE_BREAK.sub("\n", _MARKUP.sub("", event.plaintext))
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    text = text.replace("\N{WORD JOINER}", "")  # it only breaks up what looks like markup
    return tuple(" ".join(line.split()) for line in text.split("\n") if line.strip())


def _unrolled(cues: list[_Cue]) -> list[_Cue]:
    """The cues without the lines that automatic captions repeat from the cue before.

    An ordinary file may say a thing twice, so one repeat shows this only if nobody could read it.
    """
    carried = [(cue, _lines_carried(before, cue)) for before, cue in pairwise(cues)]
    scrolls = [0 < count < len(cue.lines) for cue, count in carried]
    keeps_scrolling = all(scrolls) or any(map(all, pairwise(scrolls)))
    if not keeps_scrolling and not any(cue.is_a_flash for cue, count in carried if count):
        return cues
    kept = cues[:1]
    for cue, count in carried:
        if cue.lines[count:]:
            kept.append(replace(cue, lines=cue.lines[count:]))
        elif count and cue.start <= kept[-1].end:
            kept[-1].end = max(cue.end, kept[-1].end)
    return kept


def _lines_carried(before: _Cue, cue: _Cue) -> int:
    follows_on = cue.is_a_flash or cue.start < before.end + _TOO_SHORT_TO_READ
    counts = range(1, len(cue.lines) + 1) if follows_on else ()
    return max((n for n in counts if cue.lines[:n] == before.lines[-n:]), default=0)


def _without_copies(cues: list[_Cue]) -> list[_Cue]:
    """The cues without those that layers or a stream's segments show twice at once."""
    kept: list[_Cue] = []
    latest: dict[tuple[str, ...], _Cue] = {}
    for cue in cues:
        if (earlier := latest.get(cue.lines)) and cue.start < earlier.end:
            earlier.end = max(cue.end, earlier.end)
        else:
            kept.append(cue)
            latest[cue.lines] = cue
    return kept
