"""The records of a table in JSON, in whichever way it is laid out."""

from typing import Any

from vidcap.datasets.dataset import SPLIT_NAMES
from vidcap.datasets.headers import Columns, has_all, places_of
from vidcap.support.errors import VidcapError


def records_of(whole: Any, columns: Columns, origin: str) -> Any:
    """What is no table is given back as it is."""
    best_headers = [names[0] for names in columns.values()]
    if isinstance(whole, list) and whole and all(isinstance(row, list) for row in whole):
        if has_all(whole[0], columns):
            return _records(whole[0], whole[1:], origin)
        return _records(best_headers, whole, origin)
    if not isinstance(whole, dict):
        return whole
    value_header = best_headers[1:2]  # none where only ids are wanted
    if whole.keys() == {"name", "index", "data"} and isinstance(whole["data"], list):  # a Series
        whole = whole | {"columns": value_header, "data": [[cell] for cell in whole["data"]]}
    if all(isinstance(whole.get(part), list) for part in ("columns", "data")):  # pandas' "split"
        rows = _records(whole["columns"], whole["data"], origin)
        return _with_keys(whole.get("index", range(len(rows))), rows, columns)
    tables = [v for v in whole.values() if _are_records(v) and has_all(list(v[0]), columns)]
    if tables and all(name.lower() in SPLIT_NAMES for name in whole):
        return [
            {"split": split, **row} if isinstance(row, dict) else row
            for split, rows in whole.items()
            for row in (rows if isinstance(rows, list) else [rows])
        ]
    if len(tables) == 1:
        return tables[0]
    if (by_column := _from_columns(whole, columns, origin)) is not None:
        return by_column
    if has_all(list(whole), columns):
        return [whole]
    if len(tables) > 1 or not value_header:
        return whole
    names, rows = [], []
    for name, entry in whole.items():
        for cell in entry if _are_records(entry) else [entry]:
            names.append(name)
            rows.append(cell if isinstance(cell, dict) else {value_header[0]: cell})
    return _with_keys(names, rows, columns)


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _from_columns(whole: dict[str, Any], columns: Columns, origin: str) -> Any:
    """Each key is a column, which holds a list or a mapping from the rows' labels."""
    cells, places = list(whole.values()), places_of(list(whole), columns)
    if len(places) == len(columns) and all(isinstance(column, list) for column in cells):
        if _are_records(cells[next(iter(places.values()))[0]]):  # the turns of one conversation
            return None
        if len({*map(len, cells)}) > 1:
            raise VidcapError(f"{origin}: its columns ({', '.join(whole)}) differ in length")
        return _records(list(whole), [*map(list, zip(*cells, strict=True))], origin)
    if list(columns)[-1] in places and all(isinstance(column, dict) for column in cells):
        labels = list(dict.fromkeys(label for column in cells for label in column))
        rows = [{name: column.get(label) for name, column in whole.items()} for label in labels]
        return _with_keys(labels, rows, columns)
    return None


def _records(header: list[Any], rows: list[Any], origin: str) -> list[dict[str, Any]]:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(header):
            raise VidcapError(
                f"{origin}, row {number}: expected a value for each of {header!r:.80}"
            )
    # A header that comes twice is numbered, as pandas does it.
    names = [f"{name}.{at}" if name in header[:at] else str(name) for at, name in enumerate(header)]
    return [dict(zip(names, row, strict=True)) for row in rows]


def _with_keys(labels: Any, rows: list[dict[str, Any]], columns: Columns) -> list[dict[str, Any]]:
    """The rows' labels are the first column, unless the rows have that column themselves."""
    (column, names), labels = next(iter(columns.items())), list(labels)
    if not all(str(label).isdecimal() for label in labels):
        # Under a video's name, a plain `id` only numbers the record.
        columns = {**columns, column: [name for name in names if name != "id"] or names}
    if len(labels) != len(rows) or all(has_all(keys, columns) for keys in {*map(tuple, rows)}):
        return rows
    return [row | {names[0]: label} for label, row in zip(labels, rows, strict=True)]
