"""p-RNN's sentence generator (Yu et al., CVPR 2016). A clip has one sentence, so no paragraphs."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vidcap.catalog.models import PRnnSettings
from vidcap.models.base import Attention, Step
from vidcap.models.layers import AdditiveAttention, Memory, concat_features, module_list, zero_state
from vidcap.models.neural import NeuralModel
from vidcap.models.streams import Stream, StreamShape, total_width

Encoding = tuple[Memory, ...]


def scaled_tanh(values: Tensor) -> Tensor:
    return 1.7159 * (2 / 3 * values).tanh()


class _ScaledAttention(AdditiveAttention):
    def activation(self, values: Tensor) -> Tensor:
        return scaled_tanh(values)


class PRnn(NeuralModel):
    """The GRU sees only words. Each stream is attended to, and joins in the multimodal layer."""

    def __init__(
        self, settings: PRnnSettings, shapes: Sequence[StreamShape], vocabulary_size: int
    ) -> None:
        size, embedded = settings.hidden_size, settings.embedding_size
        super().__init__(settings, shapes, vocabulary_size, embedded)
        self.gates = nn.Linear(embedded + size, 2 * size)
        self.candidate = nn.Linear(embedded + size, size)
        self.attention = module_list(
            _ScaledAttention(size, shape.width, settings.attention_size) for shape in shapes
        )
        self.multimodal = nn.Linear(total_width(shapes) + size, settings.multimodal_size)
        self.hidden = nn.Linear(settings.multimodal_size, embedded)
        self.output.weight = self.embedding.weight  # the softmax reads the embedding, transposed
        nn.init.normal_(self.embedding.weight, std=embedded**-0.5)

    def video_weights(self) -> list[Tensor]:
        of_contexts = self.multimodal.weight[:, : -self.candidate.out_features]
        return [of_contexts, *(attention.key.weight for attention in self.attention)]

    def encode(self, streams: Sequence[Stream]) -> Encoding:
        return tuple(
            attend.memory(self.dropout(stream.frames()), stream.mask)
            for attend, stream in zip(self.attention, streams, strict=True)
        )

    def start(self, encoding: Encoding) -> Tensor:
        return zero_state(encoding[0].values, self.candidate.out_features)

    def step(self, encoding: Encoding, state: Tensor, words: Tensor) -> Step:
        attended = [attend(m, state) for attend, m in zip(self.attention, encoding, strict=True)]
        word = self.embedding(words)
        reset, update = self.gates(concat_features(word, state)).sigmoid().chunk(2, -1)
        state = (
            update * state
            + (1 - update) * self.candidate(concat_features(word, reset * state)).relu()
        )
        contexts, weights = zip(*attended, strict=True)
        return Step(torch.cat([*contexts, state], -1), state, Attention(weights))

    def logits(self, outputs: Tensor) -> Tensor:
        multimodal = self.dropout(scaled_tanh(self.multimodal(outputs)))
        logits: Tensor = self.output(scaled_tanh(self.hidden(multimodal)))
        return logits
