"""What a table's headers say about time: whether a column holds times, and in which unit."""

import re
from functools import lru_cache

from vidcap.reading.headers import header_words

START = re.compile(r"start(ing)?|begin(ning)?|onset")
END = re.compile(r"end(ing)?|stop|finish|offset")
DURATION = re.compile(r"duration|length")
SECONDS_IN = {"": 1.0, "s": 1.0, "ms": 0.001, "min": 60.0, "h": 3600.0}

# Any header that may say which part of a file a caption is about. Its cells decide.
_TIME_HEADER = re.compile(
    # start, narration_end, tstart, endframe
    r"\b(t|time|frame|clip|seg|segment|video)?(start|begin|end|stop|finish|onset|offset)(s|n?ing)?"
    r"(t|time|timestamp|frame|idx|index|pts|ms|sec|second)?s?\b"
    # narration_timestamp, clip_range
    r"|\btime ?(stamp|code|range|span)|\b(clip|video|segment|event|frame) (times?|range)\b"
    # VIA's temporal_coordinates
    r"|\btemporal coord"
    # segment_ms, relevant_windows
    r"|\b(segment|span|interval|window|moment)s?( (in )?(m?s|m?sec\w*|milli\w*|frames?))?$"
    # first_frame, in_point
    r"|\b(first|last|from|to|in|out|min|max) ?(frame|time|point|tc|ms|sec)s?\b"
    # These count only as a whole header.
    r"|^(tc )?(from|to|in|out|st|ed|t|ts|te|seg|range|pts|timing|times?)( (m?s|sec\w*))?$"
    r"|^(t ?(min|max)|frames|seconds|frame( ?(ids?|idx|index|indices|no|number|range|from|to))?)$"
)
_SPAN_HEADER = re.compile(r"(segment|span|interval|time ?(stamp|range|span))(?P<plural>s)?")
_LENGTHS = ("frames", "seconds", "max frames", "max seconds")
_FILLERS = {"t", "time", "timestamp", "in", "clip", "segment"}
_WORDS_AROUND_TIMES = {"t", "tc", "clip", "seg", "segment", "video", "event", "caption"}
_UNITS = {
    "ms": r"ms|msecs?|millis|milliseconds?",
    "other": r"\w*frame\w*|idx|index|pts|samples?|[cuµn]s|usec|(centi|micro|nano)\w*"
    r"|pct|percent\w*|norm|normali[sz]ed|ratio|fraction",
    "h": r"hh?|hours?",
    "min": r"mm?|mins?|minutes?",
    "s": r"ss?|secs?|seconds?",
}
_UNIT = re.compile(rf"\b(in)?({'|'.join(_UNITS.values())})\b")
# ELAN's `ss.msec` is seconds with a fraction, and `hh:mm:ss.ms` a clock, whose cells say so.
_NOTATION = re.compile(rf"\b(\w+:)*({_UNITS['s']})[.,]({_UNITS['ms']}|[fmsx]+)\b|\b(\w+:)+ss\b")
_JOINED = re.compile(r"(start(ing)?|begin(ning)?|end(ing)?|stop|duration|length|time(stamp)?)")


@lru_cache(4096)
def words_of(header: str) -> str:
    """Its words, with joined ones parted: `start ms` for `startms`."""
    words = header_words(_NOTATION.sub(" s", header).replace("%", " percent"))
    return " ".join(_JOINED.sub(r" \1 ", words).split())


def _own_words(header: str) -> str:
    """The words of its last part: `start` for `meta.start`."""
    return words_of(_NOTATION.sub(" s", header).rpartition(".")[2])


def may_hold_times(header: str) -> bool:
    names = (header, header.rpartition(".")[2])
    return any(_TIME_HEADER.search(header_words(name)) for name in names)


@lru_cache(4096)
def unit_of(header: str) -> str:
    """A key of `_UNITS`, or empty where the header names none. Two units are `other`."""
    words = words_of(header)
    units = [unit for unit, name in _UNITS.items() if re.search(rf"\b(in)?({name})\b", words)]
    return "other" if len(units) > 1 else "".join(units)


def topic_of(header: str) -> set[str]:
    """Whose time it is: `action` in `action_start_ms`, and nothing in `Start time (s)`."""
    words = _UNIT.sub("", words_of(header))
    side = START.search(words) or END.search(words) or DURATION.search(words)
    return set(words.replace(side[0] if side else "", "", 1).split()) - _FILLERS


def speaks_of_time(header: str) -> bool:
    """Whether it is like `onset` or `action_start_sec`, and not like `f_stop` or `start_year`."""
    words = _own_words(header)
    is_bare = len(set(words.split()) - _WORDS_AROUND_TIMES) <= 1
    has_unit = unit_of(header) in ("s", "ms", "other")
    return (is_bare or has_unit or "time" in words) and words not in _LENGTHS


def span_header(header: str) -> re.Match[str] | None:
    """The match of a header whose cells hold a start and an end, such as `segment_ms`."""
    words = header_words(header.rpartition(".")[2])
    return _SPAN_HEADER.fullmatch(re.sub(rf" (in )?({_UNITS['s']}|{_UNITS['ms']})$", "", words))
