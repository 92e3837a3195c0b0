"""Making a store: what it and the cache lack is extracted, and then taken from the cache."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from vidcap.backbones.resolve import Extractable, with_revisions
from vidcap.datasets.dataset import footage_key
from vidcap.extraction.extractor import Extractor, Video
from vidcap.extraction.fixes import footage_of, key_after, last_fixes, newest_keys
from vidcap.extraction.local import extract_locally, fill_cache
from vidcap.media.finding import NO_FRAME_RATE, NOMINAL_RATE, frame_files, video_digest
from vidcap.media.jobs import BadVideo, Features, Span
from vidcap.reading.names import without_span
from vidcap.store.cache import WorkCache
from vidcap.store.damage import damaged_ids, sound_entries
from vidcap.store.entry import EntryDigest, read_entry
from vidcap.store.index import DAMAGED, INDEX, Entry
from vidcap.store.reader import FeatureStore
from vidcap.store.recipe import Recipe
from vidcap.store.rows import part_of, span_entries
from vidcap.store.writer import Item, finish_store, only_writer, write_entries
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import digest
from vidcap.support.memo import Memo
from vidcap.support.progress import note, progress, tracked

_NEW_WITH_A_FIX = {"config", *(name for name in Recipe.model_fields if name.endswith("revision"))}
_WRITTEN_DAMAGED = "its features were written damaged: check the disk"


@dataclass(frozen=True)
class Videos:
    hashes: Mapping[str, str]  # id -> `footage_key`
    paths: Mapping[str, Path]  # of those that are on this machine
    spans: Mapping[str, Span] = field(default_factory=dict)  # of those that are part of a file
    file_hashes: Mapping[str, str] = field(default_factory=dict)  # of those files, by their ids
    frame_rates: Mapping[Path, float | None] = field(default_factory=dict)  # as stated, for folders

    def whole(self) -> "Videos":
        """The same videos, with each span's file in its place."""
        file_ids = {id: without_span(id) if id in self.spans else id for id in self.hashes}
        hashes = {**self.hashes, **self.file_hashes}
        return Videos(
            {video: hashes[video] for video in file_ids.values()},
            {video: self.paths[id] for id, video in file_ids.items() if id in self.paths},
            frame_rates=self.frame_rates,
        )

    def require_frame_rates(self, by_time: bool) -> None:
        """Refuse folders with no rate that have spans or, if sampled `by_time`, any such."""
        timed = {path for id, path in self.paths.items() if by_time or id in self.spans}
        if folders := [path for path in timed if not self.frame_rates.get(path) and path.is_dir()]:
            raise VidcapError(f"{min(folders)}: {NO_FRAME_RATE}")

    def spans_by_file(self) -> dict[str, dict[str, Span]]:
        by_file: dict[str, dict[str, Span]] = {}
        for id in self.hashes:
            if id in self.spans:
                by_file.setdefault(without_span(id), {})[id] = self.spans[id]
        return by_file


def hash_videos(
    paths: Mapping[str, Path],
    spans: Mapping[str, Span] | None = None,
    frame_rates: Mapping[Path, float | None] | None = None,
) -> Videos:
    """The clips with their keys. A folder's rate decides its times, so it is part of its key."""
    hashes, file_hashes, spans, frame_rates = {}, {}, spans or {}, frame_rates or {}
    by_path: dict[Path, str] = {}  # a file may have hundreds of spans
    with Memo[str]("videos") as memo, progress("hashing", len(paths)) as advance:
        for id, path in paths.items():
            if path not in by_path:
                try:
                    by_path[path] = memo.of_file(path, video_digest, frame_files(path))
                except OSError:  # it is listed with its cause when it fails to decode
                    by_path[path] = digest(["unreadable", without_span(id)])
                if (rate := frame_rates.get(path)) and rate != NOMINAL_RATE and path.is_dir():
                    by_path[path] = digest([by_path[path], float(rate)])
            hashes[id] = footage_key(by_path[path], spans.get(id))
            if id in spans:
                file_hashes[without_span(id)] = by_path[path]
            advance(1)
    return Videos(hashes, paths, spans, file_hashes, frame_rates)


def extract_store(
    folder: Path,
    feature: Extractable,
    videos: Videos,
    *,
    skip_errors: bool = False,
    companions: Sequence[Extractable] = (),
    keeps_others: bool = True,
) -> None:
    """Write the store in `folder`, or bring it up to date.

    `companions` share the feature's network. They go into the cache on the same pass, so that
    their own stores cost nothing later. `keeps_others` is for clips that `videos` does not list.
    """
    recipe, cache = feature.recipe, WorkCache()
    videos.require_frame_rates(by_time=bool(recipe.fps))
    clips, videos = videos, videos.whole() if recipe.fps else videos
    with cache.in_use(), only_writer(folder):
        store = FeatureStore(folder) if (folder / INDEX).exists() else None
        videos = _with_fixes(videos, recipe, cache, store)
        listed, sound = _existing_entries(store, recipe, cache, videos) if store else ({}, {})
        others = {id: listed[id] for id in listed.keys() - clips.hashes.keys() if keeps_others}
        wanted = {id: entry.video or "" for id, entry in others.items() if not entry.rows}
        renewed = newest_keys(given := set(videos.hashes.values()))  # for copies under other ids
        wanted = {id: renewed.get(footage_of(video), video) for id, video in wanted.items()}
        wanted |= videos.hashes
        stored = {id: entry.video or "" for id, entry in sound.items()}
        new = {id: video for id, video in wanted.items() if stored.get(id) != video}
        # A cache may hold features of a file that has since been refused on another machine.
        absent = new.keys() & store.index.skipped.keys() - videos.paths.keys() if store else ()
        refused = {new[id] for id in absent if cache.failure_file(new[id]).exists()}
        digests = _find(cache, recipe, set(new.values()) - refused)
        lacking = {id: video for id, video in new.items() if video not in digests}
        if lost := sorted(id for id, video in lacking.items() if video not in given):
            note(f"warning: {folder} had damaged features of {some(lost)}: give their videos again")
            lacking = {id: video for id, video in lacking.items() if video in given}
        listed_lacking = {id: video for id, video in lacking.items() if id in videos.hashes}
        errors = _extract([feature, *companions], listed_lacking, videos, cache)
        made = set(lacking.values()) - errors.keys()
        digests |= _find(cache, recipe, made)
        errors |= dict.fromkeys(made - digests.keys(), _WRITTEN_DAMAGED)
        causes = {id: errors[video] for id, video in lacking.items() if video in errors}
        causes |= dict.fromkeys(lost, DAMAGED)

        def item_of(id: str) -> Item:
            if video := new.get(id):
                return Item.new(id, cache.path(recipe, video), digests[video], video)
            return Item(sound[id])

        entries = write_entries(folder, wanted.keys() - causes.keys(), item_of, f"writing {folder}")
        has_any = not entries.keys().isdisjoint(videos.hashes)
        if recipe.fps:
            _add_spans(folder, recipe, entries, causes, clips, others)
        finish_store(folder, recipe, entries, causes)
    skipped = {id: cause for id, cause in causes.items() if id in clips.hashes}
    extracted, cached = len(made & digests.keys()), len(videos.hashes) - len(listed_lacking)
    note(f"{recipe}: {extracted} extracted, {cached} cached, {len(skipped)} failed")
    _name_failures(skipped, clips, may_go_on=skip_errors and has_any)


def _with_fixes(
    videos: Videos, recipe: Recipe, cache: WorkCache, store: FeatureStore | None = None
) -> Videos:
    """The videos under that recipe's keys. One that is not here has the newest key known."""
    here = videos.hashes.keys() & videos.paths.keys()
    checksums = {
        id: videos.file_hashes.get(without_span(id), videos.hashes[id])
        if id in videos.spans
        else videos.hashes[id]
        for id in here
    }
    paths = {checksums[id]: videos.paths[id] for id in sorted(here)}
    fixes = last_fixes(recipe, paths, lambda new: hash_videos(new, {}, videos.frame_rates).hashes)
    known: dict[str, str] = {}
    if len(here) < len(videos.hashes):
        stored = (entry.video or "" for entry in store.index.entries.values()) if store else ()
        known = newest_keys([*stored, *cache.videos(recipe)])
    keys = {
        id: key_after(fixes[checksums[id]], key) if id in here else known.get(footage_of(key), key)
        for id, key in videos.hashes.items()
    }
    return replace(videos, hashes=keys)


def _name_failures(skipped: Mapping[str, str], clips: Videos, may_go_on: bool) -> None:
    lines = (f"\n  {clips.paths.get(id, id)}: {cause}" for id, cause in skipped.items())
    named = "".join(dict.fromkeys(lines))  # a broken file is named once for all its spans
    if skipped and not may_go_on:
        raise VidcapError(
            f"{len(skipped)} of {len(clips.hashes)} videos cannot be used:{named}\n"
            "The rest are done and kept. Replace these, or go on without them: on_error: skip"
        )
    if skipped:
        note(f"skipped:{named}")


class WholeVideoExtractor:
    """An extractor that goes through the work cache, so that a long video is extracted once."""

    def __init__(self, feature: Extractable) -> None:
        # The recipe may be an old model's.
        recipe = with_revisions(feature.recipe, feature.recipe.rounds_by_token)
        self._feature = replace(feature, recipe=recipe)
        self._extractor = Extractor([self._feature])

    def features(self, path: Path) -> Features:
        recipe, cache = self._feature.recipe, WorkCache()
        key = _with_fixes(hash_videos({"": path}), recipe, cache).hashes[""]

        def report(_: str, error: str | None) -> None:
            if error:
                raise BadVideo(f"{path}: {error}")

        with cache.in_use():
            if not cache.find(recipe, key):
                cache.require_writable(recipe)
                videos = [Video(key, path.absolute())]
                fill_cache(self._extractor, [self._feature], videos, cache, report, workers=1)
            return read_entry(cache.path(recipe, key))


def _existing_entries(
    store: FeatureStore, recipe: Recipe, cache: WorkCache, videos: Videos
) -> tuple[Mapping[str, Entry], Mapping[str, Entry]]:
    """The entries that the store lists, and those of them whose files are sound.

    A store that a fix has outdated is made again, if it can be whole.
    """
    folder = store.folder
    if store.recipe.key == recipe.key:
        cache.adopt(store, damaged := damaged_ids(store), kept_videos=videos.hashes)
        return store.index.entries, sound_entries(store, damaged)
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
    cache.adopt(store)  # under their own key, so that a video that now fails loses nothing
    return {}, {}


def _find(cache: WorkCache, recipe: Recipe, videos: Collection[str]) -> dict[str, EntryDigest]:
    digests = {video: cache.find(recipe, video) for video in tracked("checking the cache", videos)}
    return {video: entry_digest for video, entry_digest in digests.items() if entry_digest}


def _add_spans(
    folder: Path,
    recipe: Recipe,
    entries: dict[str, Entry],
    causes: dict[str, str],
    clips: Videos,
    others: Mapping[str, Entry],
) -> None:
    """Give each span the rows of its whole video's entry, or the cause why it has none."""
    for id, span in others.items():
        whole = entries.get(without_span(id))
        if span.rows and whole and whole.checksum == span.checksum:
            entries[id] = part_of(whole, span.rows)
    spans = clips.spans_by_file()
    for video in spans.keys() & causes.keys():
        causes |= dict.fromkeys(spans.pop(video), causes[video])
    parts, overrunning = span_entries(folder, recipe, entries, spans)
    entries |= parts
    causes |= overrunning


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
    now = hash_videos({id: paths[id] for id in lacking}, videos.spans, videos.frame_rates).hashes
    if changed := [id for id in lacking if footage_of(now[id]) != footage_of(lacking[id])]:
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
    """The clips grouped by file, so that one pass over it gives all its spans."""
    groups: dict[tuple[Path, bool], list[str]] = {}
    for id in ids:
        groups.setdefault((videos.paths[id].absolute(), id in videos.spans), []).append(id)
    files = []
    for (path, _), clips in groups.items():
        keys = tuple(videos.hashes[id] for id in clips)
        spans = tuple(map(videos.spans.get, clips))
        rate = videos.frame_rates.get(videos.paths[clips[0]])
        files.append(Video(keys[0], path, spans, keys, rate))
    return files
