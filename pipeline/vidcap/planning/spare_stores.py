"""Letting `extract` bring a store up to date, though DVC deletes an output before its stage runs.

DVC's own `persist` would first copy every file, and then hash the copies. Hard links take no room,
and DVC knows the files again when they come back.
"""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path

from vidcap.planning.layout import stores_on_disk
from vidcap.store.cache import WorkCache
from vidcap.store.index import INDEX, SHARD_SUFFIX
from vidcap.store.reader import FeatureStore
from vidcap.store.recipe import Recipe
from vidcap.support.errors import VidcapError

# Not in the original workspace's folder, so that each queued experiment has its own.
_SPARES = Path(".vidcap/spare_stores")


def keep_spare(store: FeatureStore) -> bool:
    """False where links cannot be made. The store is then made anew when its stage runs."""
    spare = _SPARES / store.folder.name
    # An entry with a file of its own is in the work cache too, so the spare need not be exact.
    files = [store.folder / INDEX, *store.folder.glob(f"*{SHARD_SUFFIX}")]
    with suppress(OSError):
        if all(file.samefile(spare / file.name) for file in files):
            return True
    return _link(store, spare)


def restore_imported(folder: Path) -> None:
    for spare in stores_on_disk(_SPARES, folder.name):
        if any(entry.video for entry in islice(spare.index.entries.values(), 1)):
            _save_features(spare)  # that name stood for an extracted feature
        if not folder.exists():
            _link(spare, folder)


def restore_extracted(folder: Path, recipe: Recipe) -> None:
    """From any store of that recipe, since a feature may have been renamed or copied."""
    matching = []
    for spare in stores_on_disk(_SPARES):
        if spare.recipe.key == recipe.key:
            matching.append(spare)
        elif spare.folder.name == folder.name:
            _save_features(spare)
    if matching and not folder.exists():
        _link(max(matching, key=lambda s: (len(s), s.folder.name == folder.name)), folder)


def remove_spares(but: Collection[str]) -> None:
    for spare in _SPARES.glob("*"):
        if spare.name not in but:
            remove_spare(spare.name)


def remove_spare(name: str) -> None:
    shutil.rmtree(_SPARES / name, ignore_errors=True)


def _save_features(spare: FeatureStore) -> None:
    """They are about to be replaced, and those in shards may be nowhere else."""
    with suppress(VidcapError):  # a read-only cache: extraction says so if it matters
        WorkCache().adopt(spare)


def _link(store: FeatureStore, target: Path) -> bool:
    shutil.rmtree(target, ignore_errors=True)
    files = {entry.stored_in for entry in store.index.entries.values()}
    try:
        target.mkdir(parents=True)
        for name in (*files, INDEX):  # the index is last, since it marks a store as finished
            with suppress(FileNotFoundError):  # `extract` mends that
                os.link(store.folder / name, target / name, follow_symlinks=False)
    except OSError:
        shutil.rmtree(target, ignore_errors=True)
        return False
    return True
