"""What every kind of search may write, and when a caption is over."""

import torch
from torch import Tensor

from vidcap.models.base import Nested
from vidcap.text.vocabulary import END, PAD, START, UNKNOWN

NEVER = -torch.inf  # as a log probability


def only_allowed(log_probs: Tensor, length: int, max_words: int) -> Tensor:
    """Ban, in place, all but real words. A caption has at least one and at most `max_words`."""
    for special in (PAD, START, UNKNOWN):  # a list of them would be copied to the device
        log_probs[..., special] = NEVER
    if length == 0:
        log_probs[..., END] = NEVER
    if length == max_words:
        log_probs[..., END + 1 :] = NEVER
    return log_probs


def has_ended(token_ids: Tensor) -> Tensor:
    """For each of (..., length) captions."""
    return (token_ids[..., -1] == END) | (token_ids[..., -1] == PAD)


def videos_and_device(state: Nested) -> tuple[int, torch.device]:
    while not isinstance(state, Tensor):
        state = state[0]
    return len(state), state.device
