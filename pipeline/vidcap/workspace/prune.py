"""`vidcap store prune`: giving back the disk that a workspace no longer needs."""

import os
import shutil
import time
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from vidcap.backbones.resolve import resolve
from vidcap.config.params import Params
from vidcap.config.sections import Feature
from vidcap.planning import layout
from vidcap.planning.safeguard import stores_on_disk
from vidcap.store.cache import WorkCache
from vidcap.store.reader import FeatureStore
from vidcap.support.errors import VidcapError
from vidcap.support.files import read_json, replacing
from vidcap.support.paths import scratch

_RECENT = 24 * 3600  # seconds within which a checkpoint may belong to a run that goes on


@dataclass(frozen=True)
class Removal:
    what: str
    size: int
    carry_out: Callable[[], None]


def removals(params: Params, cache: WorkCache, shared: bool) -> Iterator[Removal]:
    """Entries that this workspace does not use leave a shared cache only if `shared` is true."""
    # What each stage writes first. A folder without it is the user's own.
    outputs: dict[Path, tuple[Container[str], str]] = {
        layout.FEATURES: (params.features, "index.json"),
        layout.INPUTS: (params.experiments, "fit.json"),
        layout.TRAINED: (params.experiments, "model.json"),
        layout.MODELS: (params.experiments, "model.json"),
        layout.PREDICTIONS: (params.experiments, "predictions.json"),
        layout.RESULTS: (params.experiments, "result.json"),
    }
    for parent, (named, sign) in outputs.items():
        for folder in sorted(path.parent for path in parent.glob(f"*/{sign}")):
            if folder.name not in named:
                yield _folder(folder, "no longer in params.yaml")
    for folder in sorted((scratch() / "training").glob("*")):
        if time.time() - folder.stat().st_mtime > _RECENT:
            yield _folder(folder, "checkpoints more than a day old")
    stores = [store for store in stores_on_disk() if store.folder.name in params.features]
    for store in stores:
        if copies := _second_copies(store, cache):
            size = sum(cached.stat().st_size for cached in copies)
            what = f"{len(copies)} second copies of {store.folder} in the work cache"
            yield Removal(what, size, partial(_share, copies))
    if shared or not cache.is_shared:
        wanted = _wanted(params, stores, cache)
        for folder in sorted((cache.folder / "features").glob("*")):
            if unused := [
                path for path in folder.rglob("*") if path.is_file() and path not in wanted
            ]:
                size = sum(path.stat().st_size for path in unused)
                yield Removal(
                    f"{len(unused)} unused files in {folder}", size, partial(_unlink, unused)
                )


def _folder(folder: Path, why: str) -> Removal:
    size = sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir())
    return Removal(f"{folder} ({why})", size, partial(shutil.rmtree, folder))


def _wanted(params: Params, stores: list[FeatureStore], cache: WorkCache) -> set[Path]:
    """What the stores hold, and what an interrupted extraction has finished."""
    recipes = [store.recipe for store in stores]
    videos = {
        entry.video for store in stores for entry in store.index.entries.values() if entry.video
    }
    if layout.VIDEO_HASHES.exists():
        videos.update(read_json(layout.VIDEO_HASHES).values())
    for feature in params.features.values():
        if isinstance(feature, Feature):
            with suppress(VidcapError):  # without its weights it cannot have begun
                recipes.append(resolve(feature).recipe)
    return {cache.path(recipe, video) for recipe in recipes for video in videos}


def _second_copies(store: FeatureStore, cache: WorkCache) -> dict[Path, Path]:
    """Cache entries that the store holds as separate files, each with that file."""
    copies = {}
    for id, entry in store.index.entries.items():
        cached, in_store = cache.path(store.recipe, entry.video or ""), store.path(id)
        if entry.video and cached.exists() and in_store.exists() and not cached.samefile(in_store):
            is_replaceable = cache.can_link(in_store) or not cache.is_shared
            if is_replaceable and store.is_intact(id):
                copies[cached] = in_store
    return copies


def _share(copies: dict[Path, Path]) -> None:
    """Make each cache entry a link to the store's file, so that it stays cached at no cost."""
    for cached, in_store in copies.items():
        try:
            with replacing(cached) as temporary:
                os.link(in_store.resolve(), temporary)
        except OSError:  # `prepare` copies it back before the store is next remade
            cached.unlink()


def _unlink(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
