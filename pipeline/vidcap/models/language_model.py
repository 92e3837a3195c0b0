"""A pretrained language model as the decoder.

It reads the video as a few tokens before the caption (ClipCap; Mokady et al., 2021). Captions that
are retrieved for the video raise the odds of their own words and phrases.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vidcap.backbones.pretrained import load_tokenizer
from vidcap.catalog.models import LanguageModelSettings
from vidcap.models.adapted import AdaptedModel, Past
from vidcap.models.base import CaptionModel, Captions, Step, TeacherForcing
from vidcap.models.caption_memory import CaptionMemory
from vidcap.models.retrieved_words import HISTORY, Phrases, Steering, histories_of
from vidcap.models.streams import Stream, StreamShape, join_means, total_width
from vidcap.text.subwords import SubwordTokenizer
from vidcap.text.tokenizer import Tokenizer
from vidcap.text.vocabulary import PAD, SPECIALS, START

_VIDEO_TOKENS = 4


class Encoding(NamedTuple):
    prefix: Tensor  # (videos, tokens, width)
    phrases: Phrases | None


class State(NamedTuple):
    history: Tensor  # (videos, rows, HISTORY): the last words that were read, the nearest first
    past: Past


class LanguageModel(CaptionModel):
    """Its outputs are log probabilities already, since they depend on what was retrieved."""

    tokenizer_type = SubwordTokenizer
    max_beams_at_once = 256
    pretrained_ids: Tensor

    def __init__(
        self, settings: LanguageModelSettings, shapes: Sequence[StreamShape], vocabulary_size: int
    ) -> None:
        super().__init__(settings, shapes, vocabulary_size)
        self.decoder = AdaptedModel(settings.checkpoint, settings.rank)
        embeddings = self.decoder.embeddings
        width, embedding_std = embeddings.shape[1], float(embeddings.std())
        self.register_buffer("pretrained_ids", torch.arange(vocabulary_size - len(SPECIALS)), False)
        self.specials = nn.Parameter(embeddings.mean(0).repeat(len(SPECIALS), 1))
        self.word_bias = nn.Parameter(torch.zeros(vocabulary_size))
        self.dropout = nn.Dropout(settings.dropout)
        self.to_prefix = nn.Linear(total_width(shapes), _VIDEO_TOKENS * width)
        self.prefix_scale = embedding_std  # the video's tokens start at the size of the words'
        self.memory = self.steering = None
        if settings.neighbours:
            self.memory, self.steering = (
                CaptionMemory(settings.neighbours, vocabulary_size),
                Steering(width),
            )

    @classmethod
    def fit_tokenizer(
        cls, settings: LanguageModelSettings, captions: Sequence[str], min_count: int
    ) -> Tokenizer:
        pieces = load_tokenizer(settings.checkpoint).backend_tokenizer
        return SubwordTokenizer.of_pieces(pieces, captions)

    def require_trainable(self) -> None:
        self.decoder.require_agreement()

    def use_tokenizer(self, tokenizer: Tokenizer) -> None:
        assert isinstance(tokenizer, SubwordTokenizer)
        self.pretrained_ids.copy_(torch.tensor(tokenizer.pretrained_ids()))

    def encode(self, streams: Sequence[Stream]) -> Encoding:
        prefix = self.prefix_scale * self.to_prefix(self.dropout(join_means(streams)))
        phrases = None
        if self.memory and self.memory.is_filled:
            retrieved = self.memory.search(self.standardise[0].centred_mean(streams[0]))
            phrases = Phrases.of(retrieved, self.memory.word_shares)
        return Encoding(prefix.to(self.specials.dtype).unflatten(1, (_VIDEO_TOKENS, -1)), phrases)

    def start(self, encoding: Encoding) -> State:
        _, past = self.decoder.forward_cached(encoding.prefix[:, None])
        history = self.pretrained_ids.new_full((len(encoding.prefix), 1, HISTORY), START)
        return State(history, past)

    def step(self, encoding: Encoding, state: State, words: Tensor) -> Step:
        embeddings = self._embeddings()
        outputs, past = self.decoder.forward_cached(embeddings[words][:, :, None], state.past)
        history = torch.cat([words[..., None], state.history[..., :-1]], -1)
        return Step(self._next_words(outputs, embeddings, history, encoding), State(history, past))

    def logits(self, outputs: Tensor) -> Tensor:
        return outputs

    def teacher_force(
        self, encoding: Encoding, captions: Captions, sampling: float = 0.0
    ) -> TeacherForcing:
        """One pass reads a video's prefix and then all its captions, each blind to the others."""
        videos, _, length = captions.words.shape
        places, numbers = captions.packed()
        if sampling or _VIDEO_TOKENS + places.shape[1] > self.decoder.max_masked_tokens:
            return super().teacher_force(encoding, captions, sampling)
        targets = captions.words.flatten(1).gather(1, places)
        history = histories_of(captions.words).flatten(1, 2).take_along_dim(places[..., None], 1)

        embeddings = self._embeddings()
        inputs = torch.cat([encoding.prefix, embeddings[history[..., 0]]], 1)
        of_prefix = torch.arange(_VIDEO_TOKENS, device=places.device).expand(videos, -1)
        positions = torch.cat([of_prefix, _VIDEO_TOKENS + places % length], 1)
        owner = torch.cat([torch.full_like(of_prefix, -1), numbers], 1)
        sees = ((owner[:, :, None] == owner[:, None]) | (owner[:, None] == -1)).tril()
        outputs = self.decoder.forward_masked(inputs, positions, sees)[:, _VIDEO_TOKENS:]

        log_probs, real = self._next_words(outputs, embeddings, history, encoding), targets != PAD
        return TeacherForcing(log_probs[real], targets[real], numbers[real], [])

    def _embeddings(self) -> Tensor:
        return torch.cat([self.specials, self.decoder.embeddings[self.pretrained_ids]])

    def _next_words(
        self, outputs: Tensor, embeddings: Tensor, history: Tensor, encoding: Encoding
    ) -> Tensor:
        # GPT-2's logits lie near -100, where half precision is too coarse to tell words apart.
        with torch.autocast(outputs.device.type, enabled=False):
            outputs = outputs.to(embeddings.dtype)
            of_specials = outputs @ self.specials.T
            of_words = outputs @ embeddings[len(SPECIALS) :].detach().T
            products = torch.cat([of_specials, of_words], -1)
            logits = self.decoder.scale_logits(products) + self.word_bias
            if self.steering is None or encoding.phrases is None:
                return logits.log_softmax(-1)
            log_probs: Tensor = self.steering(logits, outputs, history, encoding.phrases)
            return log_probs
