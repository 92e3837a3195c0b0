"""MAM-RNN (IJCAI 2017): attention over the regions of each frame, then over the frames.

Equation numbers are the paper's. docs/papers.md says where we had to choose a reading.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vidcap.catalog.models import MamRnnSettings
from vidcap.models.base import Attention, CaptionModel, Step
from vidcap.models.layers import AdditiveAttention, Lstm, LstmState, Memory, concat_features
from vidcap.models.streams import Stream, StreamShape, join, masked_mean, total_width
from vidcap.support.errors import VidcapError


class Encoding(NamedTuple):
    frames: Memory  # without frame attention: one "frame", their mean
    regions: Tensor | None


class RegionAttention(nn.Module):
    """Attention over each frame's regions, steered by their weights in the frame before."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, size)  # W^r and b^r
        self.previous = nn.Parameter(torch.empty(size).uniform_(-1, 1))  # U^r
        self.score = nn.Parameter(torch.empty(size).uniform_(-1, 1) / size**0.5)  # w^r

    def forward(self, regions: Tensor) -> tuple[Tensor, Tensor]:
        """From (videos, times, regions, width): each frame's feature, and its regions' weights.

        Padding follows the real frames, so it cannot reach them.
        """
        videos, _, count, _ = regions.shape
        projected = self.project(regions)
        # Staying in the projection's number type keeps autocast from widening every frame.
        previous, score = self.previous.to(projected.dtype), self.score.to(projected.dtype)
        alpha, alphas = projected.new_full((videos, count), 1 / count), []
        for frame in projected.unbind(1):
            relevance = torch.addcmul(frame, previous, alpha[..., None]).tanh_() @ score  # eq. 14
            alpha = relevance.softmax(-1).to(projected.dtype)  # eq. 15
            alphas.append(alpha)
        weights = torch.stack(alphas, 1)
        return (weights[:, :, None] @ regions)[:, :, 0], weights  # eq. 13


class MamRnn(CaptionModel):
    """Region attention reads the first stream. Any others are joined to its frames."""

    def __init__(
        self, settings: MamRnnSettings, shapes: Sequence[StreamShape], vocabulary_size: int
    ) -> None:
        super().__init__(settings, shapes, vocabulary_size)
        width, hidden, embedded = total_width(shapes), settings.hidden_size, settings.embedding_size
        self.region_attention = self.frame_attention = None
        if settings.attention == "both":
            if shapes[0].regions == 1:
                raise VidcapError(
                    "mam_rnn needs regions first: use layer: map, or attention: frame"
                )
            self.region_attention = RegionAttention(shapes[0].width, settings.attention_size)
        if settings.attention != "none":
            self.frame_attention = AdditiveAttention(hidden, width, settings.attention_size)
        self.embedding = nn.Embedding(vocabulary_size, embedded)
        self.visual = nn.Linear(width, embedded, bias=False)  # W_V
        self.lstm = Lstm(2 * embedded, hidden)
        self.dropout = nn.Dropout(settings.dropout)
        literal = settings.output == "literal"
        self.hidden = nn.Linear(
            width + embedded + hidden, vocabulary_size if literal else hidden
        )  # W_p
        self.output = (
            nn.Identity()
            if literal
            else nn.Sequential(self.dropout, nn.Linear(hidden, vocabulary_size))
        )

    def word_biases(self) -> list[Tensor]:
        return [bias for bias in self.output.parameters() if bias.ndim == 1]

    def encode(self, streams: Sequence[Stream]) -> Encoding:
        first, *others = streams
        if self.region_attention:
            frames, regions = self.region_attention(first.values)  # eq. 13-15
        else:
            frames, regions = first.frames(), None
        frames, mask = join([(frames, first.mask), *((s.frames(), s.mask) for s in others)])
        if self.frame_attention:
            return Encoding(self.frame_attention.memory(self.dropout(frames), mask), regions)
        mean = self.dropout(masked_mean(frames, mask))[:, None]
        return Encoding(Memory(mean, mean, mask[:, :1]), None)

    def start(self, encoding: Encoding) -> LstmState:
        return self.lstm.start(encoding.frames.values)

    def step(self, encoding: Encoding, state: LstmState, words: Tensor) -> Step:
        visual, attention = encoding.frames.values, Attention()
        if self.frame_attention:
            visual, weights = self.frame_attention(encoding.frames, state[0])  # eq. 16-19
            attention = Attention((weights,))
        word = self.embedding(words)
        state = self.lstm(state, self.visual(visual), word)  # eq. 9, 10
        return Step(concat_features(visual, word, state[0]), state, attention)

    def logits(self, outputs: Tensor) -> Tensor:
        return torch.as_tensor(self.output(self.hidden(outputs).tanh()))  # eq. 11

    def regions(self, encoding: Encoding) -> Tensor | None:
        return encoding.regions
