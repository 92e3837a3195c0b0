"""A published video-language model that reads its vision tower's cached tokens."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from vidcap.config.params import changed_decoding
from vidcap.config.sections import DecodeParams
from vidcap.models.streams import Stream
from vidcap.models.vlm import PretrainedVlm
from vidcap.systems.clip import Clip
from vidcap.systems.searching import SearchingSystem
from vidcap.text.cider import Frequencies
from vidcap.training.card import ModelCard


class CachedTokensModel(SearchingSystem):
    def __init__(self, card: ModelCard, options: DecodeParams) -> None:
        settings = card.model.typed_settings()
        tokenizer = PretrainedVlm.fit_tokenizer(settings, (), 1)
        options = options.model_copy(update={"retrieved_consensus": False})  # it has no captions
        super().__init__(card, PretrainedVlm(settings, tokenizer), tokenizer, options)

    @classmethod
    def of_card(
        cls,
        card: ModelCard,
        options: DecodeParams,
        changes: Mapping[str, Any],
        folder: Path | None = None,
    ) -> Self:
        return cls(card, changed_decoding(options, changes))

    @property
    def frequencies(self) -> Frequencies:
        """With no captions to count them in, all n-grams are equally rare."""
        return Frequencies(np.zeros(0, np.uint64), np.zeros(0, np.int64), videos=2)

    def _streams(self, clips: Sequence[Clip]) -> list[Stream]:
        """The tokens, and the prompt's times and speech. Times count from the clip's start."""
        (tokens,) = super()._streams(clips)
        times = torch.zeros(*tokens.mask.shape, 1, 2, dtype=torch.float64)
        for row, clip in zip(times, clips, strict=True):
            (features,) = clip.streams.values()
            assert features.span is not None
            start, end = features.span
            row[: len(features.seconds), 0, 0] = torch.tensor(features.seconds - start)
            row[:, 0, 1] = end - start
        rows = [torch.tensor([*map(ord, clip.speech)], dtype=torch.long) for clip in clips]
        speech = pad_sequence(rows, batch_first=True, padding_value=-1).to(self.device)
        return [
            tokens,
            Stream(times.to(self.device), tokens.mask),
            Stream(speech[..., None, None], speech >= 0),
        ]
