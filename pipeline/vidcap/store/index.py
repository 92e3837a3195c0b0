"""A store's `index.json`: its recipe, and which file holds which video."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from vidcap.store.recipe import FORMAT, Recipe
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest, read_json, write_text
from vidcap.support.strict import Strict

INDEX = "index.json"


class Entry(Strict):
    file: Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*\.h5$")]
    video: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None  # its SHA-256, unless imported
    shape: tuple[int, ...]
    checksum: str
    # Of a span that is stored as part of its whole video: the first row, and one past the last.
    rows: tuple[int, int] | None = Field(None, exclude_if=lambda rows: rows is None)


class Index(Strict):
    format: int = FORMAT
    recipe: Recipe
    entries: dict[str, Entry]
    skipped: dict[str, str] = Field(default_factory=dict)  # id -> why it has no features


def file_name(id: str) -> str:
    """A name that stays inside the folder and is unique even where case does not count."""
    if re.fullmatch(r"[a-z0-9_][a-z0-9_-]{0,99}", id):
        return f"{id}.h5"
    readable = re.sub(r"[^A-Za-z0-9_]", "_", id)[-60:]
    return f"{readable}.{digest(id)[:16]}.h5"


def read_index(folder: Path) -> Index:
    path = folder / INDEX
    if not path.is_file():
        raise VidcapError(f"{folder} is not a feature store: it has no {INDEX}")
    values = read_json(path)
    version = values.get("format") if isinstance(values, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise VidcapError(
            f"{folder} has format {version}, and this vidcap reads {FORMAT}: upgrade it"
        )
    try:
        return Index.model_validate(values)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise VidcapError(f"{path} is damaged at {place or 'its top level'}") from None


def write_index(folder: Path, index: Index) -> None:
    ordered = {
        "entries": dict(sorted(index.entries.items())),
        "skipped": dict(sorted(index.skipped.items())),
    }
    write_text(folder / INDEX, index.model_copy(update=ordered).model_dump_json(indent=1) + "\n")
