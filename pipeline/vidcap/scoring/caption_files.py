"""Predictions and references from other programs' files, and matching their ids."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from vidcap.datasets.dataset import check_id, clean_id
from vidcap.datasets.rows import NoHeader, read_rows
from vidcap.datasets.table import COLUMNS
from vidcap.errors import VidcapError, some
from vidcap.files import read_text

_NUMBERED = re.compile(r"(?:vid|video)?(\d+)")


def read_references(path: Path) -> dict[str, list[str]]:
    references: dict[str, list[str]] = {}
    for _, id, caption in _entries(path):
        if caption:
            references.setdefault(id, []).append(caption)
    if not references:
        raise VidcapError(f"{path} holds no captions")
    return references


def read_predictions(path: Path) -> dict[str, str]:
    predictions = {}
    for origin, id, caption in _entries(path):
        if id in predictions:
            raise VidcapError(f"{origin}: a second caption for {id!r}. Predictions come first")
        predictions[id] = caption
    return predictions


def under_reference_ids(predictions: dict[str, str], references: Collection[str]) -> dict[str, str]:
    """Ids match when they are equal or, failing that, are one number after `vid` or `video`."""
    by_number: dict[str, list[str]] = {}
    for id in references:
        by_number.setdefault(_number(id), []).append(id)
    renamed, extra = {}, []
    for id, caption in predictions.items():
        matches = [id] if id in references else by_number.get(_number(id), [])
        if len(matches) == 1 and matches[0] not in renamed:
            renamed[matches[0]] = caption
        else:
            extra.append(id)
    missing = [id for id in references if id not in renamed]
    problems = [f"{len(missing)} videos have no prediction ({some(missing)})"] * bool(missing)
    problems += [f"{len(extra)} predictions match no one video ({some(extra)})"] * bool(extra)
    if problems:
        raise VidcapError(f"the two files must cover the same videos, but {' and '.join(problems)}")
    return renamed


def _number(id: str) -> str:
    numbered = _NUMBERED.fullmatch(id)
    return str(int(numbered[1])) if numbered else id


def _entries(path: Path) -> Iterator[tuple[str, str, str]]:
    try:
        rows = read_rows(path, COLUMNS, {}, "utf-8-sig")
        entries = [(row.origin, row.text("video"), t) for row in rows for t in row.texts("caption")]
    except NoHeader:
        if path.suffix.lower() == ".csv":
            raise
        entries = list(_id_and_text_lines(path))
    for origin, id, caption in entries:
        check_id(id, origin)
        yield origin, clean_id(id), " ".join(caption.split())


def _id_and_text_lines(path: Path) -> Iterator[tuple[str, str, str]]:
    """A line that is neither will have an id that the other file lacks, and so is refused."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip() and not line.startswith("# "):
            id, *text = line.split(maxsplit=1)
            yield f"{path}, line {number}", id, "".join(text)
