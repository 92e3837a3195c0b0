"""`Captioner`: a model folder applied to video files."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any, overload

from vidcap.backbones.resolve import recover
from vidcap.captioning.cues import Cue, SpanCaptioner
from vidcap.captioning.decoding import Caption, Decoder
from vidcap.catalog.models import model_entry
from vidcap.config.params import at, check_ranking, validated
from vidcap.config.sections import DecodeParams
from vidcap.extraction.extractor import Extracted, Extractor, Video
from vidcap.media.frames import Frames
from vidcap.media.jobs import Features, Pixels, Span
from vidcap.media.pool import worker_count
from vidcap.media.stretches import MAX_CUES
from vidcap.models.streams import Stream
from vidcap.support.errors import VidcapError
from vidcap.support.files import PathLike
from vidcap.support.progress import progress
from vidcap.training.features import moved, padded
from vidcap.training.model_folder import ModelFolder

__all__ = ["MAX_CUES", "Captioner", "Cue"]


class Captioner(SpanCaptioner):
    def __init__(self, decoder: Decoder, weights: Sequence[Path] = ()) -> None:
        self.decoder = decoder
        self.streams = decoder.folder.card.streams
        self._weights = weights

    @classmethod
    def load(
        cls,
        folder: PathLike,
        *,
        seed: int | None = None,
        weights: Iterable[PathLike] = (),
        **decode: Any,
    ) -> "Captioner":
        """Use `seed`, or the one that did best on validation.

        `weights` are files of any backbones that were not trained with their published weights.
        `decode` takes the keys of that section of `params.yaml`, such as `beam`.
        """
        opened = ModelFolder(folder)
        card = opened.card
        defaults = {"beam": model_entry(card.model.name).beam, "max_words": card.train.max_words}
        options = validated(DecodeParams, defaults | decode)
        check_ranking(options)
        if options.ensemble and seed is not None:
            raise VidcapError("an ensemble uses every seed: give one or the other")
        seeds = (
            card.train.seeds if options.ensemble else [card.best_seed() if seed is None else seed]
        )
        return cls(Decoder(opened, seeds, options), [Path(path) for path in weights])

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
                return self._captions_of([Path(item) for item in path])
        frames = path if isinstance(path, Frames) else Frames.of(path, fps)
        seconds = frames.seconds - frames.seconds[0]
        duration = float(
            seconds[-1] + (seconds[-1] / (len(seconds) - 1) if seconds[-1] else 1 / fps)
        )
        return self.describe(self._extractor.of_frames(frames.pixels, seconds, duration))[0].text

    def best(self, path: PathLike) -> list[Caption]:
        """As many captions as the beam is wide, best first."""
        return self.describe(self.features(path))

    def caption_spans(self, path: PathLike, spans: Sequence[Span]) -> list[Cue]:
        """Caption each (start, end), from one pass over the video."""
        video, cues = Video(str(path), Path(path), tuple(spans)), {}
        with (
            closing(self._extractor.run_spans([video], workers=1)) as results,
            progress("captioning", len(spans)) as advance,
        ):
            for result in results:
                if result.error:
                    raise VidcapError(f"{path}: {result.error}")
                cues[result.span] = Cue(*spans[result.span], self.describe(result.features))
                advance(1)
        return [cues[number] for number in range(len(spans))]

    def features(self, path: PathLike) -> list[Features]:
        """Each stream's features, as a store would hold them, from one pass over the video."""
        (extracted,) = self.extract([Video(str(path), Path(path))])
        if extracted.error:
            raise VidcapError(f"{path}: {extracted.error}")
        return extracted.spans[0]

    def rank_files(self, files: Sequence[Path]) -> tuple[dict[Path, list[Caption]], list[str]]:
        """Each file's captions, best first; and a message for each file that cannot be used."""
        by_file, errors = {}, []
        with progress("captioning", len(files)) as advance:
            for result in self.extract([Video(str(file), file) for file in dict.fromkeys(files)]):
                if result.error:
                    errors.append(f"{result.video.path}: {result.error}")
                else:
                    by_file[result.video.path] = self.describe(result.spans[0])
                advance(1)
        return {file: by_file[file] for file in files if file in by_file}, errors

    def extract(self, videos: Sequence[Video]) -> Iterator[Extracted]:
        """Many videos' features, in the order that they are ready."""
        with closing(self._extractor.run(videos, min(worker_count(), len(videos)))) as results:
            yield from results

    def describe(self, features: Sequence[Features]) -> list[Caption]:
        return self.decoder.captions(self.batch_of(features))[0]

    def batch_of(self, features: Sequence[Features]) -> list[Stream]:
        for (name, card), stream in zip(self.streams.items(), features, strict=True):
            if stream.values.shape[-1] != card.shape[-1]:
                raise VidcapError(
                    f"the model's stream {name!r} was {card.shape[-1]} wide in training, and this "
                    f"vidcap's {card.recipe} is {stream.values.shape[-1]} wide: train it again"
                )
        return moved([padded([stream.values]) for stream in features], self.decoder.device)

    def _captions_of(self, files: Sequence[Path]) -> list[str]:
        by_file, errors = self.rank_files(files) if files else ({}, [])
        if errors:
            raise VidcapError("\n".join(errors))
        return [by_file[file][0].text for file in files]

    @cached_property
    def _extractor(self) -> Extractor:
        features = []
        for name, stream in self.streams.items():
            with at(f"the model's stream {name!r}"):
                features.append(recover(stream.recipe, self._weights))
        return Extractor(features)
