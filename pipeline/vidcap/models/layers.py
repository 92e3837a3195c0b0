"""Parts that several models share."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import NamedTuple, TypeVar, cast

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

LstmState = tuple[Tensor, Tensor]  # h, c
Module = TypeVar("Module")


def module_list(modules: Iterable[Module]) -> Sequence[Module]:
    """A `ModuleList` that keeps the type of its members."""
    return cast(Sequence[Module], nn.ModuleList(cast(Iterable[nn.Module], modules)))


def matrices(*modules: object) -> list[Tensor]:
    """The weights of modules, or of lists of them, without the biases."""
    weights = nn.ModuleList(cast(Iterable[nn.Module], modules)).parameters()
    return [weight for weight in weights if weight.ndim > 1]


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Zero where `mask` is false, and all zeros where it is false everywhere."""
    return scores.masked_fill(~mask, torch.finfo(scores.dtype).min).softmax(-1) * mask


def concat_features(*parts: Tensor) -> Tensor:
    """Concatenate (videos, rows or 1, width) tensors along their width."""
    rows = max(part.shape[1] for part in parts)
    return torch.cat([part.expand(-1, rows, -1) for part in parts], -1)


def zero_state(like: Tensor, width: int) -> Tensor:
    """(videos, 1, width) zeros, for the videos and on the device of `like`."""
    return like.new_zeros(len(like), 1, width, dtype=torch.promote_types(like.dtype, torch.float32))


class Lstm(nn.Module):
    """One LSTM step over any leading axes, with one matrix for all gates."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.gates = nn.Linear(input_size + size, 4 * size)

    def start(self, like: Tensor) -> LstmState:
        return zero_state(like, self.size), zero_state(like, self.size)

    def forward(self, state: LstmState, *inputs: Tensor, added: Tensor | None = None) -> LstmState:
        """`added` is the gates' share of an input that is the same at every step."""
        h, c = state
        gates = self.gates(concat_features(*inputs, h))
        i, f, o, g = (gates if added is None else gates + added).chunk(4, -1)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        return o.sigmoid() * c.tanh(), c


def run_lstm(lstm: nn.LSTM, inputs: Tensor, mask: Tensor) -> tuple[Tensor, LstmState]:
    """The outputs, and the last layer's (videos, 1, size) state after the last real time."""
    lengths = mask.sum(1).clamp(min=1).cpu()
    if inputs.is_cuda:  # autocast would run cuDNN's LSTM in float16, where gradients underflow
        inputs = inputs.float()
    with torch.autocast("cuda", enabled=False) if inputs.is_cuda else nullcontext():
        if (lengths == inputs.shape[1]).all():
            outputs, (h, c) = lstm(inputs)
        else:
            packed, (h, c) = lstm(pack_padded_sequence(inputs, lengths, True, enforce_sorted=False))
            outputs, _ = pad_packed_sequence(packed, True, total_length=inputs.shape[1])
    present = mask[:, :1, None]
    return outputs, (h[-1, :, None] * present, c[-1, :, None] * present)


class Memory(NamedTuple):
    """What attention looks at, with its side of the score worked out once."""

    values: Tensor  # (videos, times, width)
    keys: Tensor  # (videos, times, attention size)
    mask: Tensor  # (videos, times)


class AdditiveAttention(nn.Module):
    """A softmax over i of `w . tanh(W query + U value_i + b)`, and the weighted sum of values."""

    def __init__(self, query_size: int, value_size: int, size: int) -> None:
        super().__init__()
        self.query = nn.Linear(query_size, size, bias=False)
        self.key = nn.Linear(value_size, size)
        self.score = nn.Linear(size, 1, bias=False)

    def activation(self, values: Tensor) -> Tensor:
        return values.tanh()

    def memory(self, values: Tensor, mask: Tensor) -> Memory:
        return Memory(values, self.key(values), mask)

    def forward(self, memory: Memory, query: Tensor) -> tuple[Tensor, Tensor]:
        """For (videos, rows, size) queries: the contexts, and the (videos, rows, times) weights."""
        summed = self.query(query)[:, :, None] + memory.keys[:, None]
        scores = self.score(self.activation(summed))[..., 0]
        weights = masked_softmax(scores, memory.mask[:, None])
        return weights @ memory.values, weights
