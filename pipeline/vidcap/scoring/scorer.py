"""Scoring any number of systems against one set of references."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from vidcap.scoring.cider import Cider
from vidcap.scoring.metrics import (
    CAPTION_METRICS,
    Comparison,
    ImageTextSpace,
    Metrics,
    Statistics,
    statistic_columns,
)
from vidcap.scoring.ptb import ptb_tokenize
from vidcap.support.files import digest
from vidcap.support.version import __version__
from vidcap.text.tokens import is_mostly_latin, tokenize

_SHUFFLES = 20
_JARS, _OURS = ("meteor-1.5", "ptb-corenlp-3.4.1"), ("vidcap-meteor-1.5", "vidcap-ptb")


@dataclass(frozen=True)
class Scored:
    statistics: Statistics  # a row for each video, in the order of the references
    shuffled_cider: float  # when each video gets another's features, and so that one's caption


class Scorer:
    def __init__(
        self,
        references: Mapping[str, Sequence[str]],
        metrics: Metrics = CAPTION_METRICS,
        image_text: ImageTextSpace | None = None,
        with_jars: bool = False,
    ) -> None:
        """`with_jars` tokenises and aligns in Java, as pycocoevalcap does."""
        self._with_jars = with_jars
        self.ids, self.metrics, self._image_text = list(references), metrics, image_text
        self._written_references = list(references.values())
        texts = [text for captions in references.values() for text in captions]
        self._is_latin = is_mostly_latin(texts)
        tokenized = iter(self._tokenize(texts))
        self._references = [
            list(islice(tokenized, len(captions))) for captions in references.values()
        ]
        aligner, tokenizer = _JARS if with_jars else _OURS
        self.signature = (
            f"scorer:vidcap-{__version__}|align:{aligner}"
            f"|tok:{tokenizer if self._is_latin else 'unicode'}"
            f"|videos:{len(references)}|refs:{digest(dict(references))[:8]}"
        )
        if image_text:
            self.signature += f"|clipscore:{image_text.name}"

    def score(
        self,
        systems: Sequence[Mapping[str, str]],
        tables: Path | None = None,
        vocabulary: Iterable[str] = (),
    ) -> list[Scored]:
        """Score each system's captions, by id. One that two systems share is measured once.

        The jar's paraphrases are kept in `tables`, for any later systems within `vocabulary`.
        """
        by_system = [list(enumerate(system[id] for id in self.ids)) for system in systems]
        distinct = list(dict.fromkeys(pair for pairs in by_system for pair in pairs))
        written = [caption for _, caption in distinct]
        tokenized = dict(zip(distinct, self._tokenize(written), strict=True))
        # With two threads, METEOR's alignment runs beside the other metrics.
        with TemporaryDirectory() as spare, ThreadPoolExecutor(2) as threads:
            comparison = Comparison(
                self._references,
                [(video, text) for (video, _), text in tokenized.items()],
                tables or Path(spare),
                [*vocabulary],
                written,
                self._written_references,
                self.ids,
                self._image_text,
                self._with_jars,
            )
            statistics = statistic_columns(self.metrics)
            columns = list(threads.map(lambda part: part.measure(comparison), statistics))
        by_caption = dict(zip(distinct, np.column_stack(columns), strict=True))
        return [
            Scored(
                np.array([by_caption[pair] for pair in pairs]),
                _shuffled(comparison.cider, [tokenized[pair] for pair in pairs]),
            )
            for pairs in by_system
        ]

    def _tokenize(self, captions: Sequence[str]) -> list[str]:
        if self._is_latin:
            return ptb_tokenize(captions, self._with_jars)
        return [" ".join(tokenize(caption)) for caption in captions]


def _shuffled(cider: Cider, texts: Sequence[str]) -> float:
    """The mean over several shuffles, in none of which a video keeps its own caption."""
    random, sentences, scores = np.random.default_rng(0), [text.split() for text in texts], []
    for _ in range(max(1, min(_SHUFFLES, 10_000 // len(texts)))):
        ring = random.permutation(len(sentences))
        scores.append(cider.score([sentences[video] for video in np.roll(ring, 1)], ring).mean())
    return float(np.mean(scores))
