"""A video-language model with no training, as a `System`."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch

from vidcap.backbones.pretrained import tower_feature
from vidcap.backbones.resolve import resolve
from vidcap.captioning.searching import SearchingSystem, changed
from vidcap.captioning.system import ClipFeatures
from vidcap.catalog.backbones import TOKENS
from vidcap.catalog.models import PRETRAINED_MODEL
from vidcap.config.params import architecture
from vidcap.config.sections import DecodeParams
from vidcap.models.streams import Stream
from vidcap.models.vlm import PretrainedVlm
from vidcap.scoring.cider import Frequencies
from vidcap.training.model_folder import ModelCard, ModelFolder, StreamCard


class VideoLanguageModel(SearchingSystem):
    run_name = "pretrained"

    def __init__(self, card: ModelCard, options: DecodeParams) -> None:
        settings = card.model.typed_settings()
        tokenizer = PretrainedVlm.fit_tokenizer(settings, (), 1)
        options = options.model_copy(update={"retrieved_consensus": False})  # it has no captions
        super().__init__(card, PretrainedVlm(settings, tokenizer), tokenizer, options)

    @classmethod
    def load(cls, folder: ModelFolder, seed: int | None, decode: Mapping[str, Any]) -> Self:
        return cls(folder.card, changed(folder.decode, decode))

    @classmethod
    def of_settings(cls, settings: Mapping[str, Any]) -> Self:
        """With no folder, from the keys of an experiment and of its `decode`."""
        decode = {key: settings[key] for key in settings.keys() & DecodeParams.model_fields}
        own = {key: settings[key] for key in settings.keys() - decode.keys()}
        model = architecture(PRETRAINED_MODEL, own)
        typed = model.typed_settings()
        options = changed(DecodeParams(max_words=typed.max_words), decode)
        recipe = resolve(tower_feature(typed.checkpoint, typed.frames)).recipe
        return cls(ModelCard(model=model, streams={TOKENS: StreamCard(recipe=recipe)}), options)

    @property
    def frequencies(self) -> Frequencies:
        """With no captions to count them in, all n-grams are equally rare."""
        return Frequencies(np.zeros(0, np.uint64), np.zeros(0, np.int64), videos=2)

    def _streams(self, clips: Sequence[ClipFeatures]) -> list[Stream]:
        """The tokens, and the times that the prompt tells. Those count from the clip's start."""
        (tokens,) = super()._streams(clips)
        times = torch.zeros(*tokens.mask.shape, 1, 2, dtype=torch.float64)
        for row, clip in zip(times, clips, strict=True):
            (features,) = clip.features
            assert features.span is not None
            start, end = features.span
            row[: len(features.seconds), 0, 0] = torch.tensor(features.seconds - start)
            row[:, 0, 1] = end - start
        return [tokens, Stream(times.to(self.device), tokens.mask)]
