"""Remembering costly facts from one run to the next. A lost or damaged memo only costs time."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import msgspec

from vidcap.support.files import file_stamp, replacing
from vidcap.support.paths import scratch

Fact = TypeVar("Fact")

_SECONDS_BETWEEN_SAVES = 60  # so that a long run that is killed keeps most of what it learned


class Memo(Generic[Fact]):
    """Facts by key, in the workspace's `.vidcap/NAME.json`, which a `with` block saves as it ends.

    A fact holds for as long as its `stamp`, and the `version` of the whole memo, are the same.
    """

    def __init__(self, name: str, kind: Any = str, version: str = "") -> None:
        """`kind` is the type of a fact."""
        self._path, self._version = scratch() / f"{name}.json", version
        self._facts: dict[str, tuple[str, Fact]] = {}
        self._has_changed, self._saved_at = False, time.monotonic()
        with suppress(OSError, UnicodeError, msgspec.DecodeError):
            stored = self._path.read_bytes()
            self._facts = msgspec.json.decode(stored, type=dict[str, tuple[str, kind]])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._has_changed:
            self._save()

    def __getitem__(self, key: str) -> Fact:
        return self._facts[key][1]

    def knows(self, key: str, stamp: str = "") -> bool:
        return key in self._facts and self._facts[key][0] == stamp + self._version

    def remember(self, key: str, fact: Fact, stamp: str = "") -> None:
        self._facts[key] = stamp + self._version, fact
        self._has_changed = True
        if time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self._save()

    def get(self, key: str, compute: Callable[[], Fact], stamp: str = "") -> Fact:
        if not self.knows(key, stamp):
            self.remember(key, compute(), stamp)
        return self[key]

    def of_file(
        self,
        file: Path,
        compute: Callable[[Path], Fact],
        parts: Sequence[Path] = (),
        given: str = "",
        by_change_time: bool = True,
    ) -> Fact:
        """It holds until the file or one of its `parts` is modified, or what is `given` differs.

        The change time shows an overwrite that kept the file's size and modification time. A new
        hard link changes it too, so it does not suit files that are linked all the time.
        """
        numbers = file_stamp([file, *parts])
        stamp = f"{numbers if by_change_time else numbers[:-1]}{given}"
        return self.get(ascii(str(file.absolute())), lambda: compute(file), stamp)

    def forget(self) -> None:
        self._facts.clear()
        self._path.unlink(missing_ok=True)

    def _save(self) -> None:
        with suppress(OSError, UnicodeError), replacing(self._path) as temporary:
            temporary.write_bytes(msgspec.json.encode(self._facts))
        self._has_changed, self._saved_at = False, time.monotonic()
