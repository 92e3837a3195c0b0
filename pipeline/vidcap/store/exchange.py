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
from vidcap.support.progress import note, progress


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
        if batched is None:
            batched = not is_ours and _is_batched({np.shape(loaders[n]()) for n in names.values()})
        first: tuple[str, tuple[int, ...]] | None = None
        with progress("importing", len(names)) as advance:
            for id, name in names.items():
                features = _time_first(np.asarray(loaders[name]()), name, batched)
                first = first or (name, features.shape[1:])
                if features.shape[1:] != first[1]:
                    raise VidcapError(
                        f"{name!r} has rows of shape {features.shape[1:]}, but {first[0]!r} has "
                        f"{first[1]}. Time must come first"
                    )
                path = folder / file_name(id)
                with replacing(path) as temporary:
                    times = np.full(len(features), np.nan)
                    temporary.write_bytes(encode_entry(features, times, IMPORTED))
                entry_digest = read_digest(path)
                assert entry_digest is not None
                entries[id] = Entry(
                    file=path.name,
                    video=None,
                    shape=entry_digest.shape,
                    checksum=entry_digest.checksum,
                )
                advance(1)
    write_index(folder, Index(recipe=recipe, entries=entries))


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
        note(
            f"warning: every array has the shape {shape}, which is read as {shape[1]} times. If "
            "they are the regions of one time, set batched: false. batched: true ends this warning"
        )
    return True


def _time_first(array: NDArray[Any], name: str, batched: bool) -> NDArray[np.float16]:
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
    return array.astype(np.float16)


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
