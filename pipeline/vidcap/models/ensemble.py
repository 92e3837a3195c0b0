"""Several models as one: their next-word probabilities are averaged."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from vidcap.models.base import CaptionModel, Nested, Step
from vidcap.models.layers import several
from vidcap.models.streams import Stream


class Ensemble(CaptionModel):
    """The attention that it reports is its first member's."""

    def __init__(self, members: Sequence[CaptionModel]) -> None:
        super().__init__(None, (), 0)
        self.members = several(members)

    def watch(self, streams: Sequence[Stream]) -> Nested:
        return tuple(member.watch(streams) for member in self.members)

    def start(self, encoding: Nested) -> Nested:
        return tuple(member.start(own) for member, own in zip(self.members, encoding, strict=True))

    def step(self, encoding: Nested, state: Nested, words: Tensor) -> Step:
        parts = zip(self.members, encoding, state, strict=True)
        steps = [member.step(encoded, own, words) for member, encoded, own in parts]
        each = [m.log_probs(step.output) for m, step in zip(self.members, steps, strict=True)]
        mean = torch.stack(each).logsumexp(0) - math.log(len(each))
        return Step(mean, tuple(step.state for step in steps), steps[0].attention)

    def log_probs(self, outputs: Tensor) -> Tensor:
        return outputs

    def regions(self, encoding: Nested) -> Tensor | None:
        return self.members[0].regions(encoding[0])

    def slot_lengths(self, streams: Sequence[Stream]) -> list[int] | None:
        return self.members[0].slot_lengths(streams)
