"""A `CaptionModel` as a `System`: it captions by beam search, and may rank by consensus."""

from collections.abc import Sequence

import numpy as np

from vidcap.config.sections import DecodeParams
from vidcap.decoding.beam import Hypothesis, search_within_memory
from vidcap.decoding.consensus import repeatable_samples
from vidcap.decoding.ensemble import Ensemble
from vidcap.models.base import CaptionModel
from vidcap.models.caption_memory import Retrieved, memory_of
from vidcap.models.streams import Stream, videos_of
from vidcap.support.devices import devices
from vidcap.support.errors import VidcapError
from vidcap.support.memory import PieceLimit, memory_for
from vidcap.systems.clip import Clip
from vidcap.systems.system import Caption, System
from vidcap.text.agreement import agreement, weighted_agreement
from vidcap.text.cider import Frequencies
from vidcap.text.tokenizer import Tokenizer
from vidcap.training.card import ModelCard
from vidcap.training.features import moved, padded


class SearchingSystem(System):
    """It computes in float32, so batches change no caption."""

    batch_size = 128

    def __init__(
        self, card: ModelCard, model: CaptionModel, tokenizer: Tokenizer, options: DecodeParams
    ) -> None:
        self.card = card
        self.tokenizer, self.options, self.device = tokenizer, options, devices()[0]
        with memory_for("the model"):
            self.model = model.to(self.device).eval()
        self.parameter_count = sum(parameter.numel() for parameter in model.parameters())
        self.batch_size = min(self.batch_size, model.max_beams_at_once or self.batch_size)
        self._video_limit, self._sample_limit = PieceLimit("video"), PieceLimit("sample")

    @property
    def frequencies(self) -> Frequencies:
        """Of n-grams, for consensus."""
        raise NotImplementedError

    def rank(self, clips: Sequence[Clip]) -> list[list[Caption]]:
        streams = self._streams(clips)
        beams = search_within_memory(self.model, streams, self.options, self._video_limit)
        captions = [[self._caption(hypothesis) for hypothesis in beam] for beam in beams]
        if not (self.options.consensus or self.options.retrieved_consensus):
            return captions
        return [
            self._by_consensus(beam, videos_of(streams, slice(video, video + 1)))
            for video, beam in enumerate(captions)
        ]

    def _streams(self, clips: Sequence[Clip]) -> list[Stream]:
        streams = []
        for name, card in self.card.streams.items():
            streams.append(padded([clip.features[name] for clip in clips]))
            if card.shape and (width := streams[-1].values.shape[-1]) != card.shape[-1]:
                raise VidcapError(
                    f"the model's stream {name!r} was {card.shape[-1]} wide in training, and this "
                    f"vidcap's {card.recipe} is {width} wide: train it again"
                )
        with memory_for("a group of videos' features"):
            return moved(streams, self.device)

    def _caption(self, hypothesis: Hypothesis) -> Caption:
        tokens = self.tokenizer.decode(hypothesis.token_ids)
        return Caption(self.tokenizer.join(tokens), hypothesis.score, tuple(tokens))

    def _by_consensus(self, beam: list[Caption], video: Sequence[Stream]) -> list[Caption]:
        """Rank by agreement with the model's samples, with retrieved captions, or with both."""
        tokenizer, texts, votes = self.tokenizer, [caption.text for caption in beam], []
        if self.options.retrieved_consensus:
            others, shares = self._retrieved(video).texts(0, tokenizer)
            texts = [*dict.fromkeys([*texts, *others])]  # those may win too
            votes.append(weighted_agreement(texts, others, shares, self.frequencies))
        if count := self.options.consensus:
            max_words = self.options.max_words
            samples = repeatable_samples(self.model, video, count, max_words, self._sample_limit)
            others = [tokenizer.to_text(ids) for ids in samples]
            votes.append(np.array(agreement(texts, others, self.frequencies)))
        scores, written = np.mean(votes, 0), {caption.text: caption.tokens for caption in beam}
        ranked = [(texts[at], scores[at]) for at in np.argsort(-scores, kind="stable")[: len(beam)]]
        return [
            Caption(text, float(score), written.get(text) or tuple(tokenizer.split(text)))
            for text, score in ranked
        ]

    def _retrieved(self, video: Sequence[Stream]) -> Retrieved:
        """Every seed has the same memory."""
        model = self.model.members[0] if isinstance(self.model, Ensemble) else self.model
        memory, standardise = memory_of(model), model.standardise[0]
        if memory is None:
            raise VidcapError("retrieved_consensus needs a model that retrieves captions")
        return memory.search(standardise.centred_mean(standardise(video[0])))
