"""MAAM (Fakoor et al., 2016): attention that remembers what it has attended to."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vidcap.catalog.models import MaamSettings
from vidcap.models.base import Attention, Step
from vidcap.models.initialising import pass_on
from vidcap.models.layers import (
    AdditiveAttention,
    Lstm,
    LstmState,
    Memory,
    concat_features,
    matrices,
    module_list,
)
from vidcap.models.neural import NeuralModel
from vidcap.models.streams import Stream, StreamShape, join, total_width

Encoding = tuple[Memory, Tensor]  # the encoder's states, and its attention to locations
State = tuple[LstmState, LstmState, LstmState]  # the memory, and the decoder's two layers


class Maam(NeuralModel):
    """Location attention reads the first stream. Any others are joined to it, frame by frame."""

    def __init__(
        self, settings: MaamSettings, shapes: Sequence[StreamShape], vocabulary_size: int
    ) -> None:
        size, remembered = settings.hidden_size, settings.memory_size
        super().__init__(settings, shapes, vocabulary_size, size)
        self.locations = nn.Linear(size, shapes[0].regions, bias=False)  # W_p
        self.encoder = module_list([Lstm(total_width(shapes), size), Lstm(size, size)])
        self.attention = AdditiveAttention(size + remembered, size, settings.attention_size)
        self.memory = Lstm(size, remembered)
        self.decoder = module_list(
            [Lstm(settings.embedding_size + remembered, size), Lstm(size, size)]
        )
        # The video passes through five LSTMs. In the decoder's two, half of the cells carry it.
        for lstm in (*self.encoder, self.memory):
            pass_on(lstm, inputs=slice(-lstm.size), cells=lstm.size)
        pass_on(self.decoder[0], inputs=slice(settings.embedding_size, -size), cells=size // 2)
        pass_on(self.decoder[1], inputs=slice(size // 2), cells=size // 2)

    def video_weights(self) -> list[Tensor]:
        return matrices(self.encoder, self.memory)

    def encode(self, streams: Sequence[Stream]) -> Encoding:
        first, *others = streams
        flat, mask = join(
            [(first.values.flatten(2), first.mask), *((s.frames(), s.mask) for s in others)]
        )
        grid = first.values.shape[2:]
        lower = upper = self.encoder[0].start(flat)
        states, location_weights = [], []
        for frame in flat.unbind(1):
            regions, rest = (
                frame[:, : grid.numel()].unflatten(1, grid),
                frame[:, None, grid.numel() :],
            )
            weights = self.locations(upper[0]).softmax(-1)  # from the state before, alone
            location_weights.append(weights)
            lower = self.encoder[0](lower, self.dropout(concat_features(weights @ regions, rest)))
            upper = self.encoder[1](upper, lower[0])
            states.append(upper[0])
        return self.attention.memory(torch.cat(states, 1), mask), torch.cat(location_weights, 1)

    def start(self, encoding: Encoding) -> State:
        like = encoding[1]
        return self.memory.start(like), self.decoder[0].start(like), self.decoder[1].start(like)

    def step(self, encoding: Encoding, state: State, words: Tensor) -> Step:
        memory, lower, upper = state
        context, weights = self.attention(encoding[0], concat_features(upper[0], memory[0]))
        memory = self.memory(memory, context)
        lower = self.decoder[0](lower, self.embedding(words), memory[0])
        upper = self.decoder[1](upper, lower[0])
        return Step(upper[0], (memory, lower, upper), Attention((weights,)))

    def regions(self, encoding: Encoding) -> Tensor | None:
        return encoding[1] if encoding[1].shape[-1] > 1 else None
