"""The first step: the records of a file in any format, or of a value from Python."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from vidcap.reading import grids
from vidcap.reading.cells import text_in
from vidcap.reading.headers import NoHeader, Wanted, in_words, lacking, plain
from vidcap.reading.json_records import records_in
from vidcap.reading.lines import charades_sta_records, headerless_records
from vidcap.reading.reader import Reader, Record
from vidcap.support.errors import VidcapError
from vidcap.support.files import parse_json

# A file, a folder, `-` for standard input, captions by id, or a list of records.
Captions = Path | Mapping[Any, Any] | list[Any]

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_STARTS_AS_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*["{\[\]])')
_STARTS_AS_JSON_LINES = re.compile(r"\s*\{.*\}\s*\n\s*\{")


def name_of(captions: Captions) -> str:
    return str(captions) if isinstance(captions, Path) else "the argument"


def text_of(captions: Captions, reader: Reader) -> str:
    """The file's text, or nothing for what holds none. A pipe can be read only once."""
    if not isinstance(captions, Path) or captions.suffix.lower() in grids.BINARY_FORMATS:
        return ""
    text = sys.stdin.read().lstrip("\ufeff") if captions == Path("-") else reader.text_of(captions)
    if "\0" in text:
        setting = reader.setting("encoding", "utf-16-le")
        raise VidcapError(f"{captions} holds zero bytes. Save it as UTF-8, or use {setting}")
    return text


def read_records(
    captions: Captions, text: str, reader: Reader, choices: Sequence[Wanted]
) -> list[Record]:
    """The records under the first of the `choices` of columns that they all have."""
    errors = []
    for wanted in choices:
        try:
            return _checked(_records(captions, text, wanted), wanted)
        except NoHeader as error:
            errors.append(error)
    if isinstance(captions, Path) and text and not _is_json(captions, text):
        with suppress(NoHeader):
            return charades_sta_records(captions, text)
        if reader.purpose != "dataset":
            return headerless_records(captions, text, reader)
    if "video" not in choices[0]:
        raise errors[0]
    remedy = reader.columns(video="HEADER", caption="HEADER")
    raise NoHeader(f"{errors[0]}. For other headers, use {remedy}")


def _records(captions: Captions, text: str, wanted: Wanted) -> list[Record]:
    if not isinstance(captions, Path):
        return records_in(captions, wanted, name_of(captions))
    if read_binary := grids.BINARY_FORMATS.get(captions.suffix.lower()):
        return read_binary(captions, wanted)
    if not _is_json(captions, text):
        return grids.delimited(captions, text, wanted)
    if text.strip() and not _STARTS_AS_JSON_LINES.match(text):
        return records_in(parse_json(text, str(captions)), wanted, str(captions))
    lines = {f"{captions}, line {n}": line for n, line in enumerate(text.split("\n"), 1)}
    return [Record(at, parse_json(line, at)) for at, line in lines.items() if line.strip()]


def _is_json(path: Path, text: str) -> bool:
    return path.suffix.lower() in _JSON_SUFFIXES or bool(_STARTS_AS_JSON.match(text))


def _checked(records: list[Record], wanted: Wanted) -> list[Record]:
    """The records, if all have the wanted columns. Each set of keys is checked once."""
    checked: set[tuple[str, ...]] = set()
    for origin, cells in records:
        if not isinstance(cells, dict):
            raise NoHeader(f"{origin}: expected a record with {in_words(wanted)}")
        if (keys := tuple(cells)) not in checked:
            absent = lacking(keys, wanted)
            # `vidcap caption` writes an error in place of a caption.
            if absent and not (list(absent) == ["caption"] and "error" in cells):
                raise NoHeader(f"{origin}: it lacks {in_words(absent)}")
            checked.add(keys)
    return records


def named_columns(
    captions: Captions, reader: Reader, names: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each record's origin, and its text under each of a published layout's headers."""
    wanted = {name: [name] for name in names}
    for origin, cells in read_records(captions, text_of(captions, reader), reader, [wanted]):
        by_name = {plain(header): cell for header, cell in cells.items()}
        yield origin, {n: text_in(by_name.get(plain(n)), n, origin) for n in (*names, *optional)}
