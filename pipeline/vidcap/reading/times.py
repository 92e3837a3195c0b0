"""Times as people write them in cells."""

import math
import re
from collections.abc import Sequence

from vidcap.support.errors import VidcapError

_CLOCK = re.compile(
    r"(?:0 days )?"  # as pandas writes a Timedelta
    r"(?:(?:(?P<hours>\d+):)?(?P<minutes>\d+):)?(?P<seconds>(?:\d*[.,]\d+|\d+)(?:[eE][+-]?\d\d?)?)"
    r"(?: ?s)?"
)
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2},\d{3}")
_LIKE_A_TIME = re.compile(r"(\d|[\s:;.,+\u2013>()-]|e[+-]|to|pt|days?|[hms]|sec\w*|min\w*)+", re.I)
_DATE = re.compile(r"\d{4}[-/]\d\d?[-/]\d|\d[./]\d\d?[./]\d{4}|^1\d{9}")  # or seconds since 1970
_PAIR = re.compile(
    r"""[\[(]?\s*['"]?(\d[\d:.,]*?)\.?['"]?(?:\s*(?:-->|[-\u2013]|to)\s*|,\s+|\s+)"""
    r"""['"]?(\d[\d:.,]*?)\.?['"]?\s*[\])]?"""
    r"|[\[(]([\d.]+),([\d.]+)[\])]"
)
_DECIMALS = 6  # so that a start plus a duration equals the same end when it is written out


def seconds_of(value: object, origin: str) -> float:
    """The seconds in a number, or in text such as `62.5`, `1:02` or `00:01:02,500`."""
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf:
        return round(float(value), _DECIMALS)
    text = str(value).strip()
    if text.replace(".", "", 1).isdecimal():
        return round(float(text), _DECIMALS)
    if _THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise VidcapError(
            f"{origin}: the comma in the time {text!r} may mark thousands or decimals. "
            f"Write {text.replace(',', '')} or {text.replace(',', '.')}"
        )
    if clock := _CLOCK.fullmatch(text):
        hours, minutes = int(clock["hours"] or 0), int(clock["minutes"] or 0)
        seconds = float(clock["seconds"].replace(",", "."))
        overflows = (clock["minutes"] and seconds >= 60) or (clock["hours"] and minutes >= 60)
        if not overflows:
            return round(3600 * hours + 60 * minutes + seconds, _DECIMALS)
    raise VidcapError(
        f"{origin}: {text!r:.40} is not a time. Write seconds, as in 62.5, or 1:02 or 00:01:02.5"
    )


def pair_of_times(cell: object) -> Sequence[object] | None:
    """The two times in `[1.5, 3]`, `1.5-3`, `00:01 --> 00:03` or a record of both."""
    if isinstance(cell, dict):
        return (cell["start"], cell["end"]) if cell.keys() >= {"start", "end"} else None
    if isinstance(cell, list):
        return cell if len(cell) == 2 and not isinstance(cell[0], list | dict) else None
    pair = _PAIR.fullmatch(str(cell).strip())
    return [time for time in pair.groups() if time] if pair else None


def may_be_a_time(cell: object) -> bool:
    """Whether it is a time in any notation, also one that `seconds_of` refuses."""
    text = str(cell).strip()
    return _has_a_number_and_no_date(text) and bool(_LIKE_A_TIME.fullmatch(text))


def may_be_several_times(cell: object) -> bool:
    text = str(cell).strip()
    is_several = text.startswith(("[", "{")) or bool(pair_of_times(text))
    return is_several and _has_a_number_and_no_date(text)


def _has_a_number_and_no_date(text: str) -> bool:
    return bool(re.search(r"\d", text)) and not _DATE.search(text)


def listed_times(cell: object) -> list[object] | None:
    """The times in a list, or in text such as `[1.5, 10]`."""
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        return [time.rstrip(".") for time in re.findall(r"[^\s,\[\]]+", cell)]
    return cell if isinstance(cell, list) else None


def is_empty(cell: object) -> bool:
    """Whether it holds no time. pandas writes a missing number as NaN."""
    return cell is None or str(cell).strip().lower() in ("", "nan")
