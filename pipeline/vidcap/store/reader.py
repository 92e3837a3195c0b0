"""Reading a store."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from vidcap.media.jobs import Features
from vidcap.store.entry import read_digest, read_entry
from vidcap.store.index import read_index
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
                skipped_bytes = (self._rows(id).start or 0) * target[0].nbytes
                self._offsets[id] = _offset_of_features(path) + skipped_bytes
            with path.open("rb") as raw:
                raw.seek(self._offsets[id])
                if raw.readinto(target.view(np.uint8).data) != target.nbytes:
                    raise OSError("it is cut short")

    def seconds(self, id: str) -> NDArray[np.float64]:
        """When in the video each feature was taken. NaN for imported features."""
        return self.with_times(id).seconds

    def with_times(self, id: str) -> Features:
        """A clip's features, as extraction gave them."""
        with self._reading(id) as path:
            return read_entry(path, self._rows(id))

    def path(self, id: str) -> Path:
        return self.folder / self.index.entries[id].file

    @property
    def feature_shape(self) -> tuple[int, ...]:
        """The shape of one time's features."""
        return next((entry.shape[1:] for entry in self.index.entries.values()), ())

    @property
    def size(self) -> int:
        """The bytes that the features take."""
        entries = self.index.entries.values()
        return sum(2 * math.prod(entry.shape) for entry in entries if not entry.rows)

    def is_intact(self, id: str) -> bool:
        on_disk, entry = read_digest(self.path(id)), self.index.entries[id]
        if on_disk is None or on_disk.checksum != entry.checksum:
            return False
        return entry.shape == (len(range(on_disk.shape[0])[self._rows(id)]), *on_disk.shape[1:])

    def _rows(self, id: str) -> slice:
        return slice(*self.index.entries[id].rows or (None, None))

    @contextmanager
    def _reading(self, id: str) -> Iterator[Path]:
        path = self.path(id)
        try:
            yield path
        except (OSError, KeyError, RuntimeError) as error:
            raise VidcapError(
                f"{path}, the features of {id!r}, cannot be read ({error}). "
                f"Run: vidcap store verify {self.folder}"
            ) from None


def _offset_of_features(path: Path) -> int:
    """`h5py.File` takes three times as long, which is most of reading a small entry."""
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_file_locking(False, ignore_when_disabled=False)
    file = h5py.h5f.open(bytes(path), h5py.h5f.ACC_RDONLY, access)
    offset: int = h5py.h5d.open(file, b"features").get_offset()
    return offset
