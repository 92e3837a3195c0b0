"""A video-language model's language model, as a captioner over its vision tower's tokens.

It reads a clip's prompt once. All the clip's captions or beams then go through it as one sequence,
in which a token sees the prompt and its own caption's earlier tokens.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from vidcap.backbones.pretrained import import_transformers, load, load_model, load_tokenizer
from vidcap.catalog.models import TunedVlmSettings
from vidcap.catalog.settings import CachedTokensSettings, PromptSettings
from vidcap.models.adapters import Adaptable
from vidcap.models.base import CaptionModel, Captions, Step, TeacherForcing
from vidcap.models.caption_memory import CaptionMemory
from vidcap.models.streams import Stream, StreamShape
from vidcap.text.prompts import Prompts
from vidcap.text.sentences import Sign, sign_needed_after, sign_of
from vidcap.text.subwords import SubwordTokenizer
from vidcap.text.tokenizer import Tokenizer
from vidcap.text.vocabulary import END, PAD, SPECIALS, START

Past = tuple[tuple[Tensor, Tensor], ...]  # each layer's keys and values

_FRAMES_AT_ONCE = 64  # over all the beams of a search
_IMPOSSIBLE = -1e4  # as a logit. It is finite, since label smoothing averages over all of them


class Encoding(NamedTuple):
    """All of the prompt but its last token, which stands in for START."""

    past: Past  # (videos, heads, tokens, width)
    is_real: Tensor  # (videos, tokens)
    last_id: Tensor  # (videos,)


class State(NamedTuple):
    words: Tensor  # (videos, rows, length): those that were read
    past: Past  # (videos, rows, heads, length, width)


class Vlm(CaptionModel):
    """A subclass says how a clip's prompt is written."""

    tokenizer_type = SubwordTokenizer

    def __init__(
        self, settings: PromptSettings, shapes: Sequence[StreamShape], vocabulary_size: int
    ) -> None:
        super().__init__(settings, shapes, vocabulary_size)
        self.prompts = Prompts(load("AutoProcessor", settings.checkpoint), settings.prompt)
        whole = load_model("AutoModelForImageTextToText", settings.checkpoint)
        parts = nn.ModuleDict({"layers": whole.model.text_model, "head": whole.lm_head})
        self.decoder = Adaptable(settings.checkpoint, parts)
        self.frame_token_id = whole.config.image_token_id
        self.end_ids = torch.tensor(whole.generation_config.eos_token_id).view(-1).tolist()
        self.piece_count = vocabulary_size - len(SPECIALS)
        self.max_beams_at_once = max(1, _FRAMES_AT_ONCE // settings.frames)

    @classmethod
    def fit_tokenizer(
        cls, settings: PromptSettings, captions: Sequence[str], min_count: int
    ) -> Tokenizer:
        return SubwordTokenizer.of_all_pieces(load_tokenizer(settings.checkpoint).backend_tokenizer)

    def read_prompts(self, prompts: Sequence[Sequence[int]], tokens: Stream) -> Encoding:
        """The frames' tokens take their places among each prompt's words."""
        layers, device = self.decoder.network.layers, tokens.mask.device
        rows = [torch.tensor(prompt[:-1]) for prompt in prompts]
        ids = pad_sequence(rows, batch_first=True, padding_value=-1).to(device)
        inputs = layers.get_input_embeddings()(ids.clamp(min=0))
        inputs[ids == self.frame_token_id] = tokens.values[tokens.mask].flatten(0, 1).to(inputs)
        cache = import_transformers().DynamicCache()
        layers(inputs_embeds=inputs, cache=cache, use_cache=True)  # padding comes last, unseen
        past = tuple((layer.keys, layer.values) for layer in cache.layers)
        last_ids = torch.tensor([prompt[-1] for prompt in prompts]).to(device)
        return Encoding(past, ids >= 0, last_ids)

    def start(self, encoding: Encoding) -> State:
        empty = tuple((k[:, None, :, :0], v[:, None, :, :0]) for k, v in encoding.past)
        return State(encoding.last_id.new_zeros(len(encoding.last_id), 1, 0), empty)

    def step(self, encoding: Encoding, state: State, words: Tensor) -> Step:
        rows, length = state.words.shape[1:]
        row = torch.arange(rows, device=words.device)
        sees = row[:, None] == torch.cat([row.repeat_interleave(length), row])
        past = [[part.transpose(1, 2).flatten(2, 3) for part in layer] for layer in state.past]
        outputs, new = self._after_prompt(encoding, words, length, sees[None], past)

        def extended(earlier: Tensor, of_step: Tensor) -> Tensor:
            return torch.cat([earlier, of_step.transpose(1, 2)[:, :, :, None]], 3)

        state = State(
            torch.cat([state.words, words[..., None]], -1),
            tuple(
                (extended(keys, new_keys), extended(values, new_values))
                for (keys, values), (new_keys, new_values) in zip(state.past, new, strict=True)
            ),
        )
        return Step(self._logits_of(outputs), state)

    def logits(self, outputs: Tensor) -> Tensor:
        return outputs

    def teacher_force(
        self, encoding: Encoding, captions: Captions, sampling: float = 0.0
    ) -> TeacherForcing:
        if sampling:
            return super().teacher_force(encoding, captions, sampling)
        places, numbers = captions.packed()
        length = captions.words.shape[-1]
        targets = captions.words.flatten(1).gather(1, places)
        previous = F.pad(captions.words, (1, -1), value=START).flatten(1).gather(1, places)
        sees = (numbers[:, :, None] == numbers[:, None]).tril()
        outputs, _ = self._after_prompt(encoding, previous, places % length, sees)
        real = targets != PAD
        return TeacherForcing(self._logits_of(outputs[real]), targets[real], numbers[real], [])

    def _after_prompt(
        self,
        encoding: Encoding,
        words: Tensor,
        positions: Tensor | int,
        sees: Tensor,
        past: Sequence[Sequence[Tensor]] = (),
    ) -> tuple[Tensor, Past]:
        """The outputs for (videos, tokens) words, and their keys and values.

        `positions` count from the prompt's end. `sees` says which of `past` and of the words
        each word attends to.
        """
        layers, cache = self.decoder.network.layers, import_transformers().DynamicCache()
        for number, (keys, values) in (*enumerate(encoding.past), *enumerate(past)):
            cache.update(keys, values, number)
        ids = encoding.last_id[:, None].where(words == START, (words - len(SPECIALS)).clamp(min=0))
        inputs, (videos, count) = layers.get_input_embeddings()(ids), words.shape
        sees = torch.cat(
            [encoding.is_real[:, None].expand(-1, count, -1), sees.expand(videos, -1, -1)], -1
        )
        blocked = torch.zeros_like(sees, dtype=inputs.dtype).masked_fill(~sees, -torch.inf)
        outputs = layers(
            inputs_embeds=inputs,
            position_ids=(encoding.is_real.sum(1, keepdim=True) + positions).expand(-1, count),
            attention_mask=blocked[:, None],
            cache=cache,
            use_cache=True,
        ).last_hidden_state
        new = tuple((at.keys[:, :, -count:], at.values[:, :, -count:]) for at in cache.layers)
        return outputs, new

    def _logits_of(self, outputs: Tensor) -> Tensor:
        """Over vidcap's specials, and then the model's own pieces."""
        of_pieces = self.decoder.network.head(outputs)[..., : self.piece_count]
        logits = F.pad(of_pieces, (len(SPECIALS), 0), value=_IMPOSSIBLE)
        logits[..., END] = torch.stack([of_pieces[..., id] for id in self.end_ids]).amax(0)
        for id in self.end_ids:
            logits[..., len(SPECIALS) + id] = _IMPOSSIBLE
        return logits


class PretrainedVlm(Vlm):
    """As it was published.

    Its streams are the tokens, each frame's (time, clip's duration), and the speech's characters.
    """

    signs: Tensor  # each token's `Sign`, or 0 within a word

    def __init__(self, settings: CachedTokensSettings, tokenizer: Tokenizer) -> None:
        super().__init__(settings, (), len(tokenizer))
        self.tokenizer, self.one_sentence = tokenizer, settings.one_sentence
        # Byte-level pieces write a space as Ġ, and a new line as Ċ.
        signs = [
            sign_of(token[1:]) if token[0] == "Ġ" else Sign.NEW_LINE if token[0] == "Ċ" else 0
            for token in tokenizer.tokens
        ]
        self.register_buffer("signs", torch.tensor(signs))

    def encode_features(self, streams: Sequence[Stream]) -> Encoding:
        tokens, times, speech = streams
        prompts = []
        for video in range(len(tokens.mask)):
            seconds, durations = times.values[video, times.mask[video], 0].T.tolist()
            said = "".join(map(chr, speech.values[video, speech.mask[video], 0, 0].tolist()))
            prompts.append(self.prompts.of_video(seconds, durations[0], said))
        return self.read_prompts(prompts, tokens)

    def step(self, encoding: Encoding, state: State, words: Tensor) -> Step:
        """For one sentence, a token that would start the next one ends the caption instead."""
        logits, state, _ = super().step(encoding, state, words)
        if self.one_sentence and state.words.shape[-1] > 1:
            needed = [
                [sign_needed_after(self.tokenizer.to_text(ids)) for ids in rows]
                for rows in state.words[..., -5:].tolist()
            ]
            ends = self.signs >= torch.tensor(needed).to(words.device)[..., None]
            best_end = logits.masked_fill(~ends, _IMPOSSIBLE).amax(-1)
            logits[..., END] = logits[..., END].maximum(best_end)
            logits.masked_fill_(ends, _IMPOSSIBLE)
        return Step(logits, state)


class TunedVlm(Vlm):
    """With adapters. It reads the last stream, and retrieves captions by the first."""

    def __init__(
        self, settings: TunedVlmSettings, shapes: Sequence[StreamShape], vocabulary_size: int
    ) -> None:
        super().__init__(settings, shapes, vocabulary_size)
        self.decoder.add_adapters(settings.rank, self.decoder.network.layers)
        self._prompt_for = cache(self.prompts.of_pictures)
        neighbours = settings.neighbours
        self.memory = CaptionMemory(neighbours, vocabulary_size) if neighbours else None
        self.retrieval_only_streams = len(shapes) - 1

    def encode_features(self, streams: Sequence[Stream]) -> Encoding:
        """The tokens are not standardised, since the language model knows them as they are."""
        tokens = streams[-1]
        return self.read_prompts([*map(self._prompt_for, tokens.mask.sum(1).tolist())], tokens)
