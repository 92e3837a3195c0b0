"""Finding a store's damaged entries, without reading again the files that look untouched."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from pathlib import Path

import msgspec

from vidcap.store.index import Entry
from vidcap.store.reader import FeatureStore
from vidcap.support.memo import Memo
from vidcap.support.progress import progress

_MEMO = "verified"


def damaged_ids(store: FeatureStore) -> set[str]:
    """Those whose file is missing, or whose bytes are not as the index says."""
    damaged: set[str] = set()
    with Memo[str](_MEMO) as memo, progress(f"verifying {store.folder}", len(store)) as advance:
        for name, entries in _by_file(store.index.entries).items():
            if not _is_sound(memo, store.folder / name, entries, partial(store.damaged, entries)):
                damaged.update(store.damaged(entries))
            advance(len(entries))
    return damaged


def sound_entries(store: FeatureStore, damaged: Collection[str]) -> dict[str, Entry]:
    return {id: entry for id, entry in store.index.entries.items() if id not in damaged}


def trust_shards(folder: Path, entries: Mapping[str, Entry]) -> None:
    """They were just put together from entries that had been checked."""
    with Memo[str](_MEMO) as memo:
        for name, of_one in _by_file({id: e for id, e in entries.items() if e.shard}).items():
            _is_sound(memo, folder / name, of_one, find_damage=tuple)


def forget_verification() -> None:
    """Have every entry read again, even those that look untouched."""
    Memo(_MEMO).forget()


def _by_file(entries: Mapping[str, Entry]) -> dict[str, dict[str, Entry]]:
    by_file: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
    for id, entry in entries.items():
        by_file[entry.stored_in][id] = entry
    return by_file


def _is_sound(
    memo: Memo[str], file: Path, entries: dict[str, Entry], find_damage: Callable[[], Iterable[str]]
) -> bool:
    """The answer holds until the file changes, or what the index says of it."""
    claims = hashlib.sha256(msgspec.json.encode(entries, order="sorted")).hexdigest()[:16]
    try:
        count = memo.of_file(
            file, lambda _: str(len([*find_damage()])), (), claims, by_change_time=False
        )
    except FileNotFoundError:
        return False
    return count == "0"
