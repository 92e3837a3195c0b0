"""Captioners that are fitted in one go and choose a whole sentence, behind the same interface."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from vidcap.models.base import CaptionModel, Step
from vidcap.models.streams import StreamShape
from vidcap.text.vocabulary import END, Vocabulary

Sentences = Sequence[Sequence[str]]


class FittedModel(CaptionModel):
    """`encode` gives each video's sentence as (videos, length) words, and `step` reads it out."""

    def __init__(self, settings: Any, shapes: Sequence[StreamShape], vocabulary_size: int) -> None:
        super().__init__(settings, shapes, vocabulary_size)
        self.vocabulary_size = vocabulary_size

    def fit(self, videos: Tensor, captions: Sequence[Sentences], vocabulary: Vocabulary) -> None:
        """From each training video's standardised mean feature, and its captions."""
        raise NotImplementedError

    def keep(self, **tensors: Tensor) -> None:
        for name, tensor in tensors.items():
            self.register_buffer(name, tensor)

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **options: Any) -> Any:
        """What was fitted has sizes that only the data knew."""
        self.keep(**{name: tensor for name, tensor in state_dict.items() if "." not in name})
        return super().load_state_dict(state_dict, *args, **options)

    def start(self, encoding: Tensor) -> Tensor:
        return encoding.new_zeros(len(encoding), 1)

    def step(self, encoding: Tensor, state: Tensor, words: Tensor) -> Step:
        chosen = encoding.gather(1, state.clamp(max=encoding.shape[1] - 1))
        return Step(chosen[..., None], state + 1)

    def logits(self, outputs: Tensor) -> Tensor:
        return 1e4 * F.one_hot(outputs[..., 0], self.vocabulary_size).float()


def padded_token_ids(sentences: Sentences, vocabulary: Vocabulary) -> Tensor:
    token_ids = [torch.tensor(vocabulary.encode(sentence)) for sentence in sentences]
    return pad_sequence(token_ids, batch_first=True, padding_value=END)
