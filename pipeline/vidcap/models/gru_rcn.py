"""GRU-RCN (Ballas et al., ICLR 2016): convolutional GRUs over maps from several layers."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vidcap.catalog.models import GruRcnSettings
from vidcap.models.layers import Memory, module_list
from vidcap.models.sa import Sa
from vidcap.models.streams import Stream, StreamShape, join


class ConvolutionalGru(nn.Module):
    def __init__(self, shape: StreamShape, channels: int) -> None:
        super().__init__()
        side = math.isqrt(shape.regions)
        self.grid = (side, side) if side * side == shape.regions else (1, shape.regions)
        kernel = 3 if shape.regions > 1 else 1  # on a vector, this is a plain GRU
        self.inputs = nn.Conv2d(shape.width, 3 * channels, kernel, padding="same")  # W_z, W_r, W
        self.gates = nn.Conv2d(
            channels, 2 * channels, kernel, padding="same", bias=False
        )  # U_z, U_r
        self.candidate = nn.Conv2d(channels, channels, kernel, padding="same", bias=False)  # U

    def forward(self, maps: Tensor, mask: Tensor) -> Tensor:
        """From (sequences, times, regions, width): the last real state, averaged over space."""
        grids = maps.flatten(0, 1).unflatten(1, self.grid).permute(0, 3, 1, 2)
        inputs = self.inputs(grids).unflatten(0, mask.shape)
        h = torch.zeros_like(inputs[:, 0, : self.candidate.out_channels])
        for frame, real in zip(inputs.unbind(1), mask.unbind(1), strict=True):
            for_gates, for_candidate = frame.split(self.gates.out_channels, 1)
            z, r = (for_gates + self.gates(h)).sigmoid().chunk(2, 1)
            z = z * real[:, None, None, None]
            h = (1 - z) * h + z * (for_candidate + self.candidate(r * h)).tanh()
        return h.mean((2, 3))


class GruRcn(Sa):
    """Each stream is one layer's maps. Its GRU sums up each segment, and SA's decoder attends."""

    def __init__(
        self, settings: GruRcnSettings, shapes: Sequence[StreamShape], vocabulary_size: int
    ) -> None:
        channels = settings.channels
        if isinstance(channels, int):
            channels = (channels,) * len(shapes)
        directions = 1 + settings.bidirectional
        super().__init__(settings, shapes, vocabulary_size, width=directions * sum(channels))
        self.segments = settings.segments
        self.grus = module_list(
            module_list(ConvolutionalGru(shape, size) for _ in range(directions))
            for shape, size in zip(shapes, channels, strict=True)
        )

    def encode(self, streams: Sequence[Stream]) -> Memory:
        summaries = []
        for stream, grus in zip(streams, self.grus, strict=True):
            maps, mask = self._in_segments(stream)
            states = [grus[0](maps, mask), *(back(maps.flip(1), mask.flip(1)) for back in grus[1:])]
            shape = (len(stream.mask), self.segments)
            summaries.append((torch.cat(states, -1).unflatten(0, shape), mask[:, 0].view(shape)))
        values, mask = join(summaries)
        return self.attention.memory(self.dropout(values), mask)

    def slot_lengths(self, streams: Sequence[Stream]) -> list[int]:
        longest = max(streams, key=lambda stream: int(stream.mask.sum()))
        return self._in_segments(longest)[1].sum(1).tolist()

    def _in_segments(self, stream: Stream) -> tuple[Tensor, Tensor]:
        """Each video's frames in equal segments, or one in each where there are few."""
        videos, times = stream.mask.shape
        lengths = stream.mask.sum(1)[:, None]
        numbers = torch.arange(self.segments + 1, device=lengths.device)
        edges = (numbers * lengths // lengths.clamp(1, self.segments)).minimum(lengths)
        steps = torch.arange(-(-times // self.segments), device=lengths.device)
        places = edges[:, :-1, None] + steps
        owners = torch.arange(videos, device=lengths.device)[:, None, None]
        maps = stream.values[owners, places.clamp(max=times - 1)]
        return maps.flatten(0, 1), (places < edges[:, 1:, None]).flatten(0, 1)
