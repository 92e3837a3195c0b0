"""Running any system on clips: in batches, past the clips that fail, and never twice."""

import hashlib
import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

from vidcap.backbones.pretrained import identity
from vidcap.catalog.models import model_entry
from vidcap.catalog.revisions import REVISIONS
from vidcap.datasets.dataset import footage_key
from vidcap.store.cache import WorkCache
from vidcap.support.files import digest
from vidcap.support.manifest import folder_checksum
from vidcap.support.plugins import load_plugin, plugin_checksum, plugin_sources
from vidcap.support.source_code import code_checksum
from vidcap.systems.clip import Clip, ClipError, video_checksum
from vidcap.systems.system import Caption, Ranking, System

Result = TypeVar("Result")

# The modules with which the built-in systems ask their question, and read the answer.
_SHAPE_AN_ANSWER = ("vidcap.text.", "vidcap.systems.answers", "vidcap.systems.chat_server")
_BYTES_IN_A_BATCH = 64 << 20


class SystemRunner:
    """The captions of a system that reads video cost too much to make twice, so they are cached."""

    def __init__(self, system: System) -> None:
        self.system, self._cache = system, WorkCache()
        # It is taken now, since the system's code and folder may be edited while it is in use.
        self._system_key = _key_of(system) if system.card.model.needs.videos else None

    def rank(self, clips: Sequence[Clip]) -> list[Ranking]:
        files = {clip: self._cache_file(clip) for clip in clips}
        rankings: dict[Clip, Ranking] = {}
        for clip, file in files.items():
            with suppress(OSError, msgspec.DecodeError):
                if file:
                    rankings[clip] = msgspec.json.decode(file.read_bytes(), type=list[Caption])
        heard: dict[Clip, Clip] = {}  # as the system gets each, and as it was given
        for clip in (clip for clip in files if clip not in rankings):
            try:
                heard[self.system.with_speech(clip)] = clip
            except ClipError as error:
                rankings[clip] = error
        while lacking := [clip for clip, given in heard.items() if given not in rankings]:
            try:
                made = dict(zip(lacking, self.system.rank(lacking), strict=True))
            except ClipError as error:  # from `Clip.frames`
                if error.clip not in lacking:
                    raise
                made = {error.clip: error}
            for clip, ranking in made.items():
                rankings[heard[clip]] = ranking
                if (file := files[heard[clip]]) and not isinstance(ranking, ClipError):
                    self._cache.keep(file, msgspec.json.encode(ranking))
        return [rankings[clip] for clip in clips]

    def _cache_file(self, clip: Clip) -> Path | None:
        if not self._system_key or not (footage := clip.footage or _footage_of(clip)):
            return None
        features = [
            (name, hashlib.sha256(values.tobytes()).hexdigest())
            for name, values in clip.features.items()
        ]
        key = digest([footage, features])
        return self._cache.folder / "captions" / self._system_key / key[:2] / f"{key}.json"


def _key_of(system: System) -> str:
    """All that decides its captions, besides the clip."""
    model = system.card.model
    has_learned, name = model.needs.training and system.folder, model_entry(model.name).system
    parts = [
        model.model_dump(mode="json"),
        system.options.model_dump(mode="json"),
        plugin_checksum(name),
        _code_as_imported(load_plugin(name), name),
        identity(model.needs.checkpoint) if model.needs.checkpoint else "",
        folder_checksum(has_learned) if has_learned else "",
        REVISIONS["frame_decoder"],
    ]
    if system.transcriber:
        parts.append(system.transcriber.key)
    return digest(parts)[:32]


@cache
def _code_as_imported(imported: type, name: str) -> str:
    """After an edit, a notebook goes on running the class that it imported before."""
    return code_checksum(plugin_sources(name, _SHAPE_AN_ANSWER))


def _footage_of(clip: Clip) -> str:
    checksum = video_checksum(clip.path)
    return checksum and footage_key(checksum, clip.span)


def as_finished(
    work: Callable[[list[Clip]], Result], batches: Iterable[list[Clip]], concurrency: int
) -> Iterator[Result]:
    """Each batch's result, with so many batches under way. One starts whenever another ends.

    The threads are daemons, unlike an executor's, so an error or Ctrl-C waits for none of them.
    """
    if concurrency == 1:
        yield from map(work, batches)
        return
    finished: queue.SimpleQueue[Result | BaseException] = queue.SimpleQueue()

    def run(batch: list[Clip]) -> None:
        try:
            finished.put(work(batch))
        except BaseException as error:
            finished.put(error)

    def next_result() -> Result:
        if isinstance(result := finished.get(), BaseException):
            raise result
        return result

    started = 0
    for started, batch in enumerate(batches, 1):
        threading.Thread(target=run, args=[batch], daemon=True).start()
        if started >= concurrency:
            yield next_result()
    for _ in range(min(started, concurrency - 1)):
        yield next_result()


def in_batches(
    clips: Iterable[Clip | None],
    most_clips: int,
    is_due: Callable[[int, float], bool] = lambda clips, seconds: False,
) -> Iterator[list[Clip]]:
    """A batch ends early if it `is_due`, given its length and how long its first clip has waited.

    None stands for a pause in the clips' arrival, and is a chance to ask that.
    """
    batch: list[Clip] = []
    size, opened = 0, 0.0
    for clip in clips:
        if not batch:
            size, opened = 0, time.monotonic()
        if clip:
            batch.append(clip)
            size += sum(values.nbytes for values in clip.features.values())
        is_full = len(batch) == most_clips or size >= _BYTES_IN_A_BATCH
        if batch and (is_full or is_due(len(batch), time.monotonic() - opened)):
            yield batch
            batch = []
    if batch:
        yield batch
