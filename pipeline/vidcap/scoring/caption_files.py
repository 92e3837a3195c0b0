"""Predictions and references from other programs' files, and matching their ids."""

import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from vidcap.datasets.dataset import check_id, clean_caption, clean_id, endings
from vidcap.datasets.grids import SEPARATORS, delimited_rows
from vidcap.datasets.headers import NoHeader
from vidcap.datasets.table import COLUMNS
from vidcap.datasets.table_rows import (
    BINARY_SUFFIXES,
    JSON_SUFFIXES,
    Row,
    json_rows,
    json_text_rows,
    read_rows,
    with_token_lists,
)
from vidcap.datasets.time_columns import SPAN_COLUMNS, row_span
from vidcap.datasets.times import span_id, without_label, without_span
from vidcap.media.finding import without_suffix
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import read_text

# A file, `-` for JSON on standard input, captions by id, or a list of records.
Source = Path | Mapping[Any, Any] | list[Any]

_NUMBERED = re.compile(r"(?:vid|video)?(\d+)")
# A score at the end, or a word right after a second comma, where prose would have a space.
_THIRD_COLUMN = re.compile(r",\s*-?\d[\d.e-]*\s*$|^[^,]*,.*,[A-Za-z]")


def read_references(path: Source) -> dict[str, list[str]]:
    references: dict[str, list[str]] = {}
    for _, id, caption in _entries(path):
        if caption:
            references.setdefault(id, []).append(caption)
    if not references:
        raise VidcapError(f"{path if isinstance(path, Path) else 'the argument'} holds no captions")
    return references


def read_predictions(path: Source) -> dict[str, str]:
    predictions = {}
    for origin, id, caption in _entries(path):
        if id in predictions:
            raise VidcapError(f"{origin}: a second caption for {id!r}. Predictions come first")
        predictions[id] = caption
    return predictions


def under_reference_ids(predictions: dict[str, str], references: Collection[str]) -> dict[str, str]:
    """The two must cover the same clips."""
    renamed, extra = matched(predictions, dict.fromkeys(references, ()))
    missing = [id for id in references if id not in renamed]
    problems = [f"{len(missing)} videos have no prediction ({some(missing)})"] * bool(missing)
    problems += [f"{len(extra)} predictions match no one video ({some(extra)})"] * bool(extra)
    if problems:
        raise VidcapError(f"the two files must cover the same videos, but {' and '.join(problems)}")
    return renamed


def matched(
    predictions: Mapping[str, str], clips: Mapping[str, Iterable[str]]
) -> tuple[dict[str, str], list[str]]:
    """The predictions under the ids of `clips`, which have aliases; and the ids that match none.

    Ids match when they are equal. Failing that, folders may come before one of them, only one may
    name a span, or they may be the same number after `vid` or `video`.
    """
    by_name: defaultdict[str, set[str]] = defaultdict(set)
    for id, aliases in clips.items():
        for name in (id, without_label(id), *aliases):
            by_name[_number(name)].add(id)
    by_short_name: defaultdict[str, set[str]] = defaultdict(set)
    by_file: defaultdict[str, set[str]] = defaultdict(set)
    for id in clips:
        by_file[_number(without_span(id))].add(id)
        for name in endings(id) + endings(without_span(id)):
            by_short_name[name].add(id)
    renamed, extra = {id: text for id, text in predictions.items() if id in clips}, []
    matched_by: dict[str, str] = {}
    for id in (id for id in predictions if id not in clips):
        choices = [by_name.get(_number(name)) for name in endings(id)]
        choices += [by_short_name.get(id)]
        choices += [by_name.get(_number(name)) for name in endings(without_span(id))]
        choices += [by_file.get(_number(name)) for name in endings(id)]
        candidates = next(filter(None, choices), set())
        if len(candidates) != 1 or (clip := min(candidates)) in predictions:
            extra.append(id)
        elif matched_by.setdefault(clip, id) == id:
            renamed[clip] = predictions[id]
        else:
            raise VidcapError(f"predictions {matched_by[clip]!r} and {id!r} are both for {clip!r}")
    return renamed, extra


def _number(id: str) -> str:
    video = without_span(id)
    numbered = _NUMBERED.fullmatch(video)
    return str(int(numbered[1])) + id.removeprefix(video) if numbered else id


def _entries(source: Source) -> Iterator[tuple[str, str, str]]:
    for row in with_token_lists(_rows(source)):
        check_id(row.text("video"), row.origin)
        has_span = "start" in row.cells and not row.cells.keys().isdisjoint(("end", "duration"))
        id = span_id(clean_id(row.text("video")), row_span(row) if has_span else None)
        for caption in row.texts("caption"):
            yield row.origin, id, clean_caption(caption)


def _rows(source: Source) -> Iterable[Row]:
    if isinstance(source, Mapping):
        return [
            Row(f"id {id!r}", {"video": str(id), "caption": _as_cell(captions)})
            for id, captions in source.items()
        ]
    if isinstance(source, list):
        return json_rows(Path("the list"), source, COLUMNS, SPAN_COLUMNS)
    if source == Path("-"):
        return json_text_rows(source, sys.stdin.read(), COLUMNS, SPAN_COLUMNS)
    try:
        return list(read_rows(source, COLUMNS, SPAN_COLUMNS, "utf-8-sig"))
    except NoHeader:
        if source.suffix.lower() in (*JSON_SUFFIXES, *BINARY_SUFFIXES):
            raise
        return _id_and_text_lines(source)


def _as_cell(captions: object) -> object:
    """pycocoevalcap's own mappings hold each caption in a record."""
    if isinstance(captions, str) or not isinstance(captions, Iterable):
        return captions
    listed = [captions] if isinstance(captions, Mapping) else captions
    return [item.get("caption", item) if isinstance(item, Mapping) else item for item in listed]


def _id_and_text_lines(path: Path) -> Iterator[Row]:
    """With no header, a line is an id and then a caption."""
    lines = ["" if line.startswith(("# ", "```")) else line for line in read_text(path).split("\n")]
    written = [line for line in lines if line.strip()]
    if written and not any(re.search(r"\S[\s,;|]", line.strip()) for line in written):
        raise VidcapError(f"{path} has one column: each line needs an id and then a caption")
    separator = next((s for s in SEPARATORS if all(_starts_with_id(w, s) for w in written)), None)
    rows: Iterable[tuple[int, Sequence[str]]]
    if separator and (separator != "\t" or path.suffix.lower() in (".csv", ".tsv")):
        rows = delimited_rows(path, lines, 0, separator)
    else:
        rows = enumerate((line.split(separator, 1) for line in lines), 1)
    # A caption that was not quoted falls apart at its own commas.
    filled = [line for line in written if not line.rstrip().endswith(",")] or written
    has_more = all(_THIRD_COLUMN.search(line) for line in filled)
    is_prose = separator == "," and not has_more and not any(',"' in line for line in written)
    for number, cells in rows:
        if any(map(str.strip, cells)):
            if not is_prose and any(map(str.strip, cells[2:])):
                raise VidcapError(
                    f"{path}, line {number}: {len(cells)} columns need a header. A caption that "
                    f"holds {separator!r} needs quotation marks around it"
                )
            caption = ", ".join(filter(None, cells[1:]))
            yield Row(f"{path}, line {number}", {"video": cells[0], "caption": caption})


def _starts_with_id(line: str, separator: str) -> bool:
    id = line.partition(separator)[0].strip(' "')
    if separator not in line or "\t" in id:
        return False
    return separator == "\t" or len(id.split()) <= 1 or without_suffix(id) != id
