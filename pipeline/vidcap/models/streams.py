"""Feature streams as models see them: padded, masked and standardised."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vidcap.support.devices import computing_type, map_vectors

_LEAST_STD = 0.1  # of the stream's typical standard deviation
_FURTHEST = 8.0  # standard deviations


@dataclass(frozen=True)
class StreamShape:
    width: int
    regions: int = 1


class Stream(NamedTuple):
    """`values` is (videos, times, regions, width). `mask` is (videos, times), true where real.

    Real times come first. A video may have none, as a silent clip has no sound.
    """

    values: Tensor
    mask: Tensor

    def frames(self) -> Tensor:
        """(videos, times, width): the mean over regions."""
        return self.values.mean(2) if self.values.shape[2] > 1 else self.values[:, :, 0]

    def mean(self) -> Tensor:
        """(videos, width)"""
        return masked_mean(self.frames(), self.mask)

    @property
    def present(self) -> Tensor:
        return self.mask[:, 0]


class Standardise(nn.Module):
    """Centres and scales each channel with statistics of the training split."""

    mean: Tensor
    spread: Tensor  # the standard deviation, by its name in model folders

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def set(self, mean: Tensor, std: Tensor) -> None:
        """A floor under `std`, and the clamp below, tame channels that are rarely active."""
        typical = float(std.square().mean().sqrt()) or 1.0
        self.mean.copy_(mean)
        self.spread.copy_(std.clamp(min=_LEAST_STD * typical))

    def forward(self, stream: Stream) -> Stream:
        scale, shift = 1 / self.spread, -self.mean / self.spread

        def standardise(values: Tensor) -> Tensor:
            return torch.addcmul(shift, values, scale).clamp_(-_FURTHEST, _FURTHEST)

        values = map_vectors(standardise, stream.values, computing_type(self.mean))
        values[~stream.mask] = 0
        return Stream(values, stream.mask)

    def centred_mean(self, standardised: Stream) -> Tensor:
        """Each video's mean on the backbone's own scale, where its cosines have their meaning."""
        values, mask = standardised
        return Stream(values.to(self.spread.dtype), mask).mean() * self.spread


def videos_of(streams: Sequence[Stream], videos: slice) -> list[Stream]:
    """Some of a batch's videos."""
    return [Stream(values[videos], mask[videos]) for values, mask in streams]


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean over the last axis of `mask`, or zeros where nothing is real."""
    return (values * mask[..., None]).sum(-2) / mask.sum(-1, keepdim=True).clamp(min=1)


def join(sequences: Sequence[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    """Put (values, mask) sequences side by side, each stretched to the video's longest."""
    if len(sequences) == 1:
        return sequences[0]
    longest = torch.stack([mask.sum(1) for _, mask in sequences]).amax(0)[:, None]
    times = torch.arange(max(mask.shape[1] for _, mask in sequences), device=longest.device)
    stretched = []
    for values, mask in sequences:
        length = mask.sum(1, keepdim=True)
        places = ((2 * times + 1) * length // (2 * longest).clamp(min=1)).clamp(
            max=mask.shape[1] - 1
        )
        stretched.append(values.take_along_dim(places[..., None], 1) * mask[:, :1, None])
    return torch.cat(stretched, -1), times < longest


def join_frames(streams: Sequence[Stream]) -> tuple[Tensor, Tensor]:
    return join([(stream.frames(), stream.mask) for stream in streams])


def join_means(streams: Sequence[Stream]) -> Tensor:
    return torch.cat([stream.mean() for stream in streams], -1)


def total_width(shapes: Sequence[StreamShape]) -> int:
    return sum(shape.width for shape in shapes)
