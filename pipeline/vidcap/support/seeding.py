"""Building networks with repeatable random weights, from any thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_GENERATOR_IN_USE = threading.RLock()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch's CPU generator for the block, and put it back afterwards.

    Layers draw their first weights from that one generator, so threads must take turns.
    """
    with _GENERATOR_IN_USE, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
