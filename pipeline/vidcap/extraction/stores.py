"""Making a store: what the cache lacks is extracted, and then everything is linked in."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from vidcap.backbones.resolve import Extractable, with_revisions
from vidcap.datasets.dataset import footage_key
from vidcap.datasets.times import without_span
from vidcap.extraction.extractor import Video
from vidcap.extraction.local import extract_locally
from vidcap.media.finding import frame_files, video_digest
from vidcap.media.jobs import Features, Span
from vidcap.store.cache import WorkCache
from vidcap.store.entry import read_entry
from vidcap.store.index import INDEX, Entry
from vidcap.store.reader import FeatureStore
from vidcap.store.recipe import Recipe
from vidcap.store.rows import add_spans
from vidcap.store.writer import adopt, write_store
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import FileMemo, digest
from vidcap.support.paths import scratch
from vidcap.support.progress import note, progress

_NEW_WITH_A_FIX = {"revision", "decoder_revision", "runner_revision", "config"}


@dataclass(frozen=True)
class Videos:
    hashes: Mapping[str, str]  # id -> `footage_key`
    paths: Mapping[str, Path]  # of those that are on this machine
    spans: Mapping[str, Span] = field(default_factory=dict)  # of those that are part of a file
    file_hashes: Mapping[str, str] = field(default_factory=dict)  # of those files, by their ids

    def whole(self) -> "Videos":
        """With each span's file in its place."""
        file_ids = {id: without_span(id) if id in self.spans else id for id in self.hashes}
        hashes = {**self.hashes, **self.file_hashes}
        return Videos(
            {video: hashes[video] for video in file_ids.values()},
            {video: self.paths[id] for id, video in file_ids.items() if id in self.paths},
        )

    def spans_by_file(self) -> dict[str, dict[str, Span]]:
        by_file: dict[str, dict[str, Span]] = {}
        for id in self.hashes:
            if id in self.spans:
                by_file.setdefault(without_span(id), {})[id] = self.spans[id]
        return by_file


def hash_videos(paths: Mapping[str, Path], spans: Mapping[str, Span] | None = None) -> Videos:
    hashes, file_hashes, spans = {}, {}, spans or {}
    by_path: dict[Path, str] = {}  # a file may have hundreds of spans
    with FileMemo(scratch() / "videos.json") as memo, progress("hashing", len(paths)) as advance:
        for id, path in paths.items():
            if path not in by_path:
                try:
                    by_path[path] = memo.get(path, video_digest, frame_files(path))
                except OSError:  # it is listed with its cause when it fails to decode
                    by_path[path] = digest(["unreadable", without_span(id)])
            hashes[id] = footage_key(by_path[path], spans.get(id))
            if id in spans:
                file_hashes[without_span(id)] = by_path[path]
            advance(1)
    return Videos(hashes, paths, spans, file_hashes)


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
    clips, videos = videos, videos.whole() if recipe.fps else videos
    with cache.in_use():
        kept = _existing_entries(folder, recipe, cache, videos)
        cached_digests = {video: cache.find(recipe, video) for video in set(videos.hashes.values())}
        lacking = {id: video for id, video in videos.hashes.items() if not cached_digests[video]}
        errors = _extract([feature, *companions], lacking, videos, cache)
        for video in set(lacking.values()) - errors.keys():
            cached_digests[video] = cache.find(recipe, video)
            if not cached_digests[video]:
                errors[video] = "its features were written damaged: check the disk"
        skipped = {id: errors[video] for id, video in lacking.items() if video in errors}
        digests = {
            video: entry_digest for video, entry_digest in cached_digests.items() if entry_digest
        }
        kept = {id: entry for id, entry in kept.items() if id not in videos.hashes}
        write_store(folder, recipe, cache, videos.hashes, digests, skipped, kept)
    if recipe.fps:
        every_cause = add_spans(FeatureStore(folder), clips.spans_by_file())
        skipped = {id: cause for id, cause in every_cause.items() if id in clips.hashes}
    cached = len(videos.hashes) - len(lacking)
    made = len(set(lacking.values()) - errors.keys())
    note(f"{recipe}: {made} extracted, {cached} cached, {len(skipped)} failed")
    lines = (f"\n  {clips.paths.get(id, id)}: {cause}" for id, cause in skipped.items())
    causes = "".join(dict.fromkeys(lines))  # a broken file is named once for all its spans
    if skipped and not (skip_errors and digests):
        raise VidcapError(
            f"{len(skipped)} of {len(clips.hashes)} videos cannot be used:{causes}\n"
            "The rest are done and kept. Replace these, or go on without them: on_error: skip"
        )
    if skipped:
        note(f"skipped:{causes}")


def whole_video_features(feature: Extractable, path: Path) -> Features:
    """Through the work cache, so that a long video is extracted once."""
    feature = replace(feature, recipe=with_revisions(feature.recipe))  # it may be an old model's
    cache, videos = WorkCache(), hash_videos({"": path})
    with cache.in_use():
        if not cache.find(feature.recipe, videos.hashes[""]):
            for cause in _extract([feature], videos.hashes, videos, cache).values():
                raise VidcapError(f"{path}: {cause}")
        return read_entry(cache.path(feature.recipe, videos.hashes[""]))


def _existing_entries(
    folder: Path, recipe: Recipe, cache: WorkCache, videos: Videos
) -> Mapping[str, Entry]:
    """Those that can stay. A store that a fix has outdated is made again, if it can be whole."""
    if not (folder / INDEX).exists():
        return {}
    store = FeatureStore(folder)
    if store.recipe.key == recipe.key:
        adopt(store, cache)
        return store.index.entries
    revisions = recipe.model_dump(include=_NEW_WITH_A_FIX)
    if store.recipe.model_copy(update=revisions).key != recipe.key:
        raise VidcapError(
            f"{folder} holds features of another recipe ({store.recipe}): name a new folder"
        )
    if others := [id for id in store if id not in videos.paths]:
        raise VidcapError(
            f"{folder} was made with another revision of vidcap's features, so it cannot grow. "
            f"Give its other videos too ({some(others)}), or name a new folder"
        )
    adopt(store, cache)  # under their own key, so that a video that now fails loses nothing
    return {}


def _extract(
    features: Sequence[Extractable],
    lacking: Mapping[str, str],
    videos: Videos,
    cache: WorkCache,
) -> dict[str, str]:
    """Extract each distinct video, and return the causes of failure by its key."""
    paths = videos.paths
    known = (cache.failure_file(video) for id, video in lacking.items() if id not in paths)
    errors = {file.stem: file.read_text("utf-8") for file in known if file.exists()}
    lacking = {id: video for id, video in lacking.items() if video not in errors}
    if not lacking:
        return errors
    if absent := [id for id in lacking if id not in paths]:
        raise VidcapError(
            f"the videos of {some(absent)} are not on this machine, and the cache has no "
            f"{features[0].recipe} features for them. Add the videos, or `dvc pull` this store, "
            "or take those clips out of the annotations"
        )
    now = hash_videos({id: paths[id] for id in lacking}, videos.spans).hashes
    if changed := [id for id in lacking if now[id] != lacking[id]]:
        raise VidcapError(f"{some(changed)} changed after the videos were listed: run dvc repro")
    cache.require_writable(features[0].recipe)
    distinct = {key: id for id, key in lacking.items()}
    extract = extract_locally
    if os.environ.get("RAY_ADDRESS"):
        from vidcap.extraction.cluster import extract_on_ray as extract
    with progress(str(features[0].recipe), len(distinct)) as advance:

        def report(video: str, error: str | None) -> None:
            if error:
                errors[video] = error
            advance(1)

        extract(features, by_file(distinct.values(), videos), cache, report)
    return errors


def by_file(ids: Iterable[str], videos: Videos) -> list[Video]:
    """A file's spans go together, so that one pass over it gives them all."""
    groups: dict[tuple[Path, bool], list[str]] = {}
    for id in ids:
        groups.setdefault((videos.paths[id].absolute(), id in videos.spans), []).append(id)
    files = []
    for (path, _), clips in groups.items():
        keys = tuple(videos.hashes[id] for id in clips)
        files.append(Video(keys[0], path, tuple(map(videos.spans.get, clips)), keys))
    return files
