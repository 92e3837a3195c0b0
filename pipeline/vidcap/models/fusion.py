"""MA-LSTM's two ways to make the encoders' final states into the decoder's first.

An absent stream comes as zeros, and so adds nothing to either.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vidcap.models.layers import LstmState, several


class BasicFusion(nn.Module):
    def __init__(self, streams: int, size: int) -> None:
        super().__init__()
        self.combine = nn.Linear(streams * size, size, bias=False)  # W_c

    def forward(self, states: Sequence[LstmState]) -> LstmState:
        hs, cs = zip(*states, strict=True)
        return self.combine(torch.cat(hs, -1)).tanh(), torch.stack(cs).sum(0)  # eq. 1, 2


class ChildSumFusion(nn.Module):
    def __init__(self, streams: int, size: int) -> None:
        super().__init__()
        self.gates = nn.Linear(streams * size, 3 * size)  # each stream's W^i, W^o and W^g
        self.forget = several(nn.Linear(size, size) for _ in range(streams))

    def forward(self, states: Sequence[LstmState]) -> LstmState:
        i, o, g = self.gates(torch.cat([h for h, _ in states], -1)).chunk(3, -1)  # eq. 3, 4
        cell: Tensor = i.sigmoid() * g.tanh()
        for forget, (h, c) in zip(self.forget, states, strict=True):
            cell = cell + forget(h).sigmoid() * c  # eq. 3, 5
        return o.sigmoid() * cell.tanh(), cell


FUSIONS = {"basic": BasicFusion, "child_sum": ChildSumFusion}
