"""Captioning a long video stretch by stretch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vidcap.captioning.decoding import Caption
from vidcap.media.jobs import Span
from vidcap.media.stretches import equal_spans, scene_spans
from vidcap.support.files import PathLike


@dataclass(frozen=True)
class Cue:
    """The captions, best first, of the seconds from `start` to `end`."""

    start: float
    end: float
    captions: list[Caption]


class SpanCaptioner:
    def cues(self, path: PathLike, every: float) -> list[Cue]:
        """Caption each stretch of `every` seconds. A short last one joins the one before it."""
        return self.caption_spans(path, equal_spans(Path(path), every))

    def scenes(self, path: PathLike) -> list[Cue]:
        """Caption each stretch between two cuts."""
        return self.caption_spans(path, scene_spans(Path(path)))

    def caption_spans(self, path: PathLike, spans: Sequence[Span]) -> list[Cue]:
        raise NotImplementedError
