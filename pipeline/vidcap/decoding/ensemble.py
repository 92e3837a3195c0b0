"""Several models as one: their next-word probabilities are averaged."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from vidcap.models.base import CaptionModel, Nested, Step
from vidcap.models.layers import module_list
from vidcap.models.streams import Stream


class Ensemble(CaptionModel):
    """The attention that it reports is its first member's."""

    def __init__(self, members: Sequence[CaptionModel]) -> None:
        super().__init__(None, (), 0)
        self.members = module_list(members)
        self.max_beams_at_once = members[0].max_beams_at_once

    def encode_features(self, streams: Sequence[Stream]) -> Nested:
        return tuple(member.encode_features(streams) for member in self.members)

    def start(self, encoding: Nested) -> Nested:
        return tuple(
            member.start(part) for member, part in zip(self.members, encoding, strict=True)
        )

    def step(self, encoding: Nested, state: Nested, words: Tensor) -> Step:
        steps = [
            member.step(encoding[at], state[at], words) for at, member in enumerate(self.members)
        ]
        log_probs = [m.log_probs(step.output) for m, step in zip(self.members, steps, strict=True)]
        mean = torch.stack(log_probs).logsumexp(0) - math.log(len(log_probs))
        return Step(mean, tuple(step.state for step in steps), steps[0].attention)

    def log_probs(self, outputs: Tensor) -> Tensor:
        return outputs

    def regions(self, encoding: Nested) -> Tensor | None:
        return self.members[0].regions(encoding[0])

    def slot_lengths(self, streams: Sequence[Stream]) -> list[int] | None:
        return self.members[0].slot_lengths(streams)
