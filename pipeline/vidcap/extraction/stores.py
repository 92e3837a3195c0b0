"""Making a store: what the cache lacks is extracted, and then everything is linked in."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vidcap.backbones.resolve import Extractable
from vidcap.errors import VidcapError, some
from vidcap.extraction.extractor import Video
from vidcap.extraction.local import extract_locally
from vidcap.files import FileMemo, digest
from vidcap.progress import note, progress
from vidcap.store.cache import WorkCache, scratch
from vidcap.store.index import INDEX, Entry
from vidcap.store.reader import FeatureStore
from vidcap.store.recipe import Recipe
from vidcap.store.writer import adopt, write_store


@dataclass(frozen=True)
class Videos:
    hashes: Mapping[str, str]  # id -> SHA-256 of the content
    paths: Mapping[str, Path]  # of those that are on this machine


def hash_videos(paths: Mapping[str, Path]) -> Videos:
    hashes = {}
    with FileMemo(scratch() / "videos.json") as memo, progress("hashing", len(paths)) as advance:
        for id, path in paths.items():
            try:
                hashes[id] = memo.get(path)
            except OSError:  # it is listed with its cause when it fails to decode
                hashes[id] = digest(["unreadable", id])
            advance(1)
    return Videos(hashes, paths)


def extract_store(
    folder: Path,
    feature: Extractable,
    videos: Videos,
    *,
    skip_errors: bool = False,
    companions: Sequence[Extractable] = (),
) -> None:
    """Write or grow the store in `folder`.

    `companions` share the feature's network. They go into the cache on the same pass, so that
    their own stores cost nothing later.
    """
    recipe, cache = feature.recipe, WorkCache()
    with cache.in_use():
        kept = _existing_entries(folder, recipe, cache)
        found = {video: cache.find(recipe, video) for video in set(videos.hashes.values())}
        lacking = {id: video for id, video in videos.hashes.items() if not found[video]}
        errors = _extract([feature, *companions], lacking, videos.paths, cache)
        for video in set(lacking.values()) - errors.keys():
            found[video] = cache.find(recipe, video)
            if not found[video]:
                errors[video] = "its features were written damaged: check the disk"
        skipped = {id: errors[video] for id, video in lacking.items() if video in errors}
        seals = {video: seal for video, seal in found.items() if seal}
        kept = {id: entry for id, entry in kept.items() if id not in videos.hashes}
        write_store(folder, recipe, cache, videos.hashes, seals, skipped, kept)
    cached = len(videos.hashes) - len(lacking)
    made = len(set(lacking.values()) - errors.keys())
    note(f"{recipe}: {made} extracted, {cached} cached, {len(skipped)} failed")
    causes = "".join(f"\n  {videos.paths.get(id, id)}: {cause}" for id, cause in skipped.items())
    if skipped and not (skip_errors and seals):
        raise VidcapError(
            f"{len(skipped)} of {len(videos.hashes)} videos cannot be used:{causes}\n"
            "The rest are done and kept. Replace these, or go on without them: on_error: skip"
        )
    if skipped:
        note(f"skipped:{causes}")


def _existing_entries(folder: Path, recipe: Recipe, cache: WorkCache) -> Mapping[str, Entry]:
    if not (folder / INDEX).exists():
        return {}
    store = FeatureStore(folder)
    if store.recipe != recipe:
        raise VidcapError(
            f"{folder} holds features of another recipe ({store.recipe}): name a new folder"
        )
    adopt(store, cache)
    return store.index.entries


def _extract(
    features: Sequence[Extractable],
    lacking: Mapping[str, str],
    paths: Mapping[str, Path],
    cache: WorkCache,
) -> dict[str, str]:
    """Extract each distinct video, and return the causes of failure by content hash."""
    known = (cache.failure_file(video) for id, video in lacking.items() if id not in paths)
    errors = {file.stem: file.read_text("utf-8") for file in known if file.exists()}
    lacking = {id: video for id, video in lacking.items() if video not in errors}
    if not lacking:
        return errors
    if absent := [id for id in lacking if id not in paths]:
        raise VidcapError(
            f"{len(absent)} videos ({some(absent)}) are not on this machine, and the cache has no "
            f"{features[0].recipe} features for them. Add the videos, or `dvc pull` this store"
        )
    now = hash_videos({id: paths[id] for id in lacking}).hashes
    if changed := [id for id in lacking if now[id] != lacking[id]]:
        raise VidcapError(f"{some(changed)} changed after the videos were listed: run dvc repro")
    cache.require_writable(features[0].recipe)
    videos = list({v: Video(v, paths[id].absolute()) for id, v in lacking.items()}.values())
    extract = extract_locally
    if os.environ.get("RAY_ADDRESS"):
        from vidcap.extraction.cluster import extract_on_ray as extract
    with progress(str(features[0].recipe), len(videos)) as advance:

        def report(video: str, error: str | None) -> None:
            if error:
                errors[video] = error
            advance(1)

        extract(features, videos, cache, report)
    return errors
