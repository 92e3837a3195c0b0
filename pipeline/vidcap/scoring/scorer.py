"""Scoring any number of systems against one set of references."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from importlib import metadata
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from vidcap.files import digest
from vidcap.scoring.cider import Cider
from vidcap.scoring.meteor import Meteor
from vidcap.scoring.metrics import Statistics
from vidcap.scoring.overlap import Overlap
from vidcap.scoring.paraphrases import paraphrases_for
from vidcap.scoring.ptb import ptb_tokenize
from vidcap.text.tokens import is_mostly_latin, tokenize

_SHUFFLES = 20


@dataclass(frozen=True)
class Scored:
    statistics: Statistics  # a row for each video, in the order of the references
    shuffled_cider: float  # when each video gets another's features, and so that one's caption


class Scorer:
    def __init__(self, references: Mapping[str, Sequence[str]]) -> None:
        self.ids = list(references)
        every = [caption for own in references.values() for caption in own]
        self._is_latin = is_mostly_latin(every)
        tokenized = iter(self._tokenize(every))
        self._references = [list(islice(tokenized, len(own))) for own in references.values()]
        self.signature = (
            f"pycocoevalcap:{metadata.version('pycocoevalcap')}"
            f"|tok:{'ptb' if self._is_latin else 'unicode'}"
            f"|videos:{len(references)}|refs:{digest(dict(references))[:8]}"
        )

    def score(
        self,
        systems: Sequence[Mapping[str, str]],
        tables: Path | None = None,
        vocabulary: Iterable[str] = (),
    ) -> list[Scored]:
        """Score each system's captions, by id. One that two systems share is aligned once.

        METEOR's paraphrases are kept in `tables`, for any later systems within `vocabulary`.
        """
        every = iter(self._tokenize([system[id] for system in systems for id in self.ids]))
        texts = [list(islice(every, len(self.ids))) for _ in systems]
        pairs = list(dict.fromkeys(pair for own in texts for pair in enumerate(own)))
        words = [*vocabulary, *(text for own in (*self._references, *texts) for text in own)]
        with (
            TemporaryDirectory() as spare,
            ThreadPoolExecutor(1) as thread,  # Java aligns while Python counts
            closing(Meteor(paraphrases_for(words, tables or Path(spare)))) as meteor,
        ):
            aligning = thread.submit(meteor.counts, [(t, self._references[v]) for v, t in pairs])
            overlaps = [Overlap(own) for own in self._references]
            bleu = [overlaps[video].bleu_counts(text) for video, text in pairs]
            rouge = [overlaps[video].rouge(text) for video, text in pairs]
            cider = Cider([[text.split() for text in own] for own in self._references])
            ciders = cider.score([text.split() for _, text in pairs], [video for video, _ in pairs])
            shuffled = [_shuffled(cider, own) for own in texts]
            rows = dict(
                zip(pairs, np.column_stack([bleu, aligning.result(), rouge, ciders]), strict=True)
            )
        return [
            Scored(np.array([rows[pair] for pair in enumerate(own)]), chance)
            for own, chance in zip(texts, shuffled, strict=True)
        ]

    def _tokenize(self, captions: Sequence[str]) -> list[str]:
        if self._is_latin:
            return ptb_tokenize(captions)
        return [" ".join(tokenize(caption)) for caption in captions]


def _shuffled(cider: Cider, texts: Sequence[str]) -> float:
    """The mean over several shuffles, in none of which a video keeps its own caption."""
    random, words, scores = np.random.default_rng(0), [text.split() for text in texts], []
    for _ in range(max(1, min(_SHUFFLES, 10_000 // len(texts)))):
        ring = random.permutation(len(words))
        scores.append(cider.score([words[video] for video in np.roll(ring, 1)], ring).mean())
    return float(np.mean(scores))
