"""What an import made of each array, so that the next one reads only those that have changed.

This lies outside the store, whose bytes depend on the numbers alone.
"""

from contextlib import suppress
from pathlib import Path
from typing import Self

from vidcap.store.index import Entry
from vidcap.support.files import digest, write_text


class ImportMemo:
    def __init__(self, path: Path, code: str) -> None:
        """`code` is a checksum of the code that imports."""
        self._path, self._code = path, code
        self._earlier: set[str] = set()
        self._now: list[str] = []
        with suppress(OSError, UnicodeError):  # a lost memo only costs time
            self._earlier = set(path.read_text("ascii").split())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        with suppress(OSError):
            write_text(self._path, "\n".join({*self._now, *(self._earlier if error_type else ())}))

    def add(self, origin: str, entry: Entry) -> None:
        self._now.append(self._line(origin, entry))

    def confirm(self, origin: str, entry: Entry) -> bool:
        """Whether the array from that origin gave this entry. If so, it stays in the memo."""
        if is_known := (line := self._line(origin, entry)) in self._earlier:
            self._now.append(line)
        return is_known

    def _line(self, origin: str, entry: Entry) -> str:
        return digest([self._code, origin, entry.checksum])[:32]
