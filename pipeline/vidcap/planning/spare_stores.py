"""Letting `extract` bring a store up to date, though DVC deletes an output before its stage runs.

DVC's own `persist` would first copy every file, and then hash the copies. Hard links take no room,
and DVC knows the files again when they come back.
"""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from vidcap.store.index import INDEX, read_index
from vidcap.store.reader import FeatureStore
from vidcap.store.recipe import Recipe
from vidcap.support.errors import VidcapError

# Not in the original workspace's folder, so that each queued experiment has its own.
_SPARES = Path(".vidcap/spare_stores")


def keep_spare(store: FeatureStore) -> bool:
    """False where links cannot be made. The store is then made anew when its stage runs."""
    spare = _SPARES / store.folder.name
    with suppress(OSError):
        if (spare / INDEX).samefile(store.folder / INDEX):
            return True
    shutil.rmtree(spare, ignore_errors=True)
    files = {entry.stored_in for entry in store.index.entries.values()}
    with suppress(OSError):
        spare.mkdir(parents=True)
        for name in (*files, INDEX):  # the index is last, since it marks the spare as finished
            with suppress(FileNotFoundError):  # `extract` mends that
                os.link(store.folder / name, spare / name, follow_symlinks=False)
    return (spare / INDEX).exists()


def restore_spare(folder: Path, recipe: Recipe | None = None) -> None:
    """Put back the store that DVC deleted, unless it is not of the `recipe` that is asked for."""
    spare = _SPARES / folder.name
    with suppress(OSError, VidcapError):
        key = read_index(spare).recipe.key
        if recipe is None or recipe.key == key:
            spare.rename(folder)
    shutil.rmtree(spare, ignore_errors=True)


def remove_spares(but: Collection[str]) -> None:
    for spare in _SPARES.glob("*"):
        if spare.name not in but:
            shutil.rmtree(spare, ignore_errors=True)
