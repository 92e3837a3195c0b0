"""Features of any spans of one video, as a store of those spans would hold them."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path

from vidcap.backbones.resolve import Extractable
from vidcap.extraction.extractor import Extracted, Extractor, Video
from vidcap.extraction.stores import WholeVideoExtractor
from vidcap.media.jobs import Span
from vidcap.store.rows import cause_of_overrun, within


class SpanExtractor:
    """An extractor of spans. Features with `fps` are cut from the whole video's."""

    def __init__(self, features: Sequence[Extractable]) -> None:
        self._features = features
        counted = [feature for feature in features if not feature.recipe.fps]
        self._extractor = Extractor(counted) if counted else None
        self._by_time = [WholeVideoExtractor(f) if f.recipe.fps else None for f in features]

    def run(self, path: Path, spans: Sequence[Span]) -> Generator[Extracted, None, None]:
        video = Video(str(path), path, tuple(spans))
        wholes = [whole.features(path) if whole else None for whole in self._by_time]
        clips = (Extracted(video, number, []) for number in range(len(spans)))
        for clip in self._extractor.run([video], workers=1) if self._extractor else clips:
            span, counted = spans[clip.span], iter(clip.features)
            causes = [clip.error, *(cause_of_overrun(whole, span) for whole in wholes if whole)]
            if error := next(filter(None, causes), None):
                yield replace(clip, features=[], error=error)
            else:
                features = [
                    within(whole, span, feature.recipe) if whole else next(counted)
                    for whole, feature in zip(wholes, self._features, strict=True)
                ]
                yield replace(clip, features=features)
