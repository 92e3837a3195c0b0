"""A store's `index.json`: its recipe, and where each video's entry lies."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, BinaryIO

import msgspec
from msgspec import Meta, Raw, Struct
from pydantic import ValidationError

from vidcap.store.entry import Content
from vidcap.store.recipe import Recipe
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest, replacing, require_size

INDEX = "index.json"
SHARD_SUFFIX = ".shard"
FORMAT_WITHOUT_SHARDS, FORMAT_WITH_SHARDS = 1, 2
DAMAGED = "its features were damaged"  # the cause of a skip that is no fault of the video
MAX_INDEX_BYTES = 2 * 10**9  # about five million clips

_Count = Annotated[int, Meta(ge=0)]


class ShardRange(Struct, frozen=True, forbid_unknown_fields=True):
    """The bytes of a shard that an entry takes."""

    file: Annotated[str, Meta(pattern=r"^[0-9a-f-]+\.shard$")]
    start: _Count
    stop: _Count


class Entry(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True, omit_defaults=True):
    file: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*\.h5$")] = ""
    shard: ShardRange | None = None  # in place of a file of its own
    video: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}$")] | None  # its SHA-256, unless imported
    shape: tuple[int, ...]
    checksum: str
    # Of a span that is stored as part of its whole video: the first row, and one past the last.
    rows: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if bool(self.file) == bool(self.shard):
            raise ValueError("an entry has either a file or a shard")

    @property
    def stored_in(self) -> str:
        return self.shard.file if self.shard else self.file

    def content(self, folder: Path) -> Content:
        if not self.shard:
            return folder / self.file
        with (folder / self.shard.file).open("rb") as shard:
            return self.read_from(shard)

    def read_from(self, file: BinaryIO) -> bytes:
        """Its bytes, from the open file that it is stored in."""
        file.seek(self.shard.start if self.shard else 0)
        return file.read(max(self.shard.stop - self.shard.start, 0) if self.shard else -1)


@dataclass(frozen=True)
class Index:
    recipe: Recipe
    entries: Mapping[str, Entry]
    skipped: Mapping[str, str] = field(default_factory=dict)  # id -> why it has no features

    @property
    def failures(self) -> dict[str, str]:
        """The skipped clips whose video could not be used."""
        return {id: cause for id, cause in self.skipped.items() if cause != DAMAGED}

    @property
    def format(self) -> int:
        """The format's number, which says whether the store has shards."""
        has_shards = any(entry.shard for entry in self.entries.values())
        return FORMAT_WITH_SHARDS if has_shards else FORMAT_WITHOUT_SHARDS


class _Document(Struct, forbid_unknown_fields=True, kw_only=True):
    format: int = FORMAT_WITHOUT_SHARDS
    recipe: Raw
    entries: dict[str, Raw]
    skipped: dict[str, str] = {}


class _Version(Struct):
    format: int = FORMAT_WITHOUT_SHARDS


_parse_entry = msgspec.json.Decoder(Entry).decode


class _Entries(Mapping[str, Entry]):
    """Each is parsed when it is asked for. As objects, a million would take a gigabyte."""

    def __init__(self, texts: Mapping[str, Raw]) -> None:
        self._texts = texts

    def __getitem__(self, id: str) -> Entry:
        return _parse_entry(self._texts[id])

    def __contains__(self, id: object) -> bool:
        return id in self._texts

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)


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
    require_size(path, MAX_INDEX_BYTES)
    text, place = path.read_bytes(), ""
    try:
        version = msgspec.json.decode(text, type=_Version).format
        if version > FORMAT_WITH_SHARDS:
            raise VidcapError(
                f"{folder} has format {version}, and this vidcap reads {FORMAT_WITH_SHARDS}: "
                "upgrade it"
            )
        document = msgspec.json.decode(text, type=_Document)
        recipe = Recipe.model_validate_json(bytes(document.recipe))
        for id, entry in document.entries.items():
            place = f"entries.{id}"
            _parse_entry(entry)
    except ValidationError:
        raise VidcapError(f"{path} is damaged at recipe") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        place += str(error).partition("at `$")[2].rstrip("`")
        raise VidcapError(f"{path} is damaged at {place.lstrip('.') or 'its top level'}") from None
    return Index(recipe, _Entries(document.entries), document.skipped)


def write_index(folder: Path, index: Index) -> None:
    entries = {id: index.entries[id] for id in sorted(index.entries)}
    document = {
        "format": index.format,
        "recipe": Raw(index.recipe.model_dump_json().encode()),
        "entries": entries,
        "skipped": dict(sorted(index.skipped.items())),
    }
    text = msgspec.json.format(msgspec.json.encode(document), indent=1) + b"\n"
    if len(text) > MAX_INDEX_BYTES:
        raise VidcapError(f"{folder}: {len(entries):,} clips are too many for one store's index")
    with replacing(folder / INDEX) as temporary:
        temporary.write_bytes(text)
