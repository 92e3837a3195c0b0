"""New keys for the few files whose numbers a fix to decoding changed.

Such a key is the footage's own, with the fix's number in place of its end. So whoever lacks the
video can still tell whose features an entry holds.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from vidcap.catalog.revisions import FIXES, PICTURES, SOUND
from vidcap.media.jobs import FixesRequest, Job
from vidcap.media.pool import Part, decode
from vidcap.store.recipe import Recipe
from vidcap.support.memo import Memo
from vidcap.support.progress import progress

_KEPT_DIGITS = 48
_NUMBERS = {name: number for number, name in enumerate(FIXES, 1)}


def footage_of(key: str) -> str:
    """What a clip's keys have in common, before and after any fix."""
    return key[:_KEPT_DIGITS]


def key_after(fix: str, key: str) -> str:
    return f"{footage_of(key)}{_NUMBERS[fix]:016x}" if fix else key


def every_key(keys: Iterable[str]) -> set[str]:
    """Those keys, and all that a fix may have made of them."""
    return {key_after(fix, key) for key in keys for fix in ("", *FIXES)}


def newest_keys(keys: Iterable[str]) -> dict[str, str]:
    """Of those that a fix gave, by their footage."""
    fixed = (key for key in keys if key.startswith("0" * 12, _KEPT_DIGITS))
    return {footage_of(key): key for key in sorted(fixed)}


def last_fixes(
    recipe: Recipe,
    paths: Mapping[str, Path],
    hash_again: Callable[[dict[str, Path]], Mapping[str, str]],
) -> dict[str, str]:
    """The last fix that changes each file for this kind of feature, by the file's checksum.

    A file that is refused counts as changed, and is asked again by the next run.
    """
    sense = SOUND if recipe.input in ("sound", "waveform") else PICTURES
    names = tuple(name for name, senses in FIXES.items() if sense in senses)
    with Memo[str](f"fixes/{sense}", version=str(len(names))) as memo:
        now = {key: key for key in paths}
        if unknown := {key: path for key, path in paths.items() if not memo.knows(key)}:
            now |= hash_again(unknown)  # a file may have changed since it was listed
            unknown = {now[key]: path for key, path in unknown.items() if not memo.knows(now[key])}
            jobs = ((key, Job(path, (FixesRequest(names),))) for key, path in unknown.items())
            with progress("examining videos", len(unknown)) as advance:
                for event in decode(jobs):
                    if isinstance(event, Part):
                        memo.remember(event.tag, str(event.answer))
                    else:
                        advance(1)
        return {key: memo[now[key]] if memo.knows(now[key]) else names[-1] for key in paths}
