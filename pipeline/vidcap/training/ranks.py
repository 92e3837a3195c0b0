"""Data-parallel training: the processes that torch's launcher starts share each batch."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed, nn

from vidcap.devices import devices


@dataclass(frozen=True)
class Rank:
    device: torch.device
    number: int = 0
    of: int = 1

    def sum(self, tensor: Tensor) -> Tensor:
        if self.of > 1:
            distributed.all_reduce(tensor)
        return tensor

    def sum_gradients(self, parameters: Sequence[nn.Parameter]) -> None:
        if self.of == 1:
            return
        own = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
        summed = self.sum(torch.cat([gradient.flatten() for gradient in own]))
        for parameter, part in zip(
            parameters, summed.split([p.numel() for p in parameters]), strict=True
        ):
            parameter.grad = part.view_as(parameter)


@contextmanager
def this_rank() -> Iterator[Rank]:
    """This process's place among those of the launcher, or on its own."""
    choices = devices()
    if "LOCAL_RANK" not in os.environ:
        yield Rank(choices[0])
        return
    device = choices[int(os.environ["LOCAL_RANK"]) % len(choices)]
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Rank(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
