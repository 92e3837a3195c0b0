"""Scoring any number of systems against one set of references."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from vidcap.scoring.chrf import chrf_signature
from vidcap.scoring.language import Language
from vidcap.scoring.meaning import SentenceModel, WordSupport, compare_meanings
from vidcap.scoring.metrics import (
    CAPTION_METRICS,
    Comparison,
    ImageTextSpace,
    Metrics,
    Statistics,
    metrics_in_language,
    statistic_columns,
)
from vidcap.support.files import digest
from vidcap.support.version import __version__
from vidcap.text.cider import Cider

_SHUFFLES = 20


@dataclass(frozen=True)
class Scored:
    statistics: Statistics  # a row for each video, in the order of the references
    shuffled_cider: float  # when each video gets another's features, and so that one's caption
    word_support: list[WordSupport] | None  # for each video, if Support is among the metrics


class Scorer:
    def __init__(
        self,
        references: Mapping[str, Sequence[str]],
        metrics: Metrics = CAPTION_METRICS,
        image_text: ImageTextSpace | None = None,
        with_jars: bool = False,
        language: Language | None = None,
        sentence_model: SentenceModel | None = None,
    ) -> None:
        """`with_jars` tokenises and aligns in Java, as pycocoevalcap does.

        `metrics` are as for English. The attribute has those that fit the language.
        """
        texts = [text for captions in references.values() for text in captions]
        self._with_jars, self._language = with_jars, language or Language.of(texts)
        self.ids, self._image_text = list(references), image_text
        self._sentence_model = sentence_model
        self.metrics = metrics_in_language(metrics, self._language.is_english)
        self._written_references = list(references.values())
        tokenized = iter(self._language.tokenize(texts, with_jars))
        self._references = [
            list(islice(tokenized, len(captions))) for captions in references.values()
        ]
        self.signature = (
            f"scorer:vidcap-{__version__}|{self._language.signature(with_jars)}"
            f"|videos:{len(references)}|refs:{digest(dict(references))[:8]}"
        )
        if "chrF" in self.metrics:
            self.signature += f"|{chrf_signature()}"
        if image_text:
            self.signature += f"|clipscore:{image_text.name}"
        if sentence_model:
            self.signature += f"|meaning:{sentence_model.name}"

    def score(self, systems: Sequence[Mapping[str, str]]) -> list[Scored]:
        """Score each system's captions, by id. One that two systems share is measured once."""
        by_system = [list(enumerate(system[id] for id in self.ids)) for system in systems]
        distinct = list(dict.fromkeys(pair for pairs in by_system for pair in pairs))
        written = [caption for _, caption in distinct]
        texts = self._language.tokenize(written, self._with_jars)
        tokenized = dict(zip(distinct, texts, strict=True))
        model = self._sentence_model
        meanings = compare_meanings(model, distinct, self._written_references) if model else []
        # With two threads, METEOR's alignment runs beside the other metrics.
        with ThreadPoolExecutor(2) as threads:
            comparison = Comparison(
                self._references,
                [(video, text) for (video, _), text in tokenized.items()],
                written,
                self._written_references,
                self.ids,
                self._image_text,
                self._with_jars,
                meanings,
                self._cider,
            )
            statistics = statistic_columns(self.metrics)
            columns = list(threads.map(lambda part: part.measure(comparison), statistics))
        by_caption = dict(zip(distinct, np.column_stack(columns), strict=True))
        words = {
            pair: meaning.word_support for pair, meaning in zip(distinct, meanings, strict=False)
        }
        return [
            Scored(
                np.array([by_caption[pair] for pair in pairs]),
                _shuffled(self._cider, [tokenized[pair] for pair in pairs]),
                [words[pair] for pair in pairs] if "Support" in self.metrics else None,
            )
            for pairs in by_system
        ]

    def ciders(self, captions: Mapping[str, str]) -> list[float]:
        """Each video's CIDEr-D alone. One with no caption gets 0."""
        texts = self._language.tokenize([captions.get(id, "") for id in self.ids], self._with_jars)
        return list(self._cider.score([text.split() for text in texts]).tolist())

    @cached_property
    def _cider(self) -> Cider:
        return Cider([[text.split() for text in texts] for texts in self._references])


def _shuffled(cider: Cider, texts: Sequence[str]) -> float:
    """The mean over several shuffles, in none of which a video keeps its own caption."""
    random, sentences, scores = np.random.default_rng(0), [text.split() for text in texts], []
    for _ in range(max(1, min(_SHUFFLES, 10_000 // len(texts)))):
        ring = random.permutation(len(sentences))
        scores.append(cider.score([sentences[video] for video in np.roll(ring, 1)], ring).mean())
    return float(np.mean(scores))
