"""p-RNN's sentence generator (Yu et al., CVPR 2016). A clip has one sentence, so no paragraphs."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vidcap.catalog.models import PRnnSettings
from vidcap.models.base import Attention, Step
from vidcap.models.layers import Additive, Memory, beside, blank, several
from vidcap.models.neural import NeuralModel
from vidcap.models.streams import Stream, StreamShape, total_width

Encoding = tuple[Memory, ...]

_GAIN, _SLOPE = 1.7159, 2 / 3


def scaled_tanh(values: Tensor) -> Tensor:
    return _GAIN * (_SLOPE * values).tanh()


class _ScaledAdditive(Additive):
    gain, slope = _GAIN, _SLOPE


class PRnn(NeuralModel):
    """The GRU sees only words. Each stream is attended to, and joins in the multimodal layer."""

    def __init__(self, settings: PRnnSettings, shapes: Sequence[StreamShape], words: int) -> None:
        size, embedded = settings.hidden_size, settings.embedding_size
        super().__init__(settings, shapes, words, embedded)
        self.gates = nn.Linear(embedded + size, 2 * size)
        self.candidate = nn.Linear(embedded + size, size)
        self.attention = several(
            _ScaledAdditive(size, shape.width, settings.attention_size) for shape in shapes
        )
        self.multimodal = nn.Linear(total_width(shapes) + size, settings.multimodal_size)
        self.hidden = nn.Linear(settings.multimodal_size, embedded)
        self.output.weight = self.embedding.weight  # the softmax reads the embedding, transposed
        nn.init.normal_(self.embedding.weight, std=embedded**-0.5)

    def encode(self, streams: Sequence[Stream]) -> Encoding:
        return tuple(
            attend.memory(self.dropout(stream.frames()), stream.mask)
            for attend, stream in zip(self.attention, streams, strict=True)
        )

    def start(self, encoding: Encoding) -> Tensor:
        return blank(encoding[0].values, self.candidate.out_features)

    def step(self, encoding: Encoding, state: Tensor, words: Tensor) -> Step:
        looks = [attend(m, state) for attend, m in zip(self.attention, encoding, strict=True)]
        word = self.embedding(words)
        reset, update = self.gates(beside(word, state)).sigmoid().chunk(2, -1)
        state = update * state + (1 - update) * self.candidate(beside(word, reset * state)).relu()
        contexts, weights = zip(*looks, strict=True)
        return Step(torch.cat([*contexts, state], -1), state, Attention(weights))

    def logits(self, outputs: Tensor) -> Tensor:
        multimodal = self.dropout(scaled_tanh(self.multimodal(outputs)))
        logits: Tensor = self.output(scaled_tanh(self.hidden(multimodal)))
        return logits
