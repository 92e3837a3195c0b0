"""MAM-RNN's recurrent attention over regions (eq. 13-15)."""

from typing import Any

import torch
from torch import Tensor, nn


class RegionAttention(nn.Module):
    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, size)  # W^r and b^r
        self.previous = nn.Parameter(torch.empty(size).uniform_(-1, 1))  # U^r
        self.score = nn.Parameter(torch.empty(size).uniform_(-1, 1) / size**0.5)  # w^r

    def forward(self, regions: Tensor) -> tuple[Tensor, Tensor]:
        """From (videos, times, regions, width): each frame's feature, and its regions' weights.

        Padding follows the real frames, so it cannot reach them.
        """
        projected = self.project(regions)  # no part of the recurrence, so done for all at once
        weights: Tensor = _Recurrence.apply(projected, self.previous, self.score)
        return (weights[:, :, None].to(regions.dtype) @ regions)[:, :, 0], weights  # eq. 13


class _Recurrence(torch.autograd.Function):
    """Eq. 14 and 15 over all frames, differentiated by hand.

    Autograd would keep a dozen small nodes for each of 160 frames. Here the backward pass over
    time handles only (videos, regions) tensors, and all else is done for every frame at once.
    """

    @staticmethod
    def forward(ctx: Any, projected: Tensor, previous: Tensor, score: Tensor) -> Tensor:
        videos, times, regions, size = projected.shape
        hidden = projected.new_empty(times, videos, regions, size)
        weights = score.new_full((times + 1, videos, regions), 1 / regions)  # uniform at first
        u, w = previous.to(hidden.dtype), score.to(hidden.dtype)
        for time in range(times):
            before = weights[time, :, :, None].to(hidden.dtype)
            torch.addcmul(projected[:, time], before, u, out=hidden[time]).tanh_()
            weights[time + 1] = (hidden[time] @ w).softmax(-1, dtype=weights.dtype)  # eq. 14, 15
        ctx.save_for_backward(hidden, weights, u, w)
        return weights[1:].transpose(0, 1)

    @staticmethod
    def backward(ctx: Any, from_frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        hidden, weights, u, w = ctx.saved_tensors
        slopes = torch.ops.aten.tanh_backward(
            w.expand_as(hidden), hidden
        )  # of a score, by its input
        through_previous = (slopes @ u).to(weights.dtype)  # of a score, by its weight a frame ago
        of_scores = torch.empty_like(through_previous)
        from_later = torch.zeros_like(weights[0])
        for time in reversed(range(len(hidden))):
            weighted = (from_frames[:, time] + from_later) * weights[time + 1]
            of_scores[time] = weighted - weights[time + 1] * weighted.sum(-1, keepdim=True)
            from_later = of_scores[time] * through_previous[time]
        of_score = of_scores.to(w.dtype).view(1, -1) @ hidden.flatten(0, 2)
        of_inputs = slopes.mul_(of_scores[..., None].to(w.dtype))
        of_previous = weights[:-1].to(w.dtype).view(1, -1) @ of_inputs.flatten(0, 2)
        return of_inputs.transpose(0, 1), of_previous[0], of_score[0]
