"""Reading text, writing files whole or not at all, and checksums."""

import codecs
import hashlib
import json
import os
import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import webencodings

from vidcap.support.errors import VidcapError

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 400 * 10**6
MAX_NESTING = 100

_SET_THE_ENCODING = "or, for a data set, set dataset.encoding, such as cp1252 or utf-16-le"
_STAMPED = attrgetter("st_size", "st_mtime_ns", "st_ino", "st_ctime_ns")


def read_text(path: Path, encoding: str = "utf-8-sig", remedy: str = _SET_THE_ENCODING) -> str:
    """A byte order mark wins over `encoding`. Every line ends in a plain new line."""
    require_size(path, MAX_TEXT_BYTES)
    stated = webencodings.Encoding(encoding, codecs.lookup(encoding))
    try:
        text, _ = webencodings.decode(path.read_bytes(), stated, errors="strict")
    except UnicodeError as error:
        raise VidcapError(
            f"{path} is not {encoding.removesuffix('-sig').upper()} text ({error}). Save it as "
            f"UTF-8 {remedy}"
        ) from None
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def require_size(path: Path, most_bytes: int) -> None:
    if (size := path.stat().st_size) > most_bytes:
        raise VidcapError(
            f"{path}: {size / 1e6:,.0f} MB is past the limit of {most_bytes // 10**6}"
        )


def read_json(path: Path, encoding: str = "utf-8-sig") -> Any:
    return parse_json(read_text(path, encoding), str(path))


def parse_json(text: str, origin: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(record := dict(pairs)) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise VidcapError(
                f"{origin}: the key {key!r:.60} is repeated. Give it once, with a list"
            )
        return record

    try:
        return shallow(lambda: json.loads(text, object_pairs_hook=without_repeats), origin)
    except json.JSONDecodeError as error:
        line = f", line {error.lineno}" if "\n" in text else ""
        raise VidcapError(f"{origin}{line}: not valid JSON: {error.msg}") from None
    except ValueError as error:  # a number of thousands of digits
        raise VidcapError(f"{origin}: not valid JSON: {error!s:.60}") from None


def shallow(parse: Callable[[], Any], origin: str) -> Any:
    """What `parse` gives, unless its lists and mappings are nested too deeply."""
    with suppress(RecursionError):
        level = [value := parse()]
        for _ in range(MAX_NESTING + 1):
            nested = {id(item): item for item in level if isinstance(item, dict | list)}.values()
            if not nested:
                return value
            level = [*chain.from_iterable(n.values() if isinstance(n, dict) else n for n in nested)]
    raise VidcapError(f"{origin}: it is nested past the limit of {MAX_NESTING} levels")


def temporary_beside(path: Path) -> Path:
    """A name in `path`'s folder that no other process or host will choose."""
    return path.with_name(f".{secrets.token_hex(8)}.partial")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path that becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = temporary_beside(path)
    try:
        yield temporary
        temporary.replace(path)
    except OSError as error:
        if error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, "utf-8", newline="")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1) + "\n")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: object) -> str:
    """The SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_stamp(files: Sequence[PathLike]) -> list[int]:
    """The sums of their sizes, modification times, inodes and change times."""
    facts = map(_STAMPED, map(os.stat, files))
    return [*map(sum, zip(*facts, strict=True))]
