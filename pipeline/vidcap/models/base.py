"""What a captioner is: it encodes videos once, then steps a decoder over that encoding.

Every tensor of an encoding starts with the videos. Every tensor of a state starts with
(videos, rows), where a video's rows are its captions, beams or samples. Both may be nested in
tuples. Teacher forcing, search, sampling, ensembles and attention traces need nothing more.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidcap.models.caption_memory import memory_of
from vidcap.models.layers import module_list
from vidcap.models.streams import Standardise, Stream, StreamShape
from vidcap.text.tokenizer import Tokenizer
from vidcap.text.vocabulary import PAD, START

Nested = Any  # a tensor, None, or a tuple or list of such


class Attention(NamedTuple):
    """Where a model looked for one word."""

    frames: tuple[Tensor, ...] = ()  # (videos, rows, times) for each attention over time
    streams: Tensor | None = None  # (videos, rows, streams)


class Step(NamedTuple):
    output: Tensor  # (videos, rows, width), for `logits`
    state: Nested
    attention: Attention = Attention()


@dataclass(frozen=True)
class Captions:
    """(videos, rows, length) words that end with END. A video's longest captions come first."""

    words: Tensor
    active_rows: tuple[int, ...]  # at each position, how many still have a word in some video

    @classmethod
    def of(cls, words: Tensor) -> "Captions":
        has_word = (words != PAD).any(0)
        row_counts = torch.arange(1, len(has_word) + 1, device=words.device)[:, None]
        return cls(words, tuple(rows for rows in (has_word * row_counts).amax(0).tolist() if rows))

    def packed(self) -> tuple[Tensor, Tensor]:
        """Each video's captions end to end, with any padding last.

        For each (videos, words): its place in the video's `words.flatten()`, and which of the
        videos x rows it belongs to.
        """
        videos, rows, length = self.words.shape
        is_real = (self.words != PAD).flatten(1).int()
        places = is_real.argsort(dim=1, descending=True, stable=True)[:, : is_real.sum(1).max()]
        first_rows = rows * torch.arange(videos, device=places.device)[:, None]
        return places, first_rows + places // length


@dataclass(frozen=True)
class TeacherForcing:
    """The decoder's output before each real word of a batch's captions, with padding left out."""

    outputs: Tensor  # (words, width)
    targets: Tensor  # (words,)
    captions: Tensor  # (words,): which of the videos x rows each belongs to
    attention: list[Attention]  # for each position

    def losses(self, logits: Tensor, smoothing: float) -> Tensor:
        """Each word's cross-entropy."""
        return F.cross_entropy(
            _at_least_float32(logits), self.targets, reduction="none", label_smoothing=smoothing
        )


class CaptionModel(nn.Module):
    """A subclass gives `encode`, `start`, `step` and `logits`, and may override the rest."""

    tokenizer_type: ClassVar[type[Tokenizer]] = Tokenizer
    max_beams_at_once: int | None = None  # in beam search, for a model whose state is large
    retrieval_only_streams = 0  # how many of the first streams it needs only to retrieve captions

    def __init__(self, settings: Any, shapes: Sequence[StreamShape], vocabulary_size: int) -> None:
        """`shapes` are the feature streams', and `vocabulary_size` counts the special tokens."""
        super().__init__()
        self.standardise = module_list(Standardise(shape.width) for shape in shapes)

    @classmethod
    def fit_tokenizer(cls, settings: Any, captions: Sequence[str], min_count: int) -> Tokenizer:
        return cls.tokenizer_type.fit(captions, min_count)

    def use_tokenizer(self, tokenizer: Tokenizer) -> None:
        """Called once the model is built, for one that must know what its ids stand for."""

    def encode(self, streams: Sequence[Stream]) -> Nested:
        """All that does not depend on the caption. The streams are standardised."""
        raise NotImplementedError

    def start(self, encoding: Nested) -> Nested:
        """The state before the first word, with one row for each video."""
        raise NotImplementedError

    def step(self, encoding: Nested, state: Nested, words: Tensor) -> Step:
        """Read the previous (videos, rows) words."""
        raise NotImplementedError

    def logits(self, outputs: Tensor) -> Tensor:
        """From the outputs of `step` to a score for each word of the vocabulary."""
        raise NotImplementedError

    def regions(self, encoding: Nested) -> Tensor | None:
        """(videos, times, regions): attention within the first stream's frames, if it has any."""
        return None

    def slot_lengths(self, streams: Sequence[Stream]) -> list[int] | None:
        """Where attention is over chunks of frames, how many frames of one video each holds."""
        return None

    def word_biases(self) -> list[Tensor]:
        """The biases of its last layers. They start at each word's frequency in training."""
        return []

    def video_weights(self) -> list[Tensor]:
        """Matrices, or columns of them, that read only the video. They learn slowly.

        `training/optimiser.py` says why.
        """
        return []

    def require_trainable(self) -> None:
        """Refuse a new model that would be wrong. One that was trained before still opens."""

    def held_captions(self) -> str | None:
        """Which captions can be read out of its weights, and how many, in words for its card."""
        memory = memory_of(self)
        return memory.held_captions() if memory else None

    def standardised(self, streams: Sequence[Stream]) -> list[Stream]:
        return [scale(stream) for scale, stream in zip(self.standardise, streams, strict=True)]

    def encode_features(self, streams: Sequence[Stream]) -> Nested:
        """Encode features as they come from a store."""
        return self.encode(self.standardised(streams))

    def start_rows(self, encoding: Nested, rows: int) -> Nested:
        """The first state, repeated for each of a video's rows."""
        return map_tensors(lambda t: t.expand(len(t), rows, *t.shape[2:]), self.start(encoding))

    def log_probs(self, outputs: Tensor) -> Tensor:
        return _at_least_float32(self.logits(outputs)).log_softmax(-1)

    def teacher_force(
        self, encoding: Nested, captions: Captions, sampling: float = 0.0
    ) -> TeacherForcing:
        """Feed each caption its own words or, with probability `sampling`, the model's guesses."""
        videos, rows, length = captions.words.shape
        state = self.start_rows(encoding, rows)
        previous = torch.full_like(captions.words[:, :, 0], START)
        outputs, attention = [], []
        for position, active_rows in enumerate(captions.active_rows):
            state, previous = _first_rows((state, previous), active_rows)
            output, state, weights = self.step(encoding, state, previous)
            outputs.append(output)
            attention.append(weights)
            previous = captions.words[:, :active_rows, position]
            if sampling:
                is_guessed = torch.rand_like(previous, dtype=torch.float) < sampling
                previous = draw(self.log_probs(output).detach()).where(is_guessed, previous)

        def in_order_of_outputs(tensor: Tensor) -> Tensor:
            return torch.cat(
                [tensor[:, :rows, at] for at, rows in enumerate(captions.active_rows)], 1
            )

        numbers = torch.arange(videos * rows, device=previous.device).view(videos, rows, 1)
        owners = in_order_of_outputs(numbers.expand(-1, -1, length))
        targets = in_order_of_outputs(captions.words)
        real = (targets != PAD).nonzero(as_tuple=True)
        return TeacherForcing(torch.cat(outputs, 1)[real], targets[real], owners[real], attention)

    def loss(
        self, encoding: Nested, captions: Captions, forced: TeacherForcing, smoothing: float
    ) -> Tensor:
        """The training loss, summed over the batch."""
        return forced.losses(self.logits(forced.outputs), smoothing).sum()


def map_tensors(function: Callable[[Tensor], Tensor], nested: Nested) -> Nested:
    if isinstance(nested, Tensor):
        return function(nested)
    if nested is None:
        return None
    mapped = [map_tensors(function, part) for part in nested]
    return type(nested)(*mapped) if hasattr(nested, "_fields") else tuple(mapped)


def draw(log_probs: Tensor, uniform: Tensor | None = None) -> Tensor:
    """One word for each row, by inverting the cumulative distribution.

    `uniform` gives each row's random number in [0, 1). Without it, torch's generator does.
    """
    cumulative = log_probs.exp().cumsum(-1)
    if uniform is None:
        uniform = torch.rand_like(cumulative[..., 0])
    points = (1 - uniform[..., None]) * cumulative[..., -1:]
    return torch.searchsorted(cumulative, points)[..., 0]


def _first_rows(nested: Nested, rows: int) -> Nested:
    return map_tensors(lambda tensor: tensor[:, :rows], nested)


def _at_least_float32(logits: Tensor) -> Tensor:
    return logits.to(torch.promote_types(logits.dtype, torch.float32))
