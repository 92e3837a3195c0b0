"""Moving entries between a store and the work cache, by links where it can be done."""

from collections.abc import Mapping
from pathlib import Path

from vidcap.store.cache import WorkCache, link_or_copy
from vidcap.store.entry import EntryDigest
from vidcap.store.index import Entry, Index, file_name, write_index
from vidcap.store.reader import FeatureStore
from vidcap.store.recipe import Recipe
from vidcap.support.files import replacing


def write_store(
    folder: Path,
    recipe: Recipe,
    cache: WorkCache,
    videos: Mapping[str, str],
    digests: Mapping[str, EntryDigest],
    skipped: Mapping[str, str],
    kept: Mapping[str, Entry],
) -> None:
    """Link in the `videos` (id -> content hash) that have `digests`, beside the entries `kept`."""
    entries = dict(kept)
    folder.mkdir(parents=True, exist_ok=True)
    for id, video in videos.items():
        if entry_digest := digests.get(video):
            entry = Entry(
                file=file_name(id),
                video=video,
                shape=entry_digest.shape,
                checksum=entry_digest.checksum,
            )
            with replacing(folder / entry.file) as temporary:
                link_or_copy(cache.path(recipe, video), temporary)
            entries[id] = entry
    write_index(folder, Index(recipe=recipe, entries=entries, skipped=dict(skipped)))


def adopt(store: FeatureStore, cache: WorkCache, may_copy: bool = True) -> None:
    """Put a store's entries into the cache, which checks them when they are next wanted."""
    for id, entry in store.index.entries.items():
        if entry.video and not (path := cache.path(store.recipe, entry.video)).exists():
            source = store.path(id)
            if source.exists() and (may_copy or cache.can_link(source)):
                cache.put(path, source)
