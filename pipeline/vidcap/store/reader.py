"""Reading a store."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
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

    No file stays open, so a store may be used from threads and forked processes.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self.index = read_index(self.folder)
        self.recipe = self.index.recipe
        self._offsets: dict[str, int] = {}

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
        with self._reading(id) as path:
            if id not in self._offsets:  # HDF5 is asked once where the numbers lie
                entry = self.index.entries[id]
                self._offsets[id] = (
                    (entry.shard.start if entry.shard else 0)
                    + offset_of_features(self.content(id))
                    + (entry.rows[0] * target[0].nbytes if entry.rows else 0)
                )
            with path.open("rb") as raw:
                raw.seek(self._offsets[id])
                if raw.readinto(target.view(np.uint8).data) != target.nbytes:
                    raise OSError("it is cut short")

    def seconds(self, id: str) -> NDArray[np.float64]:
        """When in the video each feature was taken. NaN for imported features."""
        return self.with_times(id).seconds

    def with_times(self, id: str) -> Features:
        """A clip's features, as extraction gave them."""
        with self._reading(id):
            return read_entry(self.content(id), _rows(self.index.entries[id]))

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
        """Those whose bytes are not as the index says. Spans that come together are read once."""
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
    def _reading(self, id: str) -> Iterator[Path]:
        path = self.path(id)
        try:
            yield path
        except (OSError, KeyError, RuntimeError) as error:
            raise VidcapError(
                f"{path}, the features of {id!r}, cannot be read ({error}). "
                "If the store has changed since it was opened, open it again. If not, run: "
                f"vidcap store verify {self.folder}"
            ) from None


def _rows(entry: Entry) -> slice:
    return slice(*entry.rows or (None, None))


def _describes(entry: Entry, on_disk: EntryDigest) -> bool:
    times, *rest = on_disk.shape
    shape = len(range(times)[_rows(entry)]), *rest
    return (entry.checksum, entry.shape) == (on_disk.checksum, shape)
