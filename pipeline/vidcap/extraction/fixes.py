"""New keys for the few files whose numbers a fix to decoding changed.

Such a key is the footage's own, with the fix's number in place of its end. So whoever lacks the
video can still tell whose features an entry holds.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from vidcap.catalog.revisions import FIXES, PICTURES, SOUND
from vidcap.media.jobs import FixesRequest, Job
from vidcap.media.pool import Part, decode
from vidcap.store.recipe import Recipe
from vidcap.support.files import write_json
from vidcap.support.paths import scratch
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


class FixMemo:
    """The last fix that changes each file for a kind of feature, by the file's checksum."""

    def __init__(self, recipe: Recipe) -> None:
        sense = SOUND if recipe.input in ("sound", "waveform") else PICTURES
        self._names = tuple(name for name, senses in FIXES.items() if sense in senses)
        self._path = scratch() / "fixes" / f"{sense}-{len(self._names)}.json"
        self.fixes: dict[str, str] = {}
        with suppress(OSError, msgspec.DecodeError):  # a lost memo only costs time
            self.fixes = msgspec.json.decode(self._path.read_bytes(), type=dict[str, str])

    def examine(self, paths: Mapping[str, Path]) -> None:
        """A file that is refused counts as changed, and is asked again by the next run."""
        jobs = ((key, Job(path, (FixesRequest(self._names),))) for key, path in paths.items())
        known = len(self.fixes)
        try:
            with progress("examining videos", len(paths)) as advance:
                for event in decode(jobs):
                    if isinstance(event, Part):
                        self.fixes[event.tag] = str(event.answer)
                    else:
                        advance(1)
        finally:
            if len(self.fixes) > known:
                with suppress(OSError):
                    write_json(self._path, self.fixes)
        self.fixes = dict.fromkeys(paths, self._names[-1]) | self.fixes
