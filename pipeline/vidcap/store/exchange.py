"""Features from and for other programs: importing and exporting."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from vidcap.datasets.dataset import Clip, clean_id
from vidcap.datasets.matching import match_names
from vidcap.store.entry import encode_entry, read_digest
from vidcap.store.index import INDEX, Entry, Index, file_name, write_index
from vidcap.store.reader import FeatureStore
from vidcap.store.recipe import IMPORTED, Recipe
from vidcap.store.sources import opened
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import replacing
from vidcap.support.progress import progress


def export_store(store: FeatureStore, target: Path) -> None:
    """One HDF5 file with a data set for each id. A `/` in an id makes a group."""
    with (
        replacing(target) as temporary,
        h5py.File(temporary, "w", locking=False) as file,
        progress("exporting", len(store)) as advance,
    ):
        file.attrs["recipe"] = store.recipe.model_dump_json()
        for id in store:
            if not store.is_intact(id):
                raise VidcapError(f"{id!r} is damaged. Run: vidcap store verify {store.folder}")
            try:
                file.create_dataset(id, data=store[id], track_times=False)
            except (ValueError, TypeError) as error:
                raise VidcapError(f"the id {id!r} cannot name an HDF5 data set: {error}") from None
            advance(1)


def import_store(
    folder: Path,
    sources: Sequence[Path],
    id_lists: Sequence[Path] = (),
    key: str | None = None,
    clips: Sequence[Clip] | None = None,
    batched: bool | None = None,
    padded: bool = True,
) -> None:
    """Make a store of others' features. With `clips`, take only theirs, under their ids."""
    recipe, entries = Recipe(backbone=IMPORTED), {}
    with opened(sources, id_lists, key) as loaders:
        if clips is None:
            names = _by_id(loaders)
        else:
            names = match_names(clips, list(loaders))
            if not names:
                raise VidcapError(
                    f"no id in {sources[0]} ({some(loaders, 3)}) is one of the data set's "
                    f"({some((clip.id for clip in clips), 3)}). One matrix needs a list of `ids`"
                )
        is_ours = (sources[0] / INDEX).is_file()
        if is_ours and len(sources) == 1:
            recipe = FeatureStore(sources[0]).recipe
        if is_ours or _is_exported(sources[0]):  # in these, zeros are features, as a still's flow
            batched, padded = bool(batched), False
        if batched is None:
            batched = _is_batched({np.shape(loaders[name]()) for name in names.values()})
        first: tuple[str, tuple[int, ...]] | None = None
        with progress("importing", len(names)) as advance:
            for id, name in names.items():
                features = _time_first(np.asarray(loaders[name]()), name, batched)
                features = _without_padding(features, name) if padded else features
                first = first or (name, features.shape[1:])
                if features.shape[1:] != first[1]:
                    raise VidcapError(
                        f"{name!r} has rows of shape {features.shape[1:]}, but {first[0]!r} has "
                        f"{first[1]}. Time must come first"
                    )
                path = folder / file_name(id)
                with replacing(path) as temporary:
                    times = np.full(len(features), np.nan)
                    temporary.write_bytes(
                        encode_entry(features.astype(np.float16), times, IMPORTED)
                    )
                entry_digest = read_digest(path)
                assert entry_digest is not None
                entries[id] = Entry(
                    file=path.name,
                    video=None,
                    shape=entry_digest.shape,
                    checksum=entry_digest.checksum,
                )
                advance(1)
    if padded and not any(entry.shape[0] for entry in entries.values()):
        raise VidcapError(f"{sources[0]} holds only zeros: extract those features again")
    write_index(folder, Index(recipe=recipe, entries=entries))


def _is_exported(source: Path) -> bool:
    if not (source.is_file() and h5py.is_hdf5(source)):
        return False
    with h5py.File(source, "r", locking=False) as file:
        return "recipe" in file.attrs


def _without_padding(features: NDArray[Any], name: str) -> NDArray[Any]:
    """A model would attend to rows of zeros, and they would dilute its means."""
    real_times = np.flatnonzero(features.any(axis=tuple(range(1, features.ndim))))
    if features.ndim == 3 and not features[real_times, -1].any(axis=-1).all():
        raise VidcapError(
            f"{name!r} ends a time's regions with zeros, and vidcap cannot mask regions. Repeat "
            "its real regions in their place, or average them. If the zeros are features, set "
            "padded: false (--no-padded)"
        )
    return features[real_times[0] : real_times[-1] + 1] if len(real_times) else features[:0]


def _by_id(names: Iterable[str]) -> dict[str, str]:
    by_id: dict[str, str] = {}
    for name in names:
        if (other := by_id.setdefault(clean_id(name), name)) != name:
            raise VidcapError(f"{other!r} and {name!r} are both clip {clean_id(name)!r}: keep one")
    return by_id


def _is_batched(shapes: Collection[tuple[int, ...]]) -> bool:
    """Whether (1, n, width) is a batch of one video, as in VATEX, or else one time's regions."""
    if any(len(shape) == 3 and shape[0] != 1 for shape in shapes):
        return False
    if len(shapes) == 1 and len(shape := next(iter(shapes))) == 3 and shape[1] > 1:
        raise VidcapError(
            f"every array has the shape {shape}. If those are {shape[1]} times, set batched: true "
            "(--batched). If they are the regions of one time, set batched: false (--no-batched)"
        )
    return True


def _time_first(array: NDArray[Any], name: str, batched: bool) -> NDArray[Any]:
    """Time first and width last, from the layouts that extractors write."""
    shape = array.shape
    if array.dtype.kind not in "fiub" or not 1 <= array.ndim <= 5:
        raise VidcapError(f"{name!r} is not features: it holds {array.dtype} in shape {shape}")
    if array.ndim == 5:
        array = _of_five_axes(array, name)
    elif array.ndim == 1:
        array = array[None]
    elif array.ndim == 3 and len(array) == 1 and batched:
        array = array[0]
    if array.ndim == 4 and _has_channels_first(array.shape[1:]):
        array = array.transpose(0, 2, 3, 1)
    if not (np.abs(array, dtype=np.float64) <= np.finfo(np.float16).max).all():
        raise VidcapError(f"{name!r} holds NaN, infinity or values past float16's 65504")
    return array


def _has_channels_first(map_shape: tuple[int, ...]) -> bool:
    """A map is square, or else has more channels than rows or columns."""
    first, middle, last = map_shape
    return first != middle == last or first > max(middle, last)


def _of_five_axes(array: NDArray[Any], name: str) -> NDArray[Any]:
    if array.shape[2:] == (1, 1, 1):  # as a video network's pooling leaves them
        return array.reshape(array.shape[:2])
    # In a video network's own output the channels come before the times, and outnumber them.
    channels = array.shape[2 if _has_channels_first(array.shape[2:]) else 4]
    if len(array) == 1 and array.shape[1] <= channels:
        return np.asarray(array[0])
    raise VidcapError(
        f"{name!r} has the shape {array.shape}, and any of its five axes could be time. "
        "Save it as (times, width, rows, columns)"
    )
