"""Which rows a decoder computes at one position of a batch's captions.

A video's captions often begin alike ("a man is playing"), and then so do their states and their
next words' probabilities. Of MSVD's words, about half follow a prefix that has been seen already.
"""

import torch
from torch import Tensor

from vidcap.text.vocabulary import PAD

_WORDS = 1 << 32  # more than any vocabulary has
_ENDED = torch.iinfo(torch.int64).max


class Rows:
    """A row for each caption. Later positions may leave out the last captions."""

    def __init__(self, words: Tensor, going: Tensor) -> None:
        """For (videos, captions): the word just read, and whether another is to come."""
        self.words, self.going = words, going  # for (videos, rows)

    def then(self, words: Tensor, going: Tensor) -> "Rows":
        """The next position."""
        return Rows(words, going)

    def carried(self, state: Tensor) -> Tensor:
        """A tensor of the last position's state, as these rows continue it."""
        rows = self.words.shape[1]
        return state if state.shape[1] == rows else state[:, :rows]

    def spread(self, tensor: Tensor) -> Tensor:
        """From (videos, rows, ...) to (videos, captions, ...)."""
        return tensor


class SharedRows(Rows):
    """A row for each distinct prefix of a video's captions."""

    def __init__(self, words: Tensor, going: Tensor, before: Tensor | None = None) -> None:
        """`before` is each caption's row at the last position."""
        keys = words if before is None else before * _WORDS + words
        keys, order = keys.masked_fill(~going, _ENDED).sort(1)
        is_new = (keys.diff(prepend=torch.full_like(keys[:, :1], -1)) > 0) & (keys != _ENDED)
        ranks = (is_new.cumsum(1) - 1).clamp(min=0)
        distinct = keys.new_full((len(keys), int(ranks.max()) + 1), _ENDED)
        distinct.scatter_reduce_(1, ranks, keys, "amin")
        is_used = distinct != _ENDED
        super().__init__((distinct % _WORDS).where(is_used, PAD), is_used)
        self._parents = distinct // _WORDS * is_used
        self._of_captions = torch.empty_like(ranks).scatter_(1, order, ranks)

    def then(self, words: Tensor, going: Tensor) -> Rows:
        return SharedRows(words, going, self._of_captions[:, : words.shape[1]])

    def carried(self, state: Tensor) -> Tensor:
        return _picked(state, self._parents)

    def spread(self, tensor: Tensor) -> Tensor:
        return _picked(tensor, self._of_captions)


def numbered(mask: Tensor) -> Tensor:
    """Each true element's place in `tensor[mask]`."""
    return mask.flatten().cumsum(0).view_as(mask) - 1


def _picked(tensor: Tensor, rows: Tensor) -> Tensor:
    """Plain indexing would add up its gradient in an order that differs from run to run."""
    places = rows + tensor.shape[1] * torch.arange(len(rows), device=rows.device)[:, None]
    return torch.unflatten(tensor.flatten(0, 1).index_select(0, places.flatten()), 0, rows.shape)
