"""Several recipes' features from one pass over each video. Stores and `Captioner` both use it."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vidcap.backbones.resolve import Extractable
from vidcap.extraction.batching import Batcher, Ticket
from vidcap.media.gathering import Gathering, gather
from vidcap.media.jobs import (
    NO_SEGMENTS,
    NO_SOUND,
    Answer,
    BadSpan,
    Features,
    FlowRequest,
    FrameRequest,
    Job,
    MfccRequest,
    Piece,
    Pixels,
    RateRequest,
    Request,
    SampledRequest,
    Seconds,
    Segments,
    Span,
    WaveformRequest,
    Windows,
)
from vidcap.media.pool import Finished, Part, decode_with_pauses
from vidcap.running.int8.runner import Int8Runner
from vidcap.store.recipe import Recipe
from vidcap.support.errors import VidcapError

if TYPE_CHECKING:
    import torch

    from vidcap.backbones.hf_sound import SoundNetwork


@dataclass(frozen=True)
class Video:
    name: str
    path: Path
    spans: tuple[Span | None, ...] = (None,)  # None is the whole file
    keys: tuple[str, ...] = ()  # what each span is cached under, if not `name`
    frame_rate: float | None = None  # of a folder of frames

    def key(self, span: int) -> str:
        return self.keys[span] if self.keys else self.name


@dataclass(frozen=True)
class Extracted:
    video: Video
    span: int  # its place in `video.spans`
    features: list[Features]  # for each recipe, as float16
    error: str | None = None


class _UnderWay:
    """A video's spans, from the decoder's first answer until their features are handed on."""

    def __init__(self, video: Video) -> None:
        self.video = video
        self.open_spans = set(range(len(video.spans)))
        # By span, and then by group. Only features that are sampled by time have several pieces.
        self.parts: dict[int, dict[int, list[Ticket | Features]]] = {}
        self.duration = 0.0  # of the file, as those pieces tell it
        # A whole file may yet prove damaged, until its last frame is decoded.
        self.is_trusted = None not in video.spans


def network_of(recipe: Recipe) -> Recipe | None:
    """What two recipes have in common when one pass of a network serves both."""
    if recipe.weights is None or recipe.input == "waveform":
        return None
    return recipe.model_copy(update=dict.fromkeys(["layer", "frames", "grid", "decoder"]))


class Extractor:
    def __init__(self, features: Sequence[Extractable], device: str | None = None) -> None:
        self._features = features
        self._device = device
        groups: dict[object, list[int]] = {}
        for place, feature in enumerate(features):
            groups.setdefault(network_of(feature.recipe) or place, []).append(place)
        self._groups = list(groups.values())  # each is one request to the decoder
        self._batchers: dict[int, Batcher] = {}
        self._sound_networks: dict[int, SoundNetwork] = {}

    def computed_in(self, place: int) -> str:
        """The number type that a recipe's features were computed in."""
        group = next(number for number, places in enumerate(self._groups) if place in places)
        if group not in self._batchers:
            return "float32"
        return str(self._batchers[group].runner.dtype).removeprefix("torch.")

    def run(
        self, videos: Iterable[Video], workers: int | None = None
    ) -> Generator[Extracted, None, None]:
        """Give each span as soon as it is ready, so that a long file's are never all in memory."""
        with closing(self.run_with_pauses(videos, workers, None)) as clips:
            yield from filter(None, clips)

    def run_with_pauses(
        self, videos: Iterable[Video], workers: int | None, pause: float | None
    ) -> Generator[Extracted | None, None, None]:
        """Whenever the decoders are silent for `pause` seconds, give what waits, and then None."""
        under_way: dict[_UnderWay, None] = {}
        jobs = ((_UnderWay(video), self._job(video)) for video in videos)
        with closing(decode_with_pauses(jobs, workers, pause)) as events:
            for event in events:
                if event:
                    under_way[event.tag] = None
                    yield from self._take(event)
                else:
                    for batcher in self._batchers.values():
                        batcher.flush()
                for work in list(under_way):
                    yield from self._ready(work)
                    if not work.open_spans:
                        del under_way[work]
                if not event:
                    yield None
        for batcher in self._batchers.values():
            batcher.flush()
        for work in under_way:
            yield from self._ready(work)

    def of_frames(self, pixels: Pixels, seconds: Seconds, duration: float) -> list[Features]:
        """Each recipe's features of frames that are in memory. They have no sound."""
        work, gatherings = _UnderWay(Video("the frames", Path("the frames"))), []
        work.is_trusted, work.parts[0], work.duration = True, {}, duration
        for group, places in enumerate(self._groups):
            request = self._request(places, None)
            if isinstance(request, RateRequest):
                request = request.piece(None, request.count(duration))
            if isinstance(request, FrameRequest):
                gatherings.append(Gathering(group, request, seconds, duration))
            else:
                silence = NO_SOUND if isinstance(request, MfccRequest) else NO_SEGMENTS
                work.parts[0][group] = [self._started(group, silence)]
        frames = enumerate(frame.copy for frame in pixels)
        for group, answer in gather(frames, gatherings):
            work.parts[0][group] = [self._started(group, answer)]
        for batcher in self._batchers.values():
            batcher.flush()
        return next(self._ready(work)).features

    def _take(self, event: Part[_UnderWay] | Finished[_UnderWay]) -> Iterator[Extracted]:
        """Note a decoder's message, and give the spans that it shows to have failed."""
        work, failed, cause = event.tag, [], None
        if isinstance(event, Part):
            span, group = divmod(event.place, len(self._groups))
            if isinstance(event.answer, BadSpan):
                failed, cause = [span], event.answer.cause
            elif span in work.open_spans:
                answer: Answer = event.answer
                number = 0
                if isinstance(piece := event.answer, Piece):
                    answer, number, work.duration = piece.answer, piece.number, piece.duration
                pieces = work.parts.setdefault(span, {}).setdefault(group, [])
                pieces[number:] = [self._started(group, answer)]
        elif event.error:
            failed, cause = sorted(work.open_spans), event.error
        else:
            work.is_trusted = True
        for span in failed:
            if span in work.open_spans:
                work.open_spans.remove(span)
                work.parts.pop(span, None)
                yield Extracted(work.video, span, [], cause)

    def _started(self, group: int, answer: Answer) -> "Ticket | Features":
        if isinstance(answer, Windows):
            return self.batcher(group).add(answer)
        if isinstance(answer, Segments):
            return self._sound_network(group).features(answer)
        assert isinstance(answer, Features)
        return answer

    def _ready(self, work: _UnderWay) -> Iterator[Extracted]:
        for span, parts in list(work.parts.items()) if work.is_trusted else ():
            pieces = chain.from_iterable(parts.values())
            is_done = all(isinstance(piece, Features) or piece.is_done for piece in pieces)
            if is_done and len(parts) == len(self._groups):
                work.open_spans.remove(span)
                yield Extracted(work.video, span, self._assemble(work, span))

    def _job(self, video: Video) -> Job:
        requests = (self._request(places, span) for span in video.spans for places in self._groups)
        decoders = {feature.recipe.decoder for feature in self._features}
        decoder = "pyav" if "pyav" in decoders else "decord"
        return Job(video.path, tuple(requests), decoder, frame_rate=video.frame_rate)

    def _request(self, places: list[int], span: Span | None) -> Request:
        recipe = self._features[places[0]].recipe
        counts = tuple(self._features[place].recipe.frames or 1 for place in places)
        request: SampledRequest
        if how := recipe.preprocess:
            window = how.view, how.window, how.stride, how.window_fps
            request = FrameRequest(counts, *window, span=span)
            if recipe.input == "optical flow":
                request = FlowRequest(counts, *window, recipe.grid, span=span)
        else:
            # A model from before the decoders had revisions learned from FFmpeg's louder mix.
            in_ffmpegs_mix = recipe.decoder_revision is None
            kind = MfccRequest if recipe.input == "sound" else WaveformRequest
            request = kind(counts, in_ffmpegs_mix, recipe.sound_window, span=span)
        assert not (recipe.fps and span), "a span's features are rows of its file's"
        return RateRequest(recipe.fps, request) if recipe.fps else request

    def batcher(self, group: int) -> "Batcher":
        """torch and the network are loaded at the first frames, while the decoders go on."""
        if group not in self._batchers:
            features = [self._features[place] for place in self._groups[group]]
            if features[0].recipe.precision == "int8":
                self._batchers[group] = Batcher(Int8Runner(features))
            else:
                from vidcap.running.runner import Runner

                self._batchers[group] = Batcher(Runner(features, self._torch_device()))
        return self._batchers[group]

    def _sound_network(self, group: int) -> "SoundNetwork":
        if group not in self._sound_networks:
            from vidcap.backbones.hf_sound import SoundNetwork

            (place,) = self._groups[group]
            self._sound_networks[group] = SoundNetwork(self._features[place], self._torch_device())
        return self._sound_networks[group]

    def _torch_device(self) -> "torch.device":
        import torch

        from vidcap.support.devices import devices

        return torch.device(self._device) if self._device else devices()[0]

    def _assemble(self, work: _UnderWay, span: int) -> list[Features]:
        by_place = {}
        for group, pieces in work.parts.pop(span).items():
            by_piece = [
                [each] if isinstance(each, Features) else each.features() for each in pieces
            ]
            for place, *of_recipe in zip(self._groups[group], *by_piece, strict=True):
                recipe = self._features[place].recipe
                features = _joined(of_recipe, work.duration) if recipe.fps else of_recipe[0]
                by_place[place] = _checked(features, recipe, work.video)
        return [by_place[place] for place in sorted(by_place)]


def _joined(pieces: Sequence[Features], duration: float) -> Features:
    values = np.concatenate([piece.values for piece in pieces])
    return Features(values, np.concatenate([piece.seconds for piece in pieces]), (0.0, duration))


def _checked(features: Features, recipe: Recipe, video: Video) -> Features:
    values = features.values.astype(np.float16, copy=False)
    magnitudes = values.view(np.uint16) & 0x7FFF  # far quicker than float16 arithmetic
    largest = magnitudes.max(initial=0)
    if largest >= 0x7C00:
        raise VidcapError(
            f"{recipe} gave NaN, infinity or values past float16's range for {video.path}. "
            "Check its weights, or try precision: fp32"
        )
    if largest == 0 and recipe.weights and values.size:
        raise VidcapError(f"{recipe} gave only zeros for {video.path}. Check its weights")
    return Features(values, features.seconds, features.span)
