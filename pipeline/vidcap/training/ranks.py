"""Data-parallel training: the processes that torch's launcher starts share each batch."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from vidcap.support.devices import devices


@dataclass(frozen=True)
class Rank:
    """One process's place: it is `number` `of` so many."""

    device: torch.device
    number: int = 0
    of: int = 1

    def sum(self, tensor: Tensor) -> Tensor:
        if self.of > 1:
            distributed.all_reduce(tensor)
        return tensor


class GradientExchange:
    """Averages a model's gradients over the processes, once each has worked out its own.

    DistributedDataParallel exchanges gradients during a backward pass, which every process must
    make exactly once. But a process may get no captions of a batch, or run out of memory and start
    again. So the exchange has a pass of its own, which adds zero to every gradient.
    """

    def __init__(self, parameters: Sequence[nn.Parameter]) -> None:
        self._parallel = DistributedDataParallel(_ZeroLoss(parameters))

    def average(self) -> None:
        self._parallel().backward()


class _ZeroLoss(nn.Module):
    def __init__(self, parameters: Sequence[nn.Parameter]) -> None:
        super().__init__()
        self.weights = nn.ParameterList(parameters)

    def forward(self) -> Tensor:
        return 0 * torch.stack([weight.flatten()[0] for weight in self.weights]).sum()


@contextmanager
def this_rank() -> Iterator[Rank]:
    """This process's place among those of the launcher, or on its own."""
    choices = devices()
    if "LOCAL_RANK" not in os.environ:
        yield Rank(choices[0])
        return
    device = choices[int(os.environ["LOCAL_RANK"]) % len(choices)]
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Rank(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
