"""A transformer decoder that attends to every region of every time of every stream."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidcap.catalog.models import TransformerSettings
from vidcap.models.base import Attention, Captions, Step, TeacherForcing
from vidcap.models.layers import masked_softmax, module_list
from vidcap.models.neural import NeuralModel
from vidcap.models.streams import Stream, StreamShape
from vidcap.text.vocabulary import PAD, START

Cache = tuple[Tensor, ...]  # for each layer: (videos, rows, words so far, 2 * size) keys and values


class Encoding(NamedTuple):
    memories: tuple[Tensor, ...]  # for each layer: (videos, tokens, 2 * size) keys and values
    mask: Tensor  # (videos, tokens)
    masks: tuple[Tensor, ...]  # each stream's (videos, times, regions)


def _position_codes(places: Tensor, size: int) -> Tensor:
    """Sinusoidal position codes."""
    steps = torch.arange(size, device=places.device)
    return (places[..., None] / 1000 ** (steps // 2 * 2 / size) + steps % 2 * torch.pi / 2).sin()


class _Layer(nn.Module):
    def __init__(self, size: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        # `own` is self-attention over the caption. Model folders hold its weights by that name.
        self.own = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, 3 * size))
        self.query = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, size))
        self.memory = nn.Linear(size, 2 * size)
        self.after_own, self.after_video = nn.Linear(size, size), nn.Linear(size, size)
        self.feed = nn.Sequential(
            nn.LayerNorm(size), nn.Linear(size, 4 * size), nn.GELU(), nn.Linear(4 * size, size)
        )
        self.dropout = nn.Dropout(dropout)

    def forward(
        self, x: Tensor, past: Tensor, memory: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """(videos, rows, new words, size) on from `past`; the new past; attention to the video."""
        size, new = x.shape[-1], x.shape[2]
        query, keys_and_values = self.own(x).split([size, 2 * size], -1)
        past = torch.cat([past.to(query.dtype), keys_and_values], 2)
        earlier = x.new_ones(new, past.shape[2], dtype=torch.bool).tril(past.shape[2] - new)
        x = x + self.dropout(self.after_own(self._attend(query, past, earlier)[0]))
        seen, weights = self._attend(self.query(x).flatten(1, 2), memory, mask[:, None, None])
        x = x + self.dropout(self.after_video(seen.view_as(x)))
        return x + self.dropout(self.feed(x)), past, weights

    def _attend(self, query: Tensor, memory: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        q, k, v = (
            t.unflatten(-1, (self.heads, -1)).transpose(-2, -3)
            for t in (query, *memory.chunk(2, -1))
        )
        weights = masked_softmax(q @ k.mT / q.shape[-1] ** 0.5, mask)
        return (weights @ v).transpose(-2, -3).flatten(-2), weights


class Transformer(NeuralModel):
    def __init__(
        self, settings: TransformerSettings, shapes: Sequence[StreamShape], vocabulary_size: int
    ) -> None:
        size = self.size = settings.hidden_size
        super().__init__(settings, shapes, vocabulary_size, size)
        same = settings.embedding_size == size
        self.widen = nn.Identity() if same else nn.Linear(settings.embedding_size, size)
        self.projections = module_list(nn.Linear(shape.width, size) for shape in shapes)
        self.places = nn.ParameterList(torch.randn(shape.regions, size) * 0.02 for shape in shapes)
        self.video_norm, self.final_norm = nn.LayerNorm(size), nn.LayerNorm(size)
        self.layers = module_list(
            _Layer(size, settings.heads, settings.dropout) for _ in range(settings.layers)
        )

    def encode(self, streams: Sequence[Stream]) -> Encoding:
        tokens, masks = [], []
        for stream, project, place in zip(streams, self.projections, self.places, strict=True):
            # Time is a share of the clip, so that streams of different lengths line up.
            when = (stream.mask.cumsum(1) - 0.5) / stream.mask.sum(1, keepdim=True).clamp(min=1)
            codes = 0.1 * _position_codes(32 * when, self.size)[:, :, None] + place
            tokens.append((project(self.dropout(stream.values)) + codes).flatten(1, 2))
            masks.append(stream.mask[:, :, None].expand(-1, -1, len(place)))
        video = self.video_norm(torch.cat(tokens, 1))
        memories = tuple(layer.memory(video) for layer in self.layers)
        return Encoding(memories, torch.cat([mask.flatten(1) for mask in masks], 1), tuple(masks))

    def start(self, encoding: Encoding) -> Cache:
        return tuple(memory[:, None, :0] for memory in encoding.memories)

    def step(self, encoding: Encoding, state: Cache, words: Tensor) -> Step:
        outputs, state, weights = self._run(encoding, state, words[..., None])
        by_stream = weights.mean(1).split([mask[0].numel() for mask in encoding.masks], -1)
        times = [
            w.unflatten(-1, mask.shape[1:]).sum(-1)
            for w, mask in zip(by_stream, encoding.masks, strict=True)
        ]
        shares = torch.stack([weights.sum(-1) for weights in times], -1)
        frames = tuple(F.normalize(weights, 1, -1) for weights in times)
        return Step(outputs[:, :, 0], state, Attention(frames, shares))

    def teacher_force(
        self, encoding: Encoding, captions: Captions, sampling: float = 0.0
    ) -> TeacherForcing:
        """All positions at once, unless the model's own guesses are to be fed back."""
        if sampling:
            return super().teacher_force(encoding, captions, sampling)
        words = captions.words
        previous = F.pad(words[..., :-1], (1, 0), value=START)
        outputs, _, _ = self._run(encoding, self.start_rows(encoding, words.shape[1]), previous)
        real = video, row, _ = (words != PAD).nonzero(as_tuple=True)
        return TeacherForcing(outputs[real], words[real], video * words.shape[1] + row, [])

    def _run(self, encoding: Encoding, state: Cache, words: Tensor) -> tuple[Tensor, Cache, Tensor]:
        positions = state[0].shape[2] + torch.arange(words.shape[2], device=words.device)
        x = self.dropout(self.widen(self.embedding(words)) + _position_codes(positions, self.size))
        pasts = []
        for layer, past, memory in zip(self.layers, state, encoding.memories, strict=True):
            x, past, weights = layer(x, past, memory, encoding.mask)
            pasts.append(past)
        return self.final_norm(x), tuple(pasts), weights
