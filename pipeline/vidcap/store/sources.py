"""The named arrays in other programs' files of features."""

import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from vidcap.datasets.splits import read_id_list
from vidcap.media.finding import files_under
from vidcap.store.hdf5_sources import list_data_sets, open_hdf5
from vidcap.store.index import INDEX
from vidcap.store.reader import FeatureStore
from vidcap.support.errors import VidcapError, some, unknown
from vidcap.support.files import file_digest, file_stamp
from vidcap.support.memo import Memo
from vidcap.support.paths import path_below
from vidcap.support.progress import note, tracked


@dataclass(frozen=True)
class Array:
    load: Callable[[], Any]
    origin: str  # where it comes from. It changes whenever the numbers may have


def source_files(source: Path) -> list[Path]:
    """The files whose content decides what is imported from `source`."""
    if source.is_file() and h5py.is_hdf5(source):
        return [source, *list_data_sets(source).other_files]
    if not source.is_dir():
        return [source]
    return [source / INDEX] if (source / INDEX).is_file() else files_under(source, [".npy"])


def source_checksums(source: Path) -> list[tuple[str, str]]:
    """The name and checksum of each of its `source_files`."""
    files = source_files(source)
    name_of = partial(path_below, source) if source.is_dir() else attrgetter("name")
    with Memo[str]("imports") as memo:
        hashing = tracked(f"hashing {source}", files)
        return [(name_of(file), memo.of_file(file, file_digest)) for file in hashing]


@contextmanager
def opened(
    sources: Sequence[Path], id_lists: Sequence[Path], key: str | None
) -> Iterator[dict[str, Array]]:
    if id_lists and len(id_lists) != len(sources):
        raise VidcapError(f"{len(sources)} matrices need as many lists of ids, not {len(id_lists)}")
    every: dict[str, Array] = {}
    with ExitStack() as stack:
        for place, source in enumerate(sources):
            arrays = _arrays(source, stack, has_matrix=bool(id_lists))
            if id_lists:
                arrays = _rows_of_matrix(source, arrays, id_lists[place], key)
            elif source.suffix.lower() == ".npy":
                raise VidcapError(f"{source} is one matrix: give the list of its rows' ids too")
            elif key:
                arrays = {
                    name.removesuffix(f"/{key}"): array
                    for name, array in arrays.items()
                    if name.endswith(f"/{key}")
                }
            if not arrays:
                raise VidcapError(
                    f"{source} holds no features" + (f" under ID/{key}" if key else "")
                )
            if twice := every.keys() & arrays.keys():
                raise VidcapError(f"{source}: {some(sorted(twice))} came from another source too")
            every |= arrays
        yield every


def _arrays(source: Path, stack: ExitStack, has_matrix: bool) -> dict[str, Array]:
    """The named arrays in a store, a folder of `.npy` files, one such file, `.npz` or HDF5.

    A matrix with a row for each clip stays on disk. A clip's own array is quicker to read whole.
    """
    if not source.exists():
        raise VidcapError(f"{source}: no such file or folder")
    if (source / INDEX).is_file():
        store = FeatureStore(source)
        return {
            id: Array(partial(store.__getitem__, id), f"{entry.checksum} {entry.rows}")
            for id, entry in store.index.entries.items()
        }
    if source.is_dir():
        paths = source_files(source)
        arrays = {
            path_below(source, path)[: -len(".npy")]: _npy_file(path, has_matrix) for path in paths
        }
        if len(arrays) < len(paths):
            raise VidcapError(f"{source}: two files differ only in the case of .npy. Keep one")
        return arrays
    if source.suffix.lower() == ".npy":
        return {source.stem: _npy_file(source, has_matrix)}
    if source.suffix.lower() == ".npz":
        try:
            archive = stack.enter_context(np.load(source, allow_pickle=False))
        except (ValueError, EOFError, OSError, zipfile.BadZipFile) as error:
            raise VidcapError(f"{source} is not a whole .npz file: {error}") from None
        origin = str(file_stamp([source]))
        return {name: Array(partial(_of_npz, source, archive, name), origin) for name in archive}
    file, listing = stack.enter_context(open_hdf5(source)), list_data_sets(source)
    for name in listing.empty:
        note(f"warning: {source}: {name!r} is empty, and is left out")
    origin = str(file_stamp([source, *listing.other_files]))
    load = file.__getitem__ if has_matrix else lambda name: file[name][()]
    return {name: Array(partial(load, name), origin) for name in listing.names}


def _npy_file(path: Path, is_matrix: bool) -> Array:
    return Array(partial(_of_npy, path, is_matrix), str(file_stamp([path])))


def _of_npy(path: Path, is_matrix: bool) -> Any:
    with _reading_numbers(str(path)):
        return np.load(path, mmap_mode="r" if is_matrix else None, allow_pickle=False)


def _of_npz(source: Path, archive: Any, name: str) -> Any:
    with _reading_numbers(f"{name} in {source}"):
        return archive[name]


@contextmanager
def _reading_numbers(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise VidcapError(f"{what} is not an array of numbers: {error}") from None


def _rows_of_matrix(
    source: Path, arrays: Mapping[str, Array], id_list: Path, key: str | None
) -> dict[str, Array]:
    if key is None and len(arrays) == 1:
        key = next(iter(arrays))
    if key is None or key not in arrays:
        raise VidcapError(
            f"{source}: say which is the matrix. " + unknown("key", key, [*arrays][:20])
        )
    matrix, ids = arrays[key].load(), read_id_list(id_list)
    if len(set(ids)) < len(ids):
        raise VidcapError(f"{id_list} names a clip twice")
    if matrix.shape[:1] != (len(ids),):
        raise VidcapError(f"{source} has shape {matrix.shape}, but {id_list} has {len(ids)} ids")
    return {
        id: Array(partial(matrix.__getitem__, row), f"{arrays[key].origin} row {row}")
        for row, id in enumerate(ids)
    }
