"""Captioning many files, on this machine's devices or on Ray, and handing on each when ready."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vidcap.captioning.spec import CaptionerSpec
from vidcap.extraction.extractor import Video
from vidcap.extraction.local import share_among
from vidcap.media.jobs import BadVideo, Span
from vidcap.media.stretches import blank_spans
from vidcap.store.cache import WorkCache
from vidcap.support.progress import progress

if TYPE_CHECKING:
    from vidcap.captioning.captioner import Captioner
    from vidcap.systems.system import Caption

BLANK = "it is blank: one flat colour throughout"  # in the place of an error, but no failure


@dataclass(frozen=True)
class Outcome:
    """A video's captions or error, as plain values, so that gathering them loads no torch."""

    number: int  # the video's place among the files
    best: list[dict[str, Any]]  # each has a caption and a score; the best comes first
    error: str | None = None
    span: Span | None = None  # of a stretch
    stretches: "tuple[Outcome, ...]" = ()  # of a video that was cut, in order
    speech: str | None = None  # None where it was not asked for, or the clip failed

    @staticmethod
    def of(number: int, captions: "Sequence[Caption]", error: str | None = None) -> "Outcome":
        best = [{"caption": caption.text, "score": caption.score} for caption in captions]
        return Outcome(number, best, None if best else error or "the model gave no caption")

    @property
    def clips(self) -> "tuple[Outcome, ...]":
        """What gets a record: each stretch, or else the whole video."""
        return self.stretches or (self,)

    @property
    def failures(self) -> "list[Outcome]":
        return [clip for clip in self.clips if clip.error not in (None, BLANK)]

    @property
    def gave_nothing(self) -> bool:
        return bool(self.failures) and not any(clip.best for clip in self.clips)

    def merged(self) -> "Outcome":
        """Neighbouring stretches with the same caption become one, with the first one's scores."""
        kept: list[Outcome] = []
        for stretch in self.stretches:
            last = kept[-1] if kept else Outcome(self.number, [])
            is_same = (
                last.best and stretch.best and last.best[0]["caption"] == stretch.best[0]["caption"]
            )
            if is_same and last.span and stretch.span:
                speech = (
                    last.speech if not stretch.speech else f"{last.speech} {stretch.speech}".strip()
                )
                kept[-1] = replace(last, span=(last.span[0], stretch.span[1]), speech=speech)
            else:
                kept.append(stretch)
        return replace(self, stretches=tuple(kept))

    def fields(self) -> dict[str, Any]:
        """Its record, as JSON holds it."""
        times = {"start": self.span[0], "end": self.span[1]} if self.span else {}
        speech = {} if self.speech is None else {"speech": self.speech}
        if self.error:
            return times | speech | {"error": self.error}
        return times | {"caption": self.best[0]["caption"], "best": self.best} | speech


class InOrder:
    """A queue that holds each outcome until those before it have come."""

    def __init__(self, first: int = 0) -> None:
        self._next, self._held = first, dict[int, Outcome]()

    def add(self, outcome: Outcome) -> Iterator[Outcome]:
        self._held[outcome.number] = outcome
        while self._next in self._held:
            yield self._held.pop(self._next)
            self._next += 1


def caption_files(
    spec: CaptionerSpec,
    files: Iterable[Path],
    count: int,
    report: Callable[[Outcome], None],
    may_use_ray: bool,
) -> None:
    """Each of the `count` files is taken just before it is read. Reports come one at a time."""
    if not count:
        return
    videos = (Video(str(number), file.absolute()) for number, file in enumerate(files))
    turn, unit = threading.Lock(), "videos" if spec.cutting else "clips"
    with progress("captioning", count, quiet=count < 2, unit=unit) as advance:

        def report_in_turn(outcome: Outcome) -> None:
            with turn:
                report(outcome)
                advance(1)

        if may_use_ray and os.environ.get("RAY_ADDRESS"):
            from vidcap.extraction.cluster import share_on_ray

            # Told of a single video, it gives each task one, which suits long ones.
            work, shared = partial(_caption_chunk, spec), 1 if spec.cutting else count
            share_on_ray(work, videos, shared, report_in_turn, WorkCache())
        else:
            _caption_locally(spec, videos, count, report_in_turn)


def _caption_locally(
    spec: CaptionerSpec, videos: Iterator[Video], count: int, report: Callable[[Outcome], None]
) -> None:
    from vidcap.support.devices import devices, only_device

    def work(place: int, share: Iterable[Video], workers: int) -> None:
        with only_device(chosen[place]):
            rest = _outcomes(captioners[place], spec, share, workers)
            for outcome in filter(None, chain(begun.get(place, ()), rest)):
                report(outcome)

    chosen, captioners = devices()[:count], list["Captioner"]()
    begun: dict[int, Iterator[Outcome | None]] = {}
    for place, device in enumerate(chosen):
        with only_device(device):
            captioners.append(spec.load())
            if len(chosen) == 1 or captioners[place].system.uses_every_device:
                break
            # Networks load at their first clip, and transformers changes torch's defaults while
            # they do. So each device captions one clip before the threads start.
            for video in videos:
                begun[place] = _outcomes(captioners[place], spec, [video], 1)
                if _reaches_a_caption(begun[place], report):
                    break
    share_among(range(len(captioners)), work, videos, count)


def _reaches_a_caption(
    outcomes: Iterator[Outcome | None], report: Callable[[Outcome], None]
) -> bool:
    for outcome in outcomes:
        if outcome:
            report(outcome)
        if not outcome or outcome.best:
            return True
    return False


def _outcomes(
    captioner: "Captioner", spec: CaptionerSpec, videos: Iterable[Video], workers: int
) -> Iterator[Outcome | None]:
    """Each video's outcome, and a None whenever a stretch has got its caption."""

    def with_speech(outcome: Outcome, path: Path, span: Span | None) -> Outcome:
        transcriber = captioner.system.transcriber
        speech = transcriber.speech(path, span) if transcriber and not outcome.failures else None
        return replace(outcome, span=span, speech=speech)

    if not spec.cutting:
        for clip, captions in captioner.caption_as_ready(videos, workers):
            outcome = Outcome.of(int(clip.video.name), captions[: spec.best], clip.error)
            yield with_speech(outcome, clip.video.path, None)
        return
    for video in videos:
        number, path = int(video.name), video.path
        try:
            spans = captioner.cut(path, spec.cutting)
            by_span = dict.fromkeys(blank_spans(path, spans), Outcome(number, [], BLANK))
            shown = [span for span in spans if span not in by_span]
            for clip, captions in captioner.caption_spans_as_ready(path, shown):
                by_span[shown[clip.span]] = Outcome.of(number, captions[: spec.best], clip.error)
                if captions:
                    yield None
            stretches = tuple(with_speech(by_span[span], path, span) for span in spans)
        except BadVideo as error:
            yield Outcome(number, [], str(error).removeprefix(f"{path}: "))
        else:
            yield Outcome(number, [], stretches=stretches)


# A Ray worker keeps its networks from one task to the next.
_loaded = lru_cache(maxsize=1)(CaptionerSpec.load)


def _caption_chunk(spec: CaptionerSpec, videos: Sequence[Video], cpus: int) -> Iterator[Outcome]:
    from vidcap.extraction.cluster import require_on_this_node

    require_on_this_node(videos[0].path.parent, spec.model)
    in_order = InOrder(int(videos[0].name))
    for outcome in filter(None, _outcomes(_loaded(spec), spec, videos, min(cpus, len(videos)))):
        yield from in_order.add(outcome)
