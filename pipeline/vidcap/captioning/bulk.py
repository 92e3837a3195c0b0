"""Captioning many files, on this machine's devices or on Ray, and handing on each when ready."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vidcap.captioning.spec import CaptionerSpec
from vidcap.extraction.extractor import Video
from vidcap.extraction.local import share_among
from vidcap.store.cache import WorkCache
from vidcap.support.progress import progress

if TYPE_CHECKING:
    import torch

    from vidcap.captioning.captioner import Captioner
    from vidcap.systems.system import Caption


@dataclass(frozen=True)
class Outcome:
    """Plain values, so that a process which only gathers them never loads torch."""

    number: int  # the video's place among the files
    best: list[dict[str, Any]]  # each has a caption and a score; the best comes first
    error: str | None = None

    @staticmethod
    def of(number: int, captions: "Sequence[Caption]") -> "Outcome":
        best = [{"caption": caption.text, "score": caption.score} for caption in captions]
        return Outcome(number, best, None if best else "the model gave no caption")

    def fields(self) -> dict[str, Any]:
        """As JSON holds it."""
        if self.error:
            return {"error": self.error}
        return {"caption": self.best[0]["caption"], "best": self.best}


class InOrder:
    """It holds each outcome until those before it have come."""

    def __init__(self, first: int = 0) -> None:
        self._next, self._held = first, dict[int, Outcome]()

    def add(self, outcome: Outcome) -> Iterator[Outcome]:
        self._held[outcome.number] = outcome
        while self._next in self._held:
            yield self._held.pop(self._next)
            self._next += 1


def caption_files(
    spec: CaptionerSpec, files: Iterable[Path], count: int, report: Callable[[Outcome], None]
) -> None:
    """Each of the `count` files is taken just before it is read. Reports come one at a time."""
    if not count:
        return
    videos = (Video(str(number), file.absolute()) for number, file in enumerate(files))
    turn = threading.Lock()
    with progress("captioning", count, quiet=count < 2, unit="clips") as advance:

        def report_in_turn(outcome: Outcome) -> None:
            with turn:
                report(outcome)
                advance(1)

        if os.environ.get("RAY_ADDRESS"):
            from vidcap.extraction.cluster import share_on_ray

            share_on_ray(partial(_caption_chunk, spec), videos, count, report_in_turn, WorkCache())
        else:
            _caption_locally(spec, videos, count, report_in_turn)


def _caption_locally(
    spec: CaptionerSpec, videos: Iterator[Video], count: int, report: Callable[[Outcome], None]
) -> None:
    from vidcap.support.devices import devices, only_device

    def work(loaded: "tuple[torch.device, Captioner]", share: Iterable[Video], workers: int) -> int:
        """Return how many videos got a caption."""
        (device, captioner), captioned = loaded, 0
        with only_device(device):
            for outcome in _outcomes(captioner, spec.best, share, workers):
                report(outcome)
                captioned += not outcome.error
        return captioned

    chosen, captioners = devices()[:count], []
    for device in chosen:
        with only_device(device):
            captioners.append((device, spec.load()))
        if captioners[-1][1].system.uses_every_device:
            break
        # Networks load at their first clip, and transformers changes torch's defaults while they
        # do. So each device captions one video before the threads start.
        for video in videos if len(chosen) > 1 else ():
            if work(captioners[-1], [video], 1):
                break
    share_among(captioners, work, videos, count)


def _outcomes(
    captioner: "Captioner", best: int, videos: Iterable[Video], workers: int
) -> Iterator[Outcome]:
    for clip, captions in captioner.caption_as_ready(videos, workers):
        number = int(clip.video.name)
        yield Outcome(number, [], clip.error) if clip.error else Outcome.of(number, captions[:best])


# A Ray worker keeps its networks from one task to the next.
_loaded = lru_cache(maxsize=1)(CaptionerSpec.load)


def _caption_chunk(spec: CaptionerSpec, videos: Sequence[Video], cpus: int) -> Iterator[Outcome]:
    from vidcap.extraction.cluster import require_on_this_node

    require_on_this_node(videos[0].path.parent, spec.model)
    in_order = InOrder(int(videos[0].name))
    for outcome in _outcomes(_loaded(spec), spec.best, videos, min(cpus, len(videos))):
        yield from in_order.add(outcome)
