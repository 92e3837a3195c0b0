"""The named arrays in other programs' files of features."""

import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from vidcap.datasets.splits import read_id_list
from vidcap.media.finding import files_under
from vidcap.store.index import INDEX
from vidcap.store.reader import FeatureStore
from vidcap.support.errors import VidcapError, some, unknown
from vidcap.support.progress import note

Loaders = dict[str, Callable[[], Any]]


def source_files(source: Path) -> list[Path]:
    """The files whose content decides what is imported from `source`."""
    if source.is_file() and h5py.is_hdf5(source):
        with ExitStack() as stack:  # a link may lead into another file
            linked = {
                Path(each.file.filename).resolve() for each in _arrays(source, stack).values()
            }
        return [source, *sorted(linked - {source.resolve()})]
    if not source.is_dir():
        return [source]
    return [source / INDEX] if (source / INDEX).is_file() else files_under(source, [".npy"])


@contextmanager
def opened(sources: Sequence[Path], id_lists: Sequence[Path], key: str | None) -> Iterator[Loaders]:
    if id_lists and len(id_lists) != len(sources):
        raise VidcapError(f"{len(sources)} matrices need as many lists of ids, not {len(id_lists)}")
    every: Loaders = {}
    with ExitStack() as stack:
        for place, source in enumerate(sources):
            arrays = _arrays(source, stack)
            if id_lists:
                loaders = _rows_of_matrix(source, arrays, id_lists[place], key)
            elif source.suffix.lower() == ".npy":
                raise VidcapError(f"{source} is one matrix: give the list of its rows' ids too")
            else:
                loaders = {
                    name.removesuffix(f"/{key}" if key else ""): partial(arrays.__getitem__, name)
                    for name in arrays
                    if not key or name.endswith(f"/{key}")
                }
            if not loaders:
                raise VidcapError(
                    f"{source} holds no features" + (f" under ID/{key}" if key else "")
                )
            if twice := every.keys() & loaders.keys():
                raise VidcapError(f"{source}: {some(sorted(twice))} came from another source too")
            every |= loaders
        yield every


class _Arrays(Mapping[str, Any]):
    """NumPy's files, each of which is read when it is asked for."""

    def __init__(self, source: Path, loaders: Loaders) -> None:
        self._source, self._loaders = source, loaders

    def __getitem__(self, name: str) -> Any:
        try:
            return self._loaders[name]()
        except (ValueError, EOFError, zipfile.BadZipFile) as error:
            raise VidcapError(
                f"{name} in {self._source} is not an array of numbers: {error}"
            ) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._loaders)

    def __len__(self) -> int:
        return len(self._loaders)


def _arrays(source: Path, stack: ExitStack) -> Mapping[str, Any]:
    """The named arrays in a store, a folder of `.npy` files, one such file, `.npz` or HDF5."""
    if not source.exists():
        raise VidcapError(f"{source}: no such file or folder")
    if (source / INDEX).is_file():
        store = FeatureStore(source)
        if damaged := [id for id in store if not store.is_intact(id)]:
            raise VidcapError(f"{source} is damaged ({some(damaged)}): mend it before importing")
        return store
    if source.is_dir():
        names = {p: p.relative_to(source).with_suffix("").as_posix() for p in source_files(source)}
        if len({*names.values()}) < len(names):
            raise VidcapError(f"{source}: two files differ only in the case of .npy. Keep one")
        return _Arrays(source, {name: partial(_mapped, path) for path, name in names.items()})
    if source.suffix.lower() == ".npy":
        return _Arrays(source, {source.stem: partial(_mapped, source)})
    if source.suffix.lower() == ".npz":
        try:
            archive = stack.enter_context(np.load(source, allow_pickle=False))
        except (ValueError, EOFError, OSError, zipfile.BadZipFile) as error:
            raise VidcapError(f"{source} is not a whole .npz file: {error}") from None
        return _Arrays(source, {name: partial(archive.__getitem__, name) for name in archive})
    try:
        file = stack.enter_context(h5py.File(source, "r", locking=False))
    except OSError:
        raise VidcapError(
            f"{source} is neither a whole HDF5 file nor a .npy or .npz file"
        ) from None
    return dict(_data_sets(file))


def _mapped(path: Path) -> Any:
    return np.load(path, mmap_mode="r", allow_pickle=False)


def _data_sets(
    group: Any, prefix: str = "", above: Sequence[Any] = ()
) -> Iterator[tuple[str, Any]]:
    """Under every name, through links of all kinds. h5py's own `visit` passes over those."""
    for name in group:
        try:
            member = group[name]
        except (KeyError, OSError, RuntimeError):
            link = group.get(name, getlink=True)
            target = " in ".join(
                getattr(link, part) for part in ("path", "filename") if hasattr(link, part)
            )
            raise VidcapError(
                f"{group.file.filename}: {prefix + name!r} is a link to {target}, which is absent"
            ) from None
        if isinstance(member, h5py.Dataset) and member.shape is None:
            note(f"warning: {group.file.filename}: {prefix + name!r} is empty, and is left out")
        elif isinstance(member, h5py.Dataset):
            _require_values(member, prefix + name)
            yield prefix + name, member
        elif isinstance(member, h5py.Group) and member not in (*above, group):
            yield from _data_sets(member, f"{prefix}{name}/", (*above, group))


def _require_values(data_set: Any, name: str) -> None:
    """HDF5 would fill a virtual data set with zeros where its source is absent."""
    file = Path(data_set.file.filename)
    for source in data_set.virtual_sources() if data_set.is_virtual else ():
        if not any((folder / source.file_name).exists() for folder in (file.parent, Path())):
            raise VidcapError(f"{file}: {name!r} is a view of {source.file_name}, which is absent")


def _rows_of_matrix(
    source: Path, arrays: Mapping[str, Any], id_list: Path, key: str | None
) -> Loaders:
    if key is None and len(arrays) == 1:
        key = next(iter(arrays))
    if key is None or key not in arrays:
        raise VidcapError(
            f"{source}: say which is the matrix. " + unknown("key", key, [*arrays][:20])
        )
    matrix, ids = arrays[key], read_id_list(id_list)
    if len(set(ids)) < len(ids):
        raise VidcapError(f"{id_list} names a clip twice")
    if matrix.shape[:1] != (len(ids),):
        raise VidcapError(f"{source} has shape {matrix.shape}, but {id_list} has {len(ids)} ids")
    return {id: partial(matrix.__getitem__, row) for row, id in enumerate(ids)}
