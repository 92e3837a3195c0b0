"""The records in JSON or in Python's own values, however they are laid out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from vidcap.reading.cells import are_records, as_lists
from vidcap.reading.grids import distinct
from vidcap.reading.headers import VIDEO, NoHeader, Wanted, has_column, in_words, lacking, named
from vidcap.reading.names import SPLIT_NAMES
from vidcap.reading.reader import Record
from vidcap.support.errors import VidcapError, some

_PARTS_OF_ONE_VIDEO = ("segments", "chunks", "events", "transcription")


def records_in(whole: Any, wanted: Wanted, origin: str) -> list[Record]:
    rows = _from_mapping(whole, wanted, origin) if isinstance(whole, Mapping) else whole
    if not isinstance(rows, list):
        raise NoHeader(f"{origin}: expected a list of records with {in_words(wanted)}")
    if rows and all(isinstance(row, list) for row in rows):
        has_header = not lacking(rows[0], wanted)
        header = rows[0] if has_header else [names[0] for names in wanted.values()]
        rows = _under(header, rows[1:] if has_header else rows, origin)
    return [Record(f"{origin}, record {number}", row) for number, row in enumerate(rows, 1)]


def _from_mapping(whole: Mapping[Any, Any], wanted: Wanted, origin: str) -> Any:
    if whole.keys() == {"name", "index", "data"} and isinstance(whole["data"], list):  # a Series
        return _by_id(zip(whole["index"], whole["data"], strict=False), wanted)
    if all(isinstance(whole.get(part), list) for part in ("columns", "data")):  # pandas' "split"
        rows = _under(whole["columns"], whole["data"], origin)
        return _labelled(whole.get("index", range(len(rows))), rows, wanted)
    for key in named(whole, _PARTS_OF_ONE_VIDEO):
        if are_records(whole[key]) and not _has_id(whole[key][0], wanted):
            if _has_id(whole, wanted):
                return [whole]
            raise NoHeader(f"{origin}: no column names a video for its {key}, as in a transcript")
    tables = {key: rows for key, rows in whole.items() if _is_table(rows, wanted)}
    if tables and all(str(key).lower() in SPLIT_NAMES for key in whole):
        parts = {split: records_in(rows, wanted, origin) for split, rows in whole.items()}
        return [{"split": split, **record.cells} for split in parts for record in parts[split]]
    if (by_column := _from_columns(whole, wanted, origin)) is not None:
        return by_column
    is_a_record = not lacking([*whole], wanted) or ("error" in whole and _has_id(whole, wanted))
    if is_a_record and not any(isinstance(rows, list) for rows in tables.values()):
        return [whole]
    # All the captions may lie under one key, beside a run's scores and settings.
    keys = named(map(str, tables), [*wanted.get("caption", ()), "results", "result"])
    if len(keys) > 1:
        raise VidcapError(f"{origin}: the captions could be under {some(keys)}. Keep one")
    if keys or whole.get("results") == {}:  # the second is a submission with nothing in it
        tables = {"": tables[keys[0]] if keys else {}}
    elif any(isinstance(value, list) for value in whole.values()):
        tables = {key: rows for key, rows in tables.items() if isinstance(rows, list)}
        if len(tables) > 1 and not all(_are_of_one_video(t, wanted) for t in tables.values()):
            raise VidcapError(f"{origin}: it holds several tables ({some(map(str, tables))})")
    if len(tables) != 1:
        return _by_id(whole.items(), wanted)
    (table,) = tables.values()
    return _from_mapping(table, wanted, origin) if isinstance(table, Mapping) else table


def _id_headers(wanted: Wanted) -> Sequence[str]:
    """The headers that may name a video. A conversation need not have one beside its turns."""
    return VIDEO if "conversation" in wanted else next(iter(wanted.values()))


def _has_id(record: Mapping[Any, Any], wanted: Wanted) -> bool:
    return has_column(record, wanted, next(iter(wanted)))


def _is_table(value: Any, wanted: Wanted) -> bool:
    """Whether it could hold the captions of many clips, and not just one clip's."""
    if not isinstance(value, Mapping):
        return are_records(value) and not lacking([*value[0]], wanted)
    is_one_clips = "caption" not in wanted or has_column(value, wanted, "caption")
    has_texts = any(isinstance(entry, str | list | Mapping) for entry in value.values())
    has_parts = "duration" in value or any(are_records(value.get(k)) for k in _PARTS_OF_ONE_VIDEO)
    return has_texts and not (is_one_clips or has_parts or "error" in value)


def _are_of_one_video(rows: Any, wanted: Wanted) -> bool:
    """Whether the records name one video at most. A plain `id` may only number them."""
    names = [name for name in _id_headers(wanted) if name != "id"]
    return len({str(row[key]) for row in rows for key in named(row, names)[:1]}) <= 1


def _by_id(entries: Iterable[tuple[Any, Any]], wanted: Wanted) -> list[dict[str, Any]]:
    """The records of ids that each have a caption, a record, or a list of either."""
    labels, rows = [], []
    for id, entry in entries:
        if are_records(entry := as_lists(entry)):
            records = [{**record, _id_headers(wanted)[0]: id} for record in entry]
        else:
            records = [dict(entry) if isinstance(entry, Mapping) else _as_caption(entry, wanted)]
        labels += [id] * len(records)
        rows += records
    return _labelled(labels, rows, wanted)


def _as_caption(entry: Any, wanted: Wanted) -> dict[str, Any]:
    return {wanted["caption"][0]: entry} if "caption" in wanted else {}


def _from_columns(whole: Mapping[Any, Any], wanted: Wanted, origin: str) -> Any:
    """Each key is a column, which holds a list or a mapping from the rows' labels."""
    columns = list(whole.values())
    if not lacking([*whole], wanted) and all(isinstance(column, list) for column in columns):
        if any(map(are_records, columns)):  # tables, or the turns of one conversation
            return None
        if len({*map(len, columns)}) > 1:
            raise VidcapError(f"{origin}: its columns ({', '.join(whole)}) differ in length")
        return _under(list(whole), [*map(list, zip(*columns, strict=True))], origin)
    are_labelled = all(isinstance(c, Mapping) and c.keys() == columns[0].keys() for c in columns)
    if are_labelled and has_column(whole, wanted, list(wanted)[-1]):
        rows = [{name: column[label] for name, column in whole.items()} for label in columns[0]]
        return _labelled(columns[0], rows, wanted)
    return None


def _under(header: list[Any], rows: list[Any], origin: str) -> list[dict[str, Any]]:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(header):
            raise NoHeader(f"{origin}, row {number}: expected a value for each of {header!r:.80}")
    names = distinct(header)
    return [dict(zip(names, row, strict=True)) for row in rows]


def _labelled(labels: Any, rows: list[dict[str, Any]], wanted: Wanted) -> list[dict[str, Any]]:
    """The rows with their labels as ids, unless they have a column of ids themselves."""
    names, labels = _id_headers(wanted), list(labels)
    if not all(str(label).isdecimal() for label in labels):
        names = [name for name in names if name != "id"] or names
    if len(labels) != len(rows) or all(named(keys, names) for keys in {*map(tuple, rows)}):
        return rows
    return [row | {names[0]: label} for label, row in zip(labels, rows, strict=True)]
