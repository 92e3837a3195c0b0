"""What a table's headers say about time: whether a column holds times, and in which unit."""

import re
from collections.abc import Collection
from functools import lru_cache

from vidcap.datasets.headers import Matching, header_words

START = re.compile(r"start(ing)?|begin(ning)?|onset")
END = re.compile(r"end(ing)?|stop|finish|offset")

# Any header that may say which part of a file a caption is about. Its cells decide.
TIME_HEADERS = Matching(
    # start, narration_end, tstart, endframe
    r"\b(t|time|frame|clip|seg|segment|video)?(start|begin|end|stop|finish|onset|offset)(s|n?ing)?"
    r"(t|time|timestamp|frame|idx|index|pts|ms|sec|second)?s?\b"
    # narration_timestamp, clip_range
    r"|\btime ?(stamp|code|range|span)|\b(clip|video|segment|event|frame) (times?|range)\b"
    # segment_ms, relevant_windows
    r"|\b(segment|span|interval|window|moment)s?( (in )?(m?s|m?sec\w*|milli\w*|frames?))?$"
    # first_frame, in_point
    r"|\b(first|last|from|to|in|out|min|max) ?(frame|time|point|tc|ms|sec)s?\b"
    # These count only as a whole header.
    r"|^(tc )?(from|to|in|out|st|ed|t|ts|te|seg|range|pts|timing|times?)( (m?s|sec\w*))?$"
    r"|^(t ?(min|max)|frames|seconds|frame( ?(ids?|idx|index|indices|no|number|range|from|to))?)$"
)
_LENGTHS = ("frames", "seconds", "max frames", "max seconds")
_WORDS_AROUND_TIMES = {"t", "tc", "clip", "seg", "segment", "video", "event", "caption"}
_UNITS = {
    "ms": r"ms|msecs?|millis|milliseconds?",
    "other": r"\w*frame\w*|idx|index|pts|samples?|[uµn]s|usec|(micro|nano)\w*",
    "h": r"h|hours?",
    "min": r"m|mins?|minutes?",
    "s": r"s|secs?|seconds?",
}
_BEFORE_A_UNIT = r"(\b|start|begin|end|stop|time|stamp|duration|length)(in)?"  # as in `startms`


@lru_cache(1024)
def unit_of(header: str) -> str:
    """A key of `_UNITS`, or empty where the header names none."""
    words = header_words(header)
    units = (
        unit for unit, name in _UNITS.items() if re.search(rf"{_BEFORE_A_UNIT}({name})\b", words)
    )
    return next(units, "")


def speaks_of_time(header: str) -> bool:
    """`onset`, `video_start` and `action_start_sec` do. `f_stop` and `start_year` do not."""
    words = header_words(header)
    is_bare = len(set(words.split()) - _WORDS_AROUND_TIMES) <= 1
    has_unit = unit_of(header) in ("s", "ms", "other")
    return (is_bare or has_unit or "time" in words) and words not in _LENGTHS


def starts_and_ends(headers: Collection[str]) -> list[tuple[str, str]]:
    """The headers that differ only in their word for a start and an end."""

    def by_other_words(side: re.Pattern[str]) -> list[tuple[str, str]]:
        with_side = (header for header in headers if side.search(header_words(header)))
        return [(side.sub("", header_words(header), 1), header) for header in with_side]

    return [
        (start, end)
        for words, start in by_other_words(START)
        for same_words, end in by_other_words(END)
        if words == same_words
    ]
