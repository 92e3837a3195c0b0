"""`Captioner`: any `System` applied to video files, their spans, or frames in memory."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, overload

from vidcap.backbones.pretrained import local_folder
from vidcap.backbones.resolve import Extractable, recover
from vidcap.captioning.events import EVENTS_FILE, EventFinder
from vidcap.captioning.pace import PAUSE, Pace
from vidcap.extraction.extractor import Extracted, Extractor, Video
from vidcap.extraction.spans import SpanExtractor
from vidcap.extraction.stores import WholeVideoExtractor
from vidcap.media.frames import Frames
from vidcap.media.jobs import Features, Pixels, Span
from vidcap.media.pool import worker_count
from vidcap.media.stretches import Cutting, blank_spans, equal_spans, scene_spans
from vidcap.reading.names import span_id
from vidcap.support.errors import VidcapError, at
from vidcap.support.files import PathLike
from vidcap.support.progress import progress
from vidcap.systems.clip import Clip, ClipError
from vidcap.systems.pretrained import pretrained_system
from vidcap.systems.running import SystemRunner, as_finished, in_batches
from vidcap.systems.system import Caption, Ranking, System, load_system

Captioned = tuple[Extracted, list[Caption]]  # a clip that failed has an error, and no captions


@dataclass(frozen=True)
class Cue:
    """The captions, best first, of the seconds from `start` to `end`."""

    start: float
    end: float
    captions: list[Caption]


class Captioner:
    def __init__(
        self, system: System, weights: Iterable[PathLike] = (), finder: EventFinder | None = None
    ) -> None:
        self.system, self._weights = system, [Path(path) for path in weights]
        self._fitted_finder, self._pace, self._runner = finder, Pace(), SystemRunner(system)

    @staticmethod
    def load(
        folder: PathLike,
        *,
        seed: int | None = None,
        weights: Iterable[PathLike] = (),
        **changes: Any,
    ) -> "Captioner":
        """A model folder's captioner, as it was scored, with `seed` or else the best seed.

        `weights` are files of any backbones that were not trained with their published weights.
        `changes` are keys of `decode`, such as `beam`, or a served model's `server` and `key_env`.
        """
        from vidcap.training.model_folder import ModelFolder

        opened = ModelFolder(folder)
        finder = opened.optional_settings(EVENTS_FILE, EventFinder)
        return Captioner(load_system(opened, seed, **changes), weights, finder)

    @overload
    def caption(self, path: PathLike | Frames | Pixels, *, fps: float = ...) -> str: ...

    @overload
    def caption(self, path: list[str] | Sequence[Path], *, fps: float = ...) -> list[str]: ...

    def caption(self, path: Any, *, fps: float = 25.0) -> str | list[str]:
        """The caption of a video file, or of frames; or a caption for each of a list of files.

        Frames are (frames, height, width, 3) RGB bytes at `fps`, or what `read_frames` gives.
        """
        if isinstance(path, str | os.PathLike):
            return self.best(path)[0].text
        if not isinstance(path, Frames):
            path = path if hasattr(path, "shape") else list(path)
            if all(isinstance(item, str | os.PathLike) for item in path) and (
                isinstance(path, list) or len(path)
            ):
                by_file, errors = self.rank_files([Path(item) for item in path])
                if errors:
                    raise VidcapError("\n".join(errors))
                return [by_file[Path(item)][0].text for item in path]
        frames = path if isinstance(path, Frames) else Frames.of(path, fps)
        seconds = frames.seconds - frames.seconds[0]
        duration = float(
            seconds[-1] + (seconds[-1] / (len(seconds) - 1) if seconds[-1] else 1 / fps)
        )
        features = (
            self._extractor.of_frames(frames.pixels, seconds, duration)
            if self.system.recipes
            else []
        )
        if frames.span:  # they keep their times in the clip that they were read from
            first = frames.seconds[0]
            features = [Features(f.values, f.seconds + first, frames.span) for f in features]
        frames = replace(
            frames, span=frames.span or (frames.seconds[0], frames.seconds[0] + duration)
        )
        return self._ranked(Clip(self._by_stream(features), in_memory=frames))[0].text

    def best(self, path: PathLike) -> list[Caption]:
        """The file's captions, as many as the beam is wide, best first."""
        return self._ranked(self.clip(path))

    def clip(self, path: PathLike) -> Clip:
        """The whole file, with its features."""
        return Clip(self._by_stream(self.features(path)), Path(path), id=str(path))

    def _ranked(self, clip: Clip) -> list[Caption]:
        (ranking,) = self._runner.rank([clip])
        if isinstance(ranking, ClipError):
            raise VidcapError(f"{clip.id or 'the frames'}: {ranking}")
        return ranking

    def _by_stream(self, features: Sequence[Features]) -> dict[str, Features]:
        return dict(zip(self.system.recipes, features, strict=False))  # a failed clip has none

    def cues(self, path: PathLike, every: float) -> list[Cue]:
        """Caption each stretch of `every` seconds. A short last one joins the one before it."""
        return self._cues(Path(path), Cutting(every=every))

    def events(self, path: PathLike, shortest: float | None = None) -> list[Cue]:
        """Caption each event that is found, with the model folder's finder if it has one."""
        return self._cues(Path(path), Cutting(events=True, shortest=shortest))

    def _cues(self, path: Path, cutting: Cutting) -> list[Cue]:
        """A cue for each stretch that is not blank."""
        spans = self.cut(path, cutting)
        return self.caption_spans(path, sorted(set(spans) - blank_spans(path, spans)))

    def cut(self, path: Path, cutting: Cutting) -> list[Span]:
        """The video's stretches, which follow each other and cover it."""
        if not cutting.events:
            return equal_spans(path, cutting.every) if cutting.every else scene_spans(path)
        finder = self._finder
        if cutting.shortest:
            finder = finder.model_copy(update={"shortest": cutting.shortest})
        return finder.spans(self._finders_extractor.features(path))

    def caption_spans(self, path: PathLike, spans: Sequence[Span]) -> list[Cue]:
        """Caption each (start, end), from one pass over the video."""
        cues = {}
        for clip, captions in self.caption_spans_as_ready(Path(path), spans):
            if clip.error:
                raise VidcapError(f"{path}: {clip.error}")
            cues[clip.span] = Cue(*spans[clip.span], captions)
        return [cues[number] for number in range(len(spans))]

    def caption_spans_as_ready(self, path: Path, spans: Sequence[Span]) -> Iterator[Captioned]:
        if spans:
            with closing(self._span_extractor.run(path, spans)) as clips:
                yield from _with_progress(self._captioned(clips), len(spans), "stretches")

    def rank_files(self, files: Sequence[Path]) -> tuple[dict[Path, list[Caption]], list[str]]:
        """Each file's captions, best first; and a message for each file that cannot be used."""
        by_file, errors = {}, []
        videos = [Video(str(file), file) for file in dict.fromkeys(files)]
        captioned = self.caption_as_ready(videos, min(worker_count(), len(videos)))
        for clip, captions in _with_progress(captioned, len(videos), "captioning"):
            if clip.error:
                errors.append(f"{clip.video.path}: {clip.error}")
            else:
                by_file[clip.video.path] = captions
        return {file: by_file[file] for file in files if file in by_file}, errors

    def caption_as_ready(self, videos: Iterable[Video], workers: int) -> Iterator[Captioned]:
        """Each video, in the order that they are ready."""
        if not self.system.recipes:
            yield from self._captioned(Extracted(video, 0, []) for video in videos)
            return
        with closing(self._extractor.run_with_pauses(videos, workers, PAUSE)) as clips:
            yield from self._captioned(clips)

    def _captioned(self, extracted: Iterable[Extracted | None]) -> Iterator[Captioned]:
        waiting: dict[Clip, Extracted] = {}

        def as_clip(ready: Extracted) -> Clip:
            path, span = ready.video.path, ready.video.spans[ready.span]
            clip = Clip(self._by_stream(ready.features), path, span, span_id(str(path), span))
            waiting[clip] = ready
            return clip

        def ranked(batch: list[Clip]) -> tuple[list[Clip], dict[Clip, Ranking]]:
            rankings: dict[Clip, Ranking] = {}
            if usable := [clip for clip in batch if not waiting[clip].error]:
                with self._pace.timing(len(usable)):
                    rankings = dict(zip(usable, self._runner.rank(usable), strict=True))
            return batch, rankings

        clips = (as_clip(ready) if ready else None for ready in extracted)
        batches = in_batches(clips, self.system.batch_size, self._pace.is_due)
        for batch, rankings in as_finished(ranked, batches, self.system.concurrency):
            for clip in batch:
                ready, ranking = waiting.pop(clip), rankings.get(clip, [])
                if isinstance(ranking, ClipError):
                    yield replace(ready, error=str(ranking)), []
                else:
                    yield ready, ranking

    def features(self, path: PathLike) -> list[Features]:
        """Each stream's features, as a store would hold them, from one pass over the video."""
        if not self.system.recipes:
            return []
        (clip,) = self._extractor.run([Video(str(path), Path(path))], workers=1)
        if clip.error:
            raise VidcapError(f"{path}: {clip.error}")
        return clip.features

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self._extractables)

    @cached_property
    def _span_extractor(self) -> SpanExtractor:
        return SpanExtractor(self._extractables)

    @cached_property
    def _finder(self) -> EventFinder:
        return self._fitted_finder or EventFinder.default()

    @cached_property
    def _finders_extractor(self) -> WholeVideoExtractor:
        with at("the features that events are found in"):
            return WholeVideoExtractor(recover(self._finder.recipe, self._weights))

    @cached_property
    def _extractables(self) -> list[Extractable]:
        features, weights, needs = [], self._weights, self.system.card.model.needs
        if needs.tower_frames and (folder := local_folder(str(needs.checkpoint))):
            weights = [folder, *weights]  # it holds the vision tower too
        for name, recipe in self.system.recipes.items():
            with at(f"the model's stream {name!r}"):
                features.append(recover(recipe, weights))
        return features


def _with_progress(captioned: Iterable[Captioned], count: int, title: str) -> Iterator[Captioned]:
    with progress(title, count, quiet=count < 2, unit="clips") as advance:
        for clip in captioned:
            yield clip
            advance(1)


class PretrainedCaptioner(Captioner):
    """A captioner from a pretrained video-language model, with no model folder."""

    def __init__(self, **settings: Any) -> None:
        """`settings` are keys of an experiment with `model: vlm` or of its `decode`, as `beam`."""
        super().__init__(pretrained_system(settings))
