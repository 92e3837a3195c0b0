"""Reading a store."""

import math
import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from io import BufferedReader
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidcap.media.jobs import Features
from vidcap.store.entry import Content, EntryDigest, offset_of_features, read_digest, read_entry
from vidcap.store.index import Entry, read_index
from vidcap.support.errors import VidcapError
from vidcap.support.files import PathLike


class FeatureStore(Mapping[str, NDArray[np.float16]]):
    """A read-only mapping from video id to (times, width), or (times, rows, columns, width).

    An entry is checked against the index the first time that it is read, and again if its file has
    changed. No file stays open, so a store may be used from threads and forked processes.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self.index = read_index(self.folder)
        self.recipe = self.index.recipe
        self._checked: dict[int, tuple[int, int]] = {}  # each entry's times, and numbers' offset

    def __len__(self) -> int:
        return len(self.index.entries)

    def __iter__(self) -> Iterator[str]:
        return iter(self.index.entries)

    def __contains__(self, id: object) -> bool:
        return id in self.index.entries

    def __getitem__(self, id: str) -> NDArray[np.float16]:
        features = np.empty(self.index.entries[id].shape, np.float16)
        self.read_into(id, features)
        return features

    def read_into(self, id: str, target: NDArray[np.float16]) -> None:
        """Fill a contiguous array of the entry's shape, with no copy between."""
        if not target.size:
            return
        entry = self.index.entries[id]
        with self._opened(id, entry) as (file, offset):
            file.seek(offset + (entry.rows[0] * target[0].nbytes if entry.rows else 0))
            if file.readinto(target.view(np.uint8).data) != target.nbytes:
                raise OSError("it is cut short")

    def seconds(self, id: str) -> NDArray[np.float64]:
        """When in the video each feature was taken. NaN for imported features."""
        return self.with_times(id).seconds

    def with_times(self, id: str) -> Features:
        """A clip's features, as extraction gave them."""
        entry = self.index.entries[id]
        with self._opened(id, entry) as (file, _):
            return read_entry(entry.read_from(file) if entry.shard else file, _rows(entry))

    def path(self, id: str) -> Path:
        """The entry's own file, or the shard that holds it."""
        return self.folder / self.index.entries[id].stored_in

    def content(self, id: str) -> Content:
        return self.index.entries[id].content(self.folder)

    @property
    def feature_shape(self) -> tuple[int, ...]:
        """The shape of one time's features."""
        return next((entry.shape[1:] for entry in self.index.entries.values()), ())

    @cached_property
    def size(self) -> int:
        """The bytes that the features take."""
        entries = self.index.entries.values()
        return sum(2 * math.prod(entry.shape) for entry in entries if not entry.rows)

    def is_intact(self, id: str) -> bool:
        return not list(self.damaged([id]))

    def damaged(self, ids: Iterable[str]) -> Iterator[str]:
        """The ids whose bytes are not as the index says. Neighbouring spans are read once."""
        place, on_disk = None, None
        for id in ids:
            entry = self.index.entries[id]
            if place != (entry.file, entry.shard):
                place, on_disk = (entry.file, entry.shard), None
                with suppress(OSError):
                    on_disk = read_digest(entry.content(self.folder))
            if on_disk is None or not _describes(entry, on_disk):
                yield id

    @contextmanager
    def _opened(self, id: str, entry: Entry) -> Iterator[tuple[BufferedReader, int]]:
        """The entry's file, and where its numbers start. The check is of this very open file."""
        path = self.folder / entry.stored_in
        try:
            with path.open("rb") as file:
                stamp = _stamp(file)
                # A video's spans share one key. Only its hash is kept, since there may be millions.
                key = hash((stamp, entry.file, entry.shard, entry.checksum, entry.shape[1:]))
                if key not in self._checked:
                    self._checked[key] = _check(entry, entry.read_from(file))
                times, offset = self._checked[key]
                if len(range(times)[_rows(entry)]) != entry.shape[0]:
                    raise OSError("its length is not as the index says")
                yield file, offset
                if _stamp(file) != stamp:
                    raise OSError("it was written to while it was read")
        except (OSError, KeyError, RuntimeError) as error:
            raise VidcapError(
                f"{id!r} is damaged, or has changed, in {path}: {error}. If the store has changed "
                "since it was opened, open it again. If not, run: "
                f"vidcap store verify --repair {shlex.quote(str(self.folder))}"
            ) from None


def _stamp(file: BufferedReader) -> tuple[int, int, int]:
    status = os.fstat(file.fileno())
    return status.st_ino, status.st_size, status.st_mtime_ns


def _check(entry: Entry, content: bytes) -> tuple[int, int]:
    """How many times the entry's bytes hold, and where in their file the numbers start."""
    on_disk = read_digest(content)
    if on_disk is None or not _describes(entry, on_disk):
        raise OSError("its bytes are not as the index says")
    start = entry.shard.start if entry.shard else 0
    return on_disk.shape[0], start + offset_of_features(content) if on_disk.shape[0] else 0


def _rows(entry: Entry) -> slice:
    return slice(*entry.rows or (None, None))


def _describes(entry: Entry, on_disk: EntryDigest) -> bool:
    times, *rest = on_disk.shape
    shape = len(range(times)[_rows(entry)]), *rest
    return (entry.checksum, entry.shape) == (on_disk.checksum, shape)
