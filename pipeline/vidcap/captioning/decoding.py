"""From a batch of features to sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vidcap.catalog.models import model_entry
from vidcap.config.sections import DecodeParams
from vidcap.decoding.beam import Hypothesis, search_within_memory
from vidcap.decoding.consensus import agreement, repeatable_samples
from vidcap.decoding.ensemble import Ensemble
from vidcap.models.caption_memory import Retrieved, memory_of
from vidcap.models.streams import Stream, videos_of
from vidcap.scoring.agreement import weighted_agreement
from vidcap.scoring.cider import Frequencies
from vidcap.support.devices import devices
from vidcap.support.errors import VidcapError
from vidcap.support.memory import PieceLimit, memory_for
from vidcap.text.tokens import detokenize
from vidcap.training.model_folder import ModelFolder


@dataclass(frozen=True)
class Caption:
    words: tuple[str, ...]  # the model's tokens
    score: float  # the log probability or, with consensus, the expected CIDEr-D
    text: str = ""  # the finished caption; by default, the tokens joined as words

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", self.text or detokenize(self.words))


class Decoder:
    """One seed, or several as an ensemble. It computes in float32, so batches change no caption."""

    def __init__(self, folder: ModelFolder, seeds: Sequence[int], options: DecodeParams) -> None:
        if not model_entry(folder.card.model.name).is_neural:  # it has one sentence to give
            options = DecodeParams(max_words=options.max_words)
        self.folder, self.options, self.device = folder, options, devices()[0]
        self.seeds = tuple(seeds)
        models = [folder.model(seed) for seed in seeds]
        model = Ensemble(models) if len(models) > 1 else models[0]
        with memory_for("the model"):
            self.model = model.to(self.device).eval()
        self._video_limit, self._sample_limit = PieceLimit("video"), PieceLimit("sample")

    def captions(self, streams: Sequence[Stream]) -> list[list[Caption]]:
        """Each video's captions, best first."""
        beams = search_within_memory(self.model, streams, self.options, self._video_limit)
        captions = [[self._caption(hypothesis) for hypothesis in beam] for beam in beams]
        if not (self.options.consensus or self.options.retrieved_consensus):
            return captions
        return [
            self._by_consensus(beam, videos_of(streams, slice(video, video + 1)))
            for video, beam in enumerate(captions)
        ]

    def _caption(self, hypothesis: Hypothesis) -> Caption:
        tokens = self.folder.tokenizer.decode(hypothesis.words)
        return Caption(tuple(tokens), hypothesis.score, self.folder.tokenizer.join(tokens))

    def _by_consensus(self, beam: list[Caption], video: Sequence[Stream]) -> list[Caption]:
        """Rank by agreement with the model's samples, with retrieved captions, or with both."""
        tokenizer, texts, votes = self.folder.tokenizer, [caption.text for caption in beam], []
        if self.options.retrieved_consensus:
            others, shares = self._retrieved(video).texts(0, tokenizer)
            texts = [*dict.fromkeys([*texts, *others])]  # those may win too
            votes.append(weighted_agreement(texts, others, shares, self._frequencies))
        if count := self.options.consensus:
            max_words = self.options.max_words
            samples = repeatable_samples(self.model, video, count, max_words, self._sample_limit)
            others = [tokenizer.to_text(ids) for ids in samples]
            votes.append(np.array(agreement(texts, others, self._frequencies)))
        scores, written = np.mean(votes, 0), {caption.text: caption.words for caption in beam}
        ranked = [(texts[at], scores[at]) for at in np.argsort(-scores, kind="stable")[: len(beam)]]
        return [
            Caption(written.get(text) or tuple(tokenizer.split(text)), float(score), text)
            for text, score in ranked
        ]

    def _retrieved(self, video: Sequence[Stream]) -> Retrieved:
        """Every seed has the same memory."""
        model = self.model.members[0] if isinstance(self.model, Ensemble) else self.model
        memory, standardise = memory_of(model), model.standardise[0]
        if memory is None:
            raise VidcapError("retrieved_consensus needs a model that retrieves captions")
        return memory.search(standardise.centred_mean(standardise(video[0])))

    @cached_property
    def _frequencies(self) -> Frequencies:
        memory = memory_of(self.model)
        return memory.frequencies() if memory else self.folder.frequencies()
