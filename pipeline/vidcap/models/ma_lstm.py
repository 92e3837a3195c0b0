"""MA-LSTM and M-LSTM (ACM Multimedia 2017): an LSTM for each stream, fused into one decoder.

Equation numbers are the paper's. docs/readings.md says where we had to choose a reading.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vidcap.catalog.models import MaLstmSettings, MLstmSettings
from vidcap.models.base import Attention, Step
from vidcap.models.fusion import FUSIONS
from vidcap.models.layers import (
    Additive,
    Lstm,
    LstmState,
    Memory,
    masked_softmax,
    run_lstm,
    several,
)
from vidcap.models.neural import NeuralModel
from vidcap.models.streams import Stream, StreamShape


class Encoding(NamedTuple):
    fused: LstmState
    memories: tuple[Memory, ...]


class MLstm(NeuralModel):
    """The video reaches the decoder only through its first state."""

    def __init__(
        self, settings: MLstmSettings, shapes: Sequence[StreamShape], words: int, context: int = 0
    ) -> None:
        size = settings.hidden_size
        super().__init__(settings, shapes, words, size)
        self.projections = several(nn.Linear(shape.width, size) for shape in shapes)
        self.encoders = several(nn.LSTM(size, size, batch_first=True) for _ in shapes)
        self.fusion = FUSIONS[settings.fusion](len(shapes), size)
        self.decoder = Lstm(settings.embedding_size + context, size)

    def encode(self, streams: Sequence[Stream]) -> Encoding:
        finals, memories = [], []
        for place, stream in enumerate(streams):
            inputs = self.projections[place](self.dropout(stream.frames()))
            outputs, final = run_lstm(self.encoders[place], inputs, stream.mask)
            finals.append(final)
            memories += self.remember(place, inputs, outputs, stream.mask)
        return Encoding(self.fusion(finals), tuple(memories))

    def remember(self, place: int, inputs: Tensor, outputs: Tensor, mask: Tensor) -> list[Memory]:
        return []

    def start(self, encoding: Encoding) -> LstmState:
        return encoding.fused

    def step(self, encoding: Encoding, state: LstmState, words: Tensor) -> Step:
        state = self.decoder(state, self.embedding(words))
        return Step(state[0], state)  # eq. 15


class MaLstm(MLstm):
    """M-LSTM with attention over each stream's times, and then over the streams."""

    def __init__(self, settings: MaLstmSettings, shapes: Sequence[StreamShape], words: int) -> None:
        size, attention = settings.hidden_size, settings.attention_size
        super().__init__(settings, shapes, words, context=size)
        self.attend_to_inputs = settings.attend_to == "inputs"
        self.temporal = several(Additive(size, size, attention) for _ in shapes)
        self.modality = Additive(size, size, attention)

    def remember(self, place: int, inputs: Tensor, outputs: Tensor, mask: Tensor) -> list[Memory]:
        values = inputs if self.attend_to_inputs else outputs
        return [self.temporal[place].memory(values, mask)]

    def step(self, encoding: Encoding, state: LstmState, words: Tensor) -> Step:
        h = state[0]
        looks = [attend(m, h) for attend, m in zip(self.temporal, encoding.memories, strict=True)]
        contexts = torch.stack([context for context, _ in looks], 2)  # eq. 9-11
        summed = self.modality.query(h)[:, :, None] + self.modality.key(contexts)
        present = torch.stack([memory.mask[:, :1] for memory in encoding.memories], -1)
        shares = masked_softmax(self.modality.score(summed.tanh())[..., 0], present)  # eq. 13, 14
        context = (shares[..., None] * contexts).sum(2)  # eq. 12
        state = self.decoder(state, self.embedding(words), context)
        return Step(state[0], state, Attention(tuple(weights for _, weights in looks), shares))
