"""Features from and for other programs: importing and exporting."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from vidcap.reading.clips import Clip
from vidcap.reading.matching import match_names
from vidcap.reading.names import clean_id
from vidcap.store.array_layouts import is_batched, time_first, without_padding
from vidcap.store.damage import damaged_ids, sound_entries
from vidcap.store.entry import encode_untimed_entry, read_digest
from vidcap.store.index import INDEX, Entry, read_index
from vidcap.store.reader import FeatureStore
from vidcap.store.recipe import IMPORTED, Recipe
from vidcap.store.sources import Array, opened
from vidcap.store.writer import Item, finish_store, only_writer, write_entries
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import replacing
from vidcap.support.memo import Memo
from vidcap.support.progress import note, tracked


def export_store(store: FeatureStore, target: Path) -> None:
    """Write one HDF5 file with a data set for each id. A `/` in an id makes a group."""
    with replacing(target) as temporary, h5py.File(temporary, "w", locking=False) as file:
        file.attrs["recipe"] = store.recipe.model_dump_json()
        for id in tracked("exporting", store):
            try:
                file.create_dataset(id, data=store[id], track_times=False)
            except (ValueError, TypeError) as error:
                raise VidcapError(f"the id {id!r} cannot name an HDF5 data set: {error}") from None


def import_store(
    folder: Path,
    sources: Sequence[Path],
    id_lists: Sequence[Path] = (),
    key: str | None = None,
    clips: Sequence[Clip] | None = None,
    batched: bool | None = None,
    padded: bool = True,
    memo: Memo[str] | None = None,
    may_update: bool = True,
) -> None:
    """Make a store of others' features, or bring one up to date.

    With `clips`, take only theirs, under their ids. `memo` holds the checksum of what each array
    gave, so that only those that have changed are read.
    """
    with opened(sources, id_lists, key) as arrays, only_writer(folder):
        if not may_update and (folder / INDEX).exists():
            raise VidcapError(f"{folder} exists: another command has just made it")
        recipe, stored = Recipe(backbone=IMPORTED), _stored(folder)
        names = _by_id(arrays) if clips is None else _of_clips(clips, arrays, sources[0])
        is_ours = (sources[0] / INDEX).is_file()
        if is_ours and len(sources) == 1:
            recipe = read_index(sources[0]).recipe
        if is_ours or _is_exported(sources[0]):  # in these, zeros are features, as a still's flow
            batched, padded = bool(batched), False
        is_batch = cache(lambda: is_batched(_shapes([arrays[name] for name in names.values()])))
        name_by_row_shape: dict[tuple[int, ...], str] = {}

        def read(id: str, origin: str) -> Item:
            name = names[id]
            array = np.asarray(arrays[name].load())
            is_unclear = batched is None and array.ndim == 3 and len(array) == 1
            features = time_first(array, name, is_batch() if is_unclear else bool(batched))
            item = _item(id, without_padding(features, name) if padded else features, stored)
            if memo and not is_unclear:  # other arrays, which may change, decide what it means
                memo.remember(id, item.entry.checksum, origin)
            return item

        def item_of(id: str) -> Item:
            origin = ascii([names[id], arrays[names[id]].origin, key, batched, padded])
            checksum = memo[id] if memo and memo.knows(id, origin) else None
            is_known = id in stored and stored[id].checksum == checksum
            item = Item(stored[id]) if is_known else read(id, origin)
            name_by_row_shape.setdefault(item.entry.shape[1:], names[id])
            if len(name_by_row_shape) > 1:
                (first_shape, first), (shape, name) = name_by_row_shape.items()
                raise VidcapError(
                    f"{name!r} has rows of shape {shape}, but {first!r} has {first_shape}. "
                    "Time must come first"
                )
            return item

        entries = write_entries(folder, names, item_of, "importing")
        if padded and not any(entry.shape[0] for entry in entries.values()):
            raise VidcapError(f"{sources[0]} holds only zeros: extract those features again")
        finish_store(folder, recipe, entries, {})
    changed = sum(id not in stored or stored[id].checksum != entries[id].checksum for id in entries)
    note(f"{folder}: {changed} imported, {len(entries) - changed} kept")


def _stored(folder: Path) -> dict[str, Entry]:
    if not (folder / INDEX).exists():
        return {}
    store = FeatureStore(folder)
    sound = sound_entries(store, damaged_ids(store))
    return {id: entry for id, entry in sound.items() if not entry.video}


def _item(id: str, features: NDArray[Any], stored: Mapping[str, Entry]) -> Item:
    content = encode_untimed_entry(features.astype(np.float16), IMPORTED)
    entry_digest = read_digest(content)
    assert entry_digest is not None
    if id in stored and stored[id].checksum == entry_digest.checksum:
        return Item(stored[id])
    return Item.new(id, content, entry_digest, video=None)


def _of_clips(clips: Sequence[Clip], names: Collection[str], source: Path) -> dict[str, str]:
    if by_id := match_names(clips, list(names)):
        return by_id
    raise VidcapError(
        f"no id in {source} ({some(names, 3)}) is one of the data set's "
        f"({some((clip.id for clip in clips), 3)}). One matrix needs a list of `ids`"
    )


def _shapes(arrays: Collection[Array]) -> set[tuple[int, ...]]:
    return {np.shape(array.load()) for array in tracked("reading shapes", arrays)}


def _is_exported(source: Path) -> bool:
    if not (source.is_file() and h5py.is_hdf5(source)):
        return False
    with h5py.File(source, "r", locking=False) as file:
        return "recipe" in file.attrs


def _by_id(names: Iterable[str]) -> dict[str, str]:
    by_id: dict[str, str] = {}
    for name in names:
        if (other := by_id.setdefault(clean_id(name), name)) != name:
            raise VidcapError(f"{other!r} and {name!r} are both clip {clean_id(name)!r}: keep one")
    return by_id
