"""The records of captions in JSON or in Python's own values, wherever in them they lie."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from vidcap.datasets.headers import CAPTION, Columns, has_all, places_of
from vidcap.datasets.json_tables import records_of
from vidcap.support.files import parse_json

_STARTS_AS_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*["{\[\]])')
_STARTS_AS_JSON_LINES = re.compile(r"\s*\{.*\}\s*\n\s*\{")


def is_json(text: str) -> bool:
    return bool(_STARTS_AS_JSON.match(text))


def records_in_text(path: Path, text: str, columns: Columns) -> Any:
    """`columns` has every header that may stand for the video or the caption, best first."""
    if _STARTS_AS_JSON_LINES.match(text) or not text.strip():
        lines = enumerate(text.split("\n"), 1)
        return [parse_json(line, f"{path}, line {n}") for n, line in lines if line.strip()]
    whole = _unwrapped(parse_json(text, str(path)), columns)
    if isinstance(whole, dict) and "error" in whole and _has_id(whole, columns):
        return [whole]
    records = records_of(whole, columns, str(path))
    return _by_id(records) if isinstance(records, dict) else records


def records_in_value(value: Mapping[Any, Any] | list[Any], columns: Columns) -> Any:
    whole = _unwrapped(value, columns)
    return _by_id(whole) if isinstance(whole, Mapping) else records_of(whole, columns, "the list")


def _by_id(entries: Mapping[Any, Any]) -> list[dict[str, Any]]:
    """An id has a caption, a record as in pycocoevalcap's own mappings, or a list of either."""
    records = []
    for id, entry in entries.items():
        if isinstance(entry, Iterable) and not isinstance(entry, str):
            entry = [entry] if isinstance(entry, Mapping) else list(entry)
        are_records = isinstance(entry, list) and all(isinstance(item, Mapping) for item in entry)
        own_records = entry if are_records else [{CAPTION: entry}]
        records += [{**record, "video": str(id)} for record in own_records]
    return records


def _unwrapped(whole: Any, columns: Columns) -> Any:
    """All the captions may lie under one key, beside a run's scores and settings."""
    if not isinstance(whole, Mapping) or _has_id(whole, columns) or _are_columns(whole.values()):
        return whole
    if whole.get("results") == {}:  # a submission in which nothing was found
        return {}
    tables = {key: value for key, value in whole.items() if _is_table(value, columns)}
    if named := places_of(list(tables), {"key": [*columns[CAPTION], "results", "result"]}):
        return list(tables.values())[named["key"][0]]
    has_lists = any(isinstance(value, list) for value in whole.values())
    return next(iter(tables.values())) if len(tables) == 1 and not has_lists else whole


def _are_columns(values: Iterable[Any]) -> bool:
    """As pandas writes a table: several mappings, all with the same keys."""
    first, *others = list(values) or [None]
    return bool(others) and all(
        isinstance(value, Mapping) and value.keys() == first.keys() for value in (first, *others)
    )


def _is_table(value: Any, columns: Columns) -> bool:
    """Whether it could hold the captions of many clips, and not just one clip's."""
    if isinstance(value, list):
        return bool(value) and isinstance(value[0], Mapping) and has_all(list(value[0]), columns)
    return (
        isinstance(value, Mapping)
        and any(isinstance(entry, Sequence | Mapping) for entry in value.values())
        and not places_of(list(value), {CAPTION: [*columns[CAPTION], "error"]})
    )


def _has_id(record: Mapping[Any, Any], columns: Columns) -> bool:
    return bool(places_of(list(record), {"video": columns["video"]}))
