"""Sharing videos among this machine's devices, and filling the work cache that way."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from typing import TypeVar

from vidcap.backbones.resolve import Extractable
from vidcap.extraction.extractor import Extractor, Video
from vidcap.media.pool import worker_count
from vidcap.store.cache import WorkCache
from vidcap.store.entry import encode_entry
from vidcap.store.recipe import Recipe

Report = Callable[[str, str | None], None]  # takes a clip's `footage_key`, and its error if any
Device = TypeVar("Device")


def can_use_a_gpu(recipe: Recipe) -> bool:
    return recipe.weights is not None and recipe.precision != "int8"


def fill_cache(
    extractor: Extractor,
    features: Sequence[Extractable],
    videos: Iterable[Video],
    cache: WorkCache,
    report: Report,
    workers: int | None = None,
) -> None:
    """Extract each video's spans under their keys. This is all that a Ray task runs too."""

    def unclaimed() -> Iterator[Video]:
        for video in videos:
            lacking = {}
            for number, span in enumerate(video.spans):
                if cache.path(features[0].recipe, video.key(number)).exists():
                    report(video.key(number), None)  # another process was quicker
                else:
                    lacking[video.key(number)] = span
            if lacking:
                yield replace(video, spans=tuple(lacking.values()), keys=tuple(lacking))

    with closing(extractor.run(unclaimed(), workers)) as results:
        for result in results:
            key = result.video.key(result.span)
            # The first recipe comes last: once it is there, so are its companions.
            for place, extracted in reversed(list(enumerate(result.features))):
                values, computed_in = extracted.values, extractor.computed_in(place)
                content = encode_entry(values, extracted.seconds, computed_in, extracted.span)
                cache.put(cache.path(features[place].recipe, key), content)
            report(key, result.error)


def extract_locally(
    features: Sequence[Extractable], videos: Sequence[Video], cache: WorkCache, report: Report
) -> None:
    names: list[str | None] = [None]
    if can_use_a_gpu(features[0].recipe):
        from vidcap.support.devices import devices

        names = [str(device) for device in devices()]

    def extract(name: str | None, share: Iterable[Video], workers: int) -> None:
        fill_cache(Extractor(features, name), features, share, cache, report, workers)

    share_among(names, extract, videos, len(videos))


def share_among(
    devices: Sequence[Device],
    work: Callable[[Device, Iterable[Video], int], object],
    videos: Iterable[Video],
    count: int,
) -> None:
    """Run a thread for each device, with its share of the videos and of the decode workers."""
    workers = min(max(1, worker_count() // len(devices)), count)
    if len(devices) == 1:
        work(devices[0], videos, workers)
        return
    waiting, turn, stop = iter(videos), threading.Lock(), threading.Event()

    def take() -> Video | None:
        with turn:
            return None if stop.is_set() else next(waiting, None)

    with ThreadPoolExecutor(len(devices)) as threads:
        shards = [threads.submit(work, device, iter(take, None), workers) for device in devices]
        try:
            for shard in wait(shards, return_when=FIRST_EXCEPTION).done:
                shard.result()
        finally:
            stop.set()
