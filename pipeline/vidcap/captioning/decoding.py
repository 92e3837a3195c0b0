"""From a batch of features to sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from vidcap.catalog.models import model_entry
from vidcap.config.sections import DecodeParams
from vidcap.devices import devices
from vidcap.models.base import Nested, map_tensors
from vidcap.models.ensemble import Ensemble
from vidcap.models.folder import ModelFolder
from vidcap.models.search import beam_search, sample
from vidcap.models.streams import Stream
from vidcap.scoring.cider import Cider, Frequencies
from vidcap.text.tokens import detokenize
from vidcap.text.vocabulary import END, SPECIALS


@dataclass(frozen=True)
class Caption:
    words: tuple[str, ...]
    score: float  # the log probability or, with consensus, the expected CIDEr-D

    @property
    def text(self) -> str:
        return detokenize(self.words)


class Decoder:
    """One seed, or several as an ensemble. It computes in float32, so batches change no caption."""

    def __init__(self, folder: ModelFolder, seeds: Sequence[int], options: DecodeParams) -> None:
        if not model_entry(folder.card.model.name).is_neural:  # it has one sentence to give
            options = DecodeParams(max_words=options.max_words)
        self.folder, self.options, self.device = folder, options, devices()[0]
        models = [folder.model(seed) for seed in seeds]
        self.model = (Ensemble(models) if len(models) > 1 else models[0]).to(self.device).eval()

    @torch.no_grad()
    def captions(self, streams: Sequence[Stream]) -> list[list[Caption]]:
        """Each video's captions, best first."""
        encoding, decode = self.model.watch(streams), self.folder.vocabulary.decode
        beams = [
            [Caption(tuple(decode(found.words)), found.score) for found in beam]
            for beam in beam_search(self.model, encoding, self.options)
        ]
        if not self.options.consensus:
            return beams
        return [self._by_consensus(beam, encoding, video) for video, beam in enumerate(beams)]

    def _by_consensus(self, beam: list[Caption], encoding: Nested, video: int) -> list[Caption]:
        """Rank the beam by CIDEr-D against captions drawn from the model itself."""
        own = map_tensors(lambda tensor: tensor[video : video + 1], encoding)
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(0)  # for each video alone, so that its company does not matter
            drawn, _ = sample(self.model, own, self.options.consensus, self.options.max_words)
        references = [
            [*self.folder.vocabulary.decode(row), SPECIALS[END]] for row in drawn[0].tolist()
        ]
        candidates = [[*caption.words, SPECIALS[END]] for caption in beam]
        scores = Cider([references], self._frequencies).score(candidates, np.zeros(len(beam), int))
        return [
            Caption(beam[at].words, float(scores[at])) for at in np.argsort(-scores, kind="stable")
        ]

    @cached_property
    def _frequencies(self) -> Frequencies:
        return self.folder.frequencies()
