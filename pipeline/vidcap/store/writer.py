"""Writing a store, or bringing one up to date.

DVC spends time on every file, so a store of many clips packs its small entries into
shards. A hash of the id picks the shard, so a new clip rewrites just one, and the bytes do not
depend on how the store grew. A shard is named after what it holds, and the old one goes only once
the index names the new, so a kill leaves no shard missing.
"""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from vidcap.store.cache import link_or_copy
from vidcap.store.damage import trust_shards
from vidcap.store.entry import Content, EntryDigest
from vidcap.store.index import (
    SHARD_SUFFIX,
    Entry,
    Index,
    ShardRange,
    file_name,
    read_index,
    write_index,
)
from vidcap.store.recipe import Recipe
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest, replacing
from vidcap.support.locks import locked, require_lock
from vidcap.support.progress import progress

MOST_ENTRIES_WITHOUT_SHARDS = 10_000
MOST_BYTES_OF_A_SMALL_ENTRY = 10**6
_LOCK = ".vidcap.lock"
_ANY_SHARD = f"{'[0-9a-f]' * 2}-{'[0-9a-f]' * 16}{SHARD_SUFFIX}"


@dataclass(frozen=True)
class Item:
    """What a store is to hold for one clip."""

    entry: Entry
    new_content: Content | None = None  # None if it lies in the store, where `entry` says

    @classmethod
    def new(cls, id: str, content: Content, its_digest: EntryDigest, video: str | None) -> "Item":
        shape, checksum = its_digest.shape, its_digest.checksum
        return cls(Entry(file=file_name(id), video=video, shape=shape, checksum=checksum), content)


def goes_in_a_shard(shape: tuple[int, ...], entry_count: int) -> bool:
    is_small = 2 * math.prod(shape) <= MOST_BYTES_OF_A_SMALL_ENTRY
    return is_small and entry_count > MOST_ENTRIES_WITHOUT_SHARDS


def shard_prefix(id: str) -> str:
    return hashlib.sha256(id.encode()).hexdigest()[:2]


def write_entries(
    folder: Path, ids: Collection[str], item_of: Callable[[str], Item], title: str
) -> dict[str, Entry]:
    """Write the files that `folder` lacks. They are part of the store after `finish_store`."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for id in sorted(ids):
        groups[shard_prefix(id)].append(id)
    entries = {}
    with progress(title, len(ids)) as advance, ExitStack() as at_the_end:
        for prefix, group in groups.items():
            small = {}
            for id in group:
                item = item_of(id)
                if goes_in_a_shard(item.entry.shape, len(ids)):
                    small[id] = item
                else:
                    entries[id] = _in_its_own_file(folder, id, item, at_the_end)
                advance(1)
            entries |= _in_a_shard(folder, prefix, small)
        require_lock(folder / _LOCK)
    return entries


def finish_store(
    folder: Path, recipe: Recipe, entries: Mapping[str, Entry], skipped: Mapping[str, str]
) -> None:
    """Write the index, and remove the files that the store no longer needs."""
    earlier = {path.name for path in folder.glob(_ANY_SHARD)}  # a killed run's too
    with suppress(VidcapError):  # there was no store
        earlier |= {entry.stored_in for entry in read_index(folder).entries.values()}
    require_lock(folder / _LOCK)
    write_index(folder, Index(recipe, entries, skipped))
    trust_shards(folder, entries)
    for name in earlier - {entry.stored_in for entry in entries.values()}:
        (folder / name).unlink(missing_ok=True)


def only_writer(folder: Path) -> AbstractContextManager[None]:
    """The store's lock. Two writers would each delete what the other had added."""
    folder.mkdir(parents=True, exist_ok=True)
    return locked(folder / _LOCK, f"another command is writing {folder}", wait=True)


def _in_its_own_file(folder: Path, id: str, item: Item, at_the_end: ExitStack) -> Entry:
    if not (item.new_content or item.entry.shard):
        return item.entry
    content = item.new_content or item.entry.content(folder)
    path = folder / file_name(id)
    with ExitStack() as now:
        # The earlier index describes the earlier file, and stays if another clip fails.
        link_or_copy(content, (at_the_end if path.exists() else now).enter_context(replacing(path)))
    return replace(item.entry, file=path.name, shard=None)


def _in_a_shard(folder: Path, prefix: str, items: Mapping[str, Item]) -> dict[str, Entry]:
    checksums = [item.entry.checksum for item in items.values()]
    name = f"{prefix}-{digest(checksums)[:16]}{SHARD_SUFFIX}"
    if all(item.entry.stored_in == name for item in items.values()):
        return {id: item.entry for id, item in items.items()}
    entries = {}
    with replacing(folder / name) as temporary, temporary.open("wb") as shard:
        for id, item in items.items():
            start, content = shard.tell(), item.new_content or item.entry.content(folder)
            shard.write(content.read_bytes() if isinstance(content, Path) else content)
            entries[id] = replace(item.entry, file="", shard=ShardRange(name, start, shard.tell()))
    return entries
