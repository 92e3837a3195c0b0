"""`vidcap store prune`: giving back the disk that a workspace no longer needs."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from vidcap.backbones.resolve import resolve
from vidcap.config.params import Params, read_yaml
from vidcap.config.sections import Feature
from vidcap.extraction.fixes import every_key
from vidcap.extraction.stores import hash_videos
from vidcap.planning import layout
from vidcap.planning.outputs import (
    OUTPUT_PARENTS,
    is_as_a_stage_left_it,
    lies_in,
    locked_stages,
    named_outputs,
)
from vidcap.planning.spare_stores import remove_spare
from vidcap.store.cache import WorkCache
from vidcap.store.index import INDEX, read_index
from vidcap.store.reader import FeatureStore
from vidcap.support.errors import VidcapError
from vidcap.support.files import read_json, replacing
from vidcap.support.paths import scratch, user_path
from vidcap.support.progress import note, tracked

_RECENT = 24 * 3600  # seconds within which a checkpoint may belong to a run that goes on
_KEYS_OF_FILES = ("init", "predictions", "also_test", "weights", "embeddings")
_WORDS_FOR_NO_FILE = ("pretrained", "random", "glove", "learned")


@dataclass(frozen=True)
class Removal:
    what: str
    size: int
    carry_out: Callable[[], None]


def removals(params: Params, cache: WorkCache, shared: bool) -> Iterator[Removal]:
    """The removals of what a stage made and can make again. What must stay is named.

    Entries that this workspace does not use leave a shared cache only if `shared` is true.
    """
    footage, stages = _footage_here(), locked_stages()
    folders = {path for parent in OUTPUT_PARENTS for path in parent.glob("*") if path.is_dir()}
    for folder in sorted(folders - set(named_outputs(params))):
        if reason := _reason_to_keep(folder, stages, footage):
            note(f"keeping {folder}: {reason}")
        else:
            yield _folder(folder, "no longer in params.yaml")
    for folder in sorted((scratch() / "training").glob("*")):
        if time.time() - folder.stat().st_mtime > _RECENT:
            yield _folder(folder, "checkpoints more than a day old")
    stores = [store for store in layout.stores_on_disk() if store.folder.name in params.features]
    for store in stores:
        if copies := _second_copies(store, cache):
            size = sum(cached.stat().st_size for cached in copies)
            what = f"{len(copies)} second copies of {store.folder} in the work cache"
            yield Removal(what, size, partial(_share, copies))
        if not cache.is_shared and (packed := _copies_of_packed_entries(store, cache)):
            what = f"{len(packed)} files in the work cache that the shards of {store.folder} hold"
            yield Removal(
                what, sum(path.stat().st_size for path in packed), partial(_unlink, packed)
            )
    if shared or not cache.is_shared:
        wanted = _wanted(params, stores, cache)
        for folder in sorted((cache.folder / "features").glob("*")):
            unwanted = {path for path in folder.rglob("*") if path.is_file()} - wanted
            last_copies = {p for p in unwanted if p.suffix == ".h5" and p.stem not in footage}
            if last_copies:
                note(f"keeping {len(last_copies)} files in {folder}: no clip here has that footage")
            if unused := sorted(unwanted - last_copies):
                size = sum(path.stat().st_size for path in unused)
                yield Removal(
                    f"{len(unused)} unused files in {folder}", size, partial(_unlink, unused)
                )


def _footage_here() -> set[str]:
    """The keys of the clips that can be extracted on this machine now."""
    if not layout.VIDEO_HASHES.exists():
        return set()
    videos = layout.read_videos()
    here = hash_videos(videos.paths, videos.spans, videos.frame_rates)
    return every_key([*here.hashes.values(), *here.file_hashes.values()])


def _reason_to_keep(folder: Path, stages: dict[str, Any], footage: set[str]) -> str | None:
    if any(lies_in(text, folder) for text in _texts(read_yaml(layout.PARAMS))):
        return "params.yaml names it"
    if not is_as_a_stage_left_it(folder, stages):
        return "no stage made it, or it has changed since"
    is_store = folder.parent == layout.FEATURES
    stage, section = ("extract", "features") if is_store else ("inputs", "experiments")
    locked_params = stages.get(f"{stage}@{folder.name}", {}).get("params", {})
    settings = locked_params.get(str(layout.PARAMS), {}).get(f"{section}.{folder.name}", {})
    for text in _texts([settings.get(key) for key in _KEYS_OF_FILES]):
        if text not in _WORDS_FOR_NO_FILE and not user_path(text).exists():
            return f"it was made from {text}, which is not here"
    if is_store:
        if "import" in settings:
            return "it was imported"
        videos = {entry.video for entry in read_index(folder).entries.values()}
        return None if videos <= footage else "some of its videos are not here"
    streams = [*_texts(settings.get("streams"))]
    has_stores = streams and all((layout.FEATURES / name / INDEX).exists() for name in streams)
    listed = set(read_json(layout.VIDEO_HASHES).values()) if footage else set()
    if has_stores or "predictions" in settings or (listed and listed <= footage):
        return None
    return "neither its features nor all the videos are here"


def _texts(value: object) -> Iterator[str]:
    """Every string among some settings. Any of them may be a path."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _folder(folder: Path, why: str) -> Removal:
    size = sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir())
    return Removal(f"{folder} ({why})", size, partial(_remove_folder, folder))


def _remove_folder(folder: Path) -> None:
    shutil.rmtree(folder)
    if folder.parent == layout.FEATURES:
        remove_spare(folder.name)


def _wanted(params: Params, stores: list[FeatureStore], cache: WorkCache) -> set[Path]:
    """What the stores hold, and what an interrupted extraction has finished."""
    recipes = [store.recipe for store in stores]
    videos = {
        entry.video for store in stores for entry in store.index.entries.values() if entry.video
    }
    if layout.VIDEO_HASHES.exists():
        listed = layout.read_videos()
        videos |= every_key([*listed.hashes.values(), *listed.file_hashes.values()])
    for feature in params.features.values():
        if isinstance(feature, Feature):
            with suppress(VidcapError):  # without its weights it cannot have begun
                recipes.append(resolve(feature).recipe)
    return {cache.path(recipe, video) for recipe in recipes for video in videos}


def _second_copies(store: FeatureStore, cache: WorkCache) -> dict[Path, Path]:
    """Cache entries that the store holds as separate files, each with that file."""
    copies = {}
    for id, entry in store.index.entries.items():
        if not (entry.video and entry.file):
            continue
        cached, in_store = cache.path(store.recipe, entry.video), store.path(id)
        if cached.exists() and in_store.exists() and not cached.samefile(in_store):
            is_replaceable = cache.can_link(in_store) or not cache.is_shared
            if is_replaceable and store.is_intact(id):
                copies[cached] = in_store
    return copies


def _copies_of_packed_entries(store: FeatureStore, cache: WorkCache) -> list[Path]:
    """The cache's copies of what shards hold. They come back if the store is to lose them."""
    cached, entries = cache.videos(store.recipe), store.index.entries.items()
    videos = {id: str(e.video) for id, e in entries if e.shard and not e.rows and e.video in cached}
    sound = {*videos.values()} - {videos[id] for id in store.damaged(tracked("verifying", videos))}
    return [cache.path(store.recipe, video) for video in sorted(sound)]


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
