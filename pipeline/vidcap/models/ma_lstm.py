"""MA-LSTM and M-LSTM (ACM Multimedia 2017): an LSTM for each stream, fused into one decoder.

Equation numbers are the paper's. docs/papers.md says where we had to choose a reading.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vidcap.catalog.models import MaLstmSettings, MLstmSettings
from vidcap.models.base import Attention, Step
from vidcap.models.initialising import accumulate_inputs, hold_first_state, keep_variance
from vidcap.models.layers import (
    AdditiveAttention,
    Lstm,
    LstmState,
    Memory,
    masked_softmax,
    matrices,
    module_list,
    run_lstm,
)
from vidcap.models.neural import NeuralModel
from vidcap.models.streams import Stream, StreamShape


class Encoding(NamedTuple):
    fused: LstmState
    memories: tuple[Memory, ...]


class BasicFusion(nn.Module):
    """The encoders' last states as the decoder's first. An absent stream comes as zeros."""

    def __init__(self, streams: int, size: int) -> None:
        super().__init__()
        self.combine = nn.Linear(streams * size, size, bias=False)  # W_c

    def forward(self, states: Sequence[LstmState]) -> LstmState:
        hs, cs = zip(*states, strict=True)
        return self.combine(torch.cat(hs, -1)).tanh(), torch.stack(cs).sum(0)  # eq. 1, 2


class ChildSumFusion(nn.Module):
    """The same through a tree LSTM's cell, with a forget gate for each stream."""

    def __init__(self, streams: int, size: int) -> None:
        super().__init__()
        self.gates = nn.Linear(streams * size, 3 * size)  # each stream's W^i, W^o and W^g
        self.forget = module_list(nn.Linear(size, size) for _ in range(streams))
        for forget in self.forget:
            nn.init.constant_(forget.bias, 2.0)  # so that each stream's cells get through

    def forward(self, states: Sequence[LstmState]) -> LstmState:
        i, o, g = self.gates(torch.cat([h for h, _ in states], -1)).chunk(3, -1)  # eq. 3, 4
        cell: Tensor = i.sigmoid() * g.tanh()
        for forget, (h, c) in zip(self.forget, states, strict=True):
            cell = cell + forget(h).sigmoid() * c  # eq. 3, 5
        return o.sigmoid() * cell.tanh(), cell


FUSIONS = {"basic": BasicFusion, "child_sum": ChildSumFusion}


class MLstm(NeuralModel):
    """The video reaches the decoder only through its first state."""

    def __init__(
        self,
        settings: MLstmSettings,
        shapes: Sequence[StreamShape],
        vocabulary_size: int,
        context: int = 0,
    ) -> None:
        size = settings.hidden_size
        super().__init__(settings, shapes, vocabulary_size, size)
        self.projections = module_list(nn.Linear(shape.width, size) for shape in shapes)
        self.encoders = module_list(nn.LSTM(size, size, batch_first=True) for _ in shapes)
        self.fusion = FUSIONS[settings.fusion](len(shapes), size)
        self.decoder = Lstm(settings.embedding_size + context, size)
        for projection, encoder in zip(self.projections, self.encoders, strict=True):
            keep_variance(projection)
            accumulate_inputs(encoder)
        hold_first_state(self.decoder)

    def video_weights(self) -> list[Tensor]:
        return matrices(self.projections, self.encoders, self.fusion)

    def encode(self, streams: Sequence[Stream]) -> Encoding:
        finals, memories = [], []
        for place, stream in enumerate(streams):
            inputs = self.projections[place](self.dropout(stream.frames()))
            outputs, final = run_lstm(self.encoders[place], inputs, stream.mask)
            finals.append(final)
            memories += self.remember(place, inputs, outputs, stream.mask)
        return Encoding(self.fusion(finals), tuple(memories))

    def remember(self, place: int, inputs: Tensor, outputs: Tensor, mask: Tensor) -> list[Memory]:
        """What the decoder may attend to in the stream at `place`."""
        return []

    def start(self, encoding: Encoding) -> LstmState:
        return encoding.fused

    def step(self, encoding: Encoding, state: LstmState, words: Tensor) -> Step:
        state = self.decoder(state, self.embedding(words))
        return Step(state[0], state)  # eq. 15


class MaLstm(MLstm):
    """M-LSTM with attention over each stream's times, and then over the streams."""

    def __init__(
        self, settings: MaLstmSettings, shapes: Sequence[StreamShape], vocabulary_size: int
    ) -> None:
        size, attention = settings.hidden_size, settings.attention_size
        super().__init__(settings, shapes, vocabulary_size, context=size)
        self.attend_to_inputs = settings.attend_to == "inputs"
        self.temporal = module_list(AdditiveAttention(size, size, attention) for _ in shapes)
        self.modality = AdditiveAttention(size, size, attention)

    def remember(self, place: int, inputs: Tensor, outputs: Tensor, mask: Tensor) -> list[Memory]:
        values = inputs if self.attend_to_inputs else outputs
        return [self.temporal[place].memory(values, mask)]

    def step(self, encoding: Encoding, state: LstmState, words: Tensor) -> Step:
        h = state[0]
        attended = [
            attend(m, h) for attend, m in zip(self.temporal, encoding.memories, strict=True)
        ]
        contexts = torch.stack([context for context, _ in attended], 2)  # eq. 9-11
        summed = self.modality.query(h)[:, :, None] + self.modality.key(contexts)
        present = torch.stack([memory.mask[:, :1] for memory in encoding.memories], -1)
        shares = masked_softmax(self.modality.score(summed.tanh())[..., 0], present)  # eq. 13, 14
        context = (shares[..., None] * contexts).sum(2)  # eq. 12
        state = self.decoder(state, self.embedding(words), context)
        return Step(state[0], state, Attention(tuple(weights for _, weights in attended), shares))
