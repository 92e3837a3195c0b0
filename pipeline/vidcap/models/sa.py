"""SA (Yao et al., ICCV 2015): soft attention straight over the frames' features."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidcap.catalog.models import SaSettings
from vidcap.models.base import Attention, Captions, Step, TeacherForcing
from vidcap.models.layers import AdditiveAttention, Lstm, LstmState, Memory, concat_features
from vidcap.models.neural import NeuralModel
from vidcap.models.streams import Stream, StreamShape, join_frames, masked_mean, total_width
from vidcap.text.vocabulary import PAD


class Sa(NeuralModel):
    def __init__(
        self,
        settings: SaSettings,
        shapes: Sequence[StreamShape],
        vocabulary_size: int,
        width: int = 0,
    ) -> None:
        """`width` is that of what is attended to, where a subclass makes it."""
        size, embedded = settings.hidden_size, settings.embedding_size
        super().__init__(settings, shapes, vocabulary_size, embedded)
        width = width or total_width(shapes)
        self.coverage = settings.coverage
        self.first_state = nn.Linear(width, 2 * size)
        self.attention = AdditiveAttention(size, width, settings.attention_size)
        self.gate = nn.Linear(size, 1)
        self.decoder = Lstm(embedded + width, size)
        self.readout = nn.Linear(size + width, embedded)

    def encode(self, streams: Sequence[Stream]) -> Memory:
        frames, mask = join_frames(streams)
        return self.attention.memory(self.dropout(frames), mask)

    def start(self, encoding: Memory) -> LstmState:
        mean = masked_mean(encoding.values, encoding.mask)[:, None]
        h, c = self.first_state(mean).tanh().chunk(2, -1)
        return h, c

    def step(self, encoding: Memory, state: LstmState, words: Tensor) -> Step:
        context, weights = self.attention(encoding, state[0])
        context = context * self.gate(state[0]).sigmoid()
        word = self.embedding(words)
        state = self.decoder(state, word, context)
        output = (self.readout(concat_features(self.dropout(state[0]), context)) + word).tanh()
        return Step(output, state, Attention((weights,)))

    def loss(
        self, encoding: Memory, captions: Captions, forced: TeacherForcing, smoothing: float
    ) -> Tensor:
        """Adds a push for each frame's attention, summed over a caption's words, towards 1."""
        real = captions.words != PAD
        by_position = [
            F.pad(attention.frames[0], (0, 0, 0, real.shape[1] - rows))
            for attention, rows in zip(forced.attention, captions.active_rows, strict=True)
        ]
        received = (torch.stack(by_position, 2) * real[:, :, : len(by_position), None]).sum(2)
        gaps = masked_mean(((1 - received) ** 2).mT, encoding.mask)  # (videos, rows)
        penalty = (gaps * real[:, :, 0]).sum()
        return super().loss(encoding, captions, forced, smoothing) + self.coverage * penalty
