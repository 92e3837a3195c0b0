"""Feeding a backbone with full batches, whichever videos the frames come from."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from vidcap.media.jobs import Features, Sample, Span, Windows

if TYPE_CHECKING:
    from vidcap.running.int8.runner import Int8Runner
    from vidcap.running.runner import Outputs, Runner


@dataclass
class Ticket:
    """One request's windows on their way through a network."""

    samples: tuple[Sample, ...]
    size: int
    span: Span
    outputs: list[list[NDArray[np.float16]]] = field(default_factory=list)  # [window][recipe]

    @property
    def is_done(self) -> bool:
        return len(self.outputs) == self.size

    def features(self) -> list[Features]:
        """The features of each recipe, in the order of the request's counts."""
        return [
            Features(
                np.stack([self.outputs[n][place] for n in sample.window_numbers]),
                sample.seconds,
                self.span,
            )
            for place, sample in enumerate(self.samples)
        ]


class Batcher:
    def __init__(self, runner: "Runner | Int8Runner") -> None:
        self.runner = runner
        self._waiting: deque[tuple[Ticket, Windows, int]] = deque()
        self._running: deque[tuple[list[Ticket], Callable[[], Outputs]]] = deque()

    def add(self, frames: Windows) -> Ticket:
        ticket = Ticket(frames.samples, len(frames.windows), frames.span)
        self._waiting.extend((ticket, frames, number) for number in range(ticket.size))
        while len(self._waiting) >= self.runner.batch_size:
            self._submit()
        return ticket

    def flush(self) -> None:
        while self._waiting:
            self._submit()
        while self._running:
            self._collect()

    def _submit(self) -> None:
        size = min(self.runner.batch_size, len(self._waiting))
        batch = [self._waiting.popleft() for _ in range(size)]
        result = self.runner.submit(
            [frames.pixels[frames.windows[number]] for _, frames, number in batch]
        )
        self._running.append(([ticket for ticket, _, _ in batch], result))
        if len(self._running) > self.runner.in_flight:
            self._collect()

    def _collect(self) -> None:
        tickets, result = self._running.popleft()
        for ticket, *by_recipe in zip(tickets, *result(), strict=True):
            ticket.outputs.append(by_recipe)
