"""Layers that are cheap to train on a CPU when they are applied at every word of a caption.

Autograd gives a weight a gradient of its full size at each word, however few captions are still
going. Within `Unrolling.at`, these layers skip the captions that have ended, and make that gradient
once for all words.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidcap.devices import computing_type
from vidcap.models.prefixes import Rows, SharedRows

_Tape = list[tuple[Tensor, Tensor]]  # each word's inputs, and the gradient of its outputs


class Unrolling:
    """One pass over a batch's captions."""

    def __init__(self, model: nn.Module) -> None:
        # A user's model may do what the layers do not allow for, such as dividing by a row's norm.
        self._is_built_in = type(model).__module__.startswith("vidcap.")
        self._weights: dict[nn.Module, tuple[Tensor, _Tape]] = {}
        self._rows: Rows | None = None

    def next_rows(self, words: Tensor, going: Tensor) -> Rows:
        """From (videos, captions): the word just read, and whether another is to come."""
        if self._rows:
            self._rows = self._rows.then(words, going)
        else:
            shares = self._applies(going) and going.shape[1] > 1
            self._rows = (SharedRows if shares else Rows)(words, going)
        return self._rows

    @contextmanager
    def at(self, going: Tensor) -> Iterator[None]:
        """One position, at which these (videos, rows) have a word."""
        if applies := self._applies(going):
            self.shape, self.places = going.shape, going.flatten().nonzero()[:, 0]
        token = _CURRENT.set(self if applies else None)
        try:
            yield
        finally:
            _CURRENT.reset(token)

    def weight(self, layer: nn.Linear | nn.Embedding, dtype: torch.dtype) -> tuple[Tensor, _Tape]:
        if layer not in self._weights:
            tape: _Tape = []
            self._weights[layer] = _Weight.apply(layer.weight.to(dtype), tape), tape
        return self._weights[layer]

    def _applies(self, going: Tensor) -> bool:
        """Not on a GPU, where a step's time goes into launching kernels."""
        return going.is_cpu and self._is_built_in


_CURRENT = ContextVar[Unrolling | None]("unrolling", default=None)


def _now() -> Unrolling | None:
    return None if torch.compiler.is_compiling() else _CURRENT.get()


class StepLinear(nn.Linear):
    """For (videos, rows, width) inputs. A caption that has ended gets zeros."""

    def forward(self, input: Tensor) -> Tensor:
        now = _now()
        if not now or now.shape != input.shape[:-1]:
            return super().forward(input)
        weight, tape = now.weight(self, computing_type(self.weight))
        live = input.flatten(0, 1).index_select(0, now.places).to(weight.dtype)
        outputs: Tensor = _Linear.apply(live, weight, self.bias.to(weight.dtype), tape)
        if len(outputs) < now.shape.numel():
            whole = outputs.new_zeros(now.shape.numel(), self.out_features)
            outputs = whole.index_copy_(0, now.places, outputs)
        return outputs.view(*now.shape, -1)


class StepEmbedding(nn.Embedding):
    def forward(self, input: Tensor) -> Tensor:
        if not (now := _now()):
            return super().forward(input)
        found: Tensor = _Lookup.apply(input, *now.weight(self, self.weight.dtype))
        return found


class _Weight(torch.autograd.Function):
    """The identity. Its backward pass comes after every word's, and so finds the tape full."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, tape: _Tape) -> Tensor:
        ctx.set_materialize_grads(False)
        ctx.tape, ctx.shape = tape, weight.shape
        return weight.view_as(weight)

    @staticmethod
    def backward(ctx: Any, _: None) -> tuple[Tensor, None]:
        inputs, gradients = map(torch.cat, zip(*ctx.tape, strict=True))
        ctx.tape.clear()
        if inputs.is_floating_point():
            return gradients.T @ inputs, None
        return gradients.new_zeros(ctx.shape).index_add_(0, inputs, gradients), None


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, tape: _Tape) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.tape = tape
        return F.linear(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor, None]:
        inputs, weight = ctx.saved_tensors
        ctx.tape.append((inputs, gradient))
        return gradient @ weight, None, gradient.sum(0), None


class _Lookup(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, words: Tensor, weight: Tensor, tape: _Tape) -> Tensor:
        ctx.words, ctx.tape = words, tape
        return weight[words]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, None, None]:
        ctx.tape.append((ctx.words.flatten(), gradient.flatten(0, -2)))
        return None, None, None
