"""Whisper: the words in up to 30 seconds of sound, with their times."""

import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from vidcap.backbones.pretrained import load, load_model, load_tokenizer
from vidcap.media.waves import RATE, SILENCE, Wave
from vidcap.support.devices import devices
from vidcap.support.errors import VidcapError, some
from vidcap.support.memory import memory_for

Word = tuple[float, str]  # the second at which it is said; its text, with any space before it

# Whisper writes something for any sound. Each of these is a sign that nobody spoke.
_MOST_NO_SPEECH = 0.4  # its own probability of that
_MOST_NOTE = 0.05  # the probability that the text starts with a musical note, as a song's does
_MOST_NO_SPEECH_IN_A_SONG = 0.1
_LEAST_LANGUAGE = 0.3  # the probability of the likeliest language
_LEAST_LOG_PROB = -1.0  # of the mean token
_MOST_COMPRESSION = 2.4  # a text that repeats itself shrinks by more

_NEEDED_SETTINGS = ("alignment_heads", "is_multilingual", "no_timestamps_token_id")
_MOST_TOKENS = 440  # it has 448 positions, with its prompt
_HALF_A_TOKEN = 0.1  # seconds
_SHORTEST, _TIME_STEP = RATE // 2, RATE // 50  # samples
_WITHOUT_SPACES = ("<|zh|>", "<|yue|>", "<|ja|>", "<|th|>", "<|lo|>", "<|my|>", "<|km|>")


class Whisper:
    """It computes in float32, and decodes greedily."""

    def __init__(self, checkpoint: str) -> None:
        self._prepare = load("AutoFeatureExtractor", checkpoint)
        self._tokenizer = load_tokenizer(checkpoint)
        self._note_id = self._tokenizer.encode(" \N{EIGHTH NOTE}", add_special_tokens=False)[0]
        # The words' times come from attention weights, which only the plain path gives.
        model = load_model("AutoModelForSpeechSeq2Seq", checkpoint, attn_implementation="eager")
        with memory_for(checkpoint):
            self._model, self._config = model.to(devices()[0]), model.generation_config
        if lacking := [key for key in _NEEDED_SETTINGS if not hasattr(self._config, key)]:
            raise VidcapError(f"{checkpoint}: its generation_config.json lacks {some(lacking)}")

    def words(self, wave: Wave) -> list[Word]:
        if len(wave) < _SHORTEST or np.abs(wave).max() < SILENCE:
            return []
        inputs = self._prepare(
            wave, sampling_rate=RATE, return_tensors="pt", return_attention_mask=True
        ).to(self._model.device)
        encoding = self._model.model.encoder(inputs.input_features)
        language, is_speech = self._first_impression(encoding)
        if not is_speech:
            return []
        ids, ends, log_prob = self._transcribe(encoding, inputs.attention_mask, language)
        is_text = ids < self._tokenizer.eos_token_id  # the special tokens and times come last
        text = self._tokenizer.decode(ids[is_text]).encode()
        if log_prob < _LEAST_LOG_PROB or len(text) > _MOST_COMPRESSION * len(zlib.compress(text)):
            return []
        seconds = (ends[is_text] - _HALF_A_TOKEN).clamp(min=0).tolist()
        words = [*self._joined(ids[is_text].tolist(), seconds, language not in _WITHOUT_SPACES)]
        # It leaves out a last sentence that is cut off, and then ends with two times in a row.
        steps = (ids[-3:-1] - self._config.no_timestamps_token_id - 1).tolist()
        if min(steps) > 0 and (first := min(steps) * _TIME_STEP) >= _SHORTEST:
            words += [(first / RATE + second, word) for second, word in self.words(wave[first:])]
        return words

    def _first_impression(self, encoding: Any) -> tuple[str | None, bool]:
        """The language, which an English-only model does not give; and whether anybody speaks."""
        config, prompt = self._config, [self._config.decoder_start_token_id]

        def next_token() -> torch.Tensor:
            ids = torch.tensor([prompt], device=self._model.device)
            logits = self._model(encoder_outputs=encoding, decoder_input_ids=ids).logits
            return torch.softmax(logits[0, -1], 0).cpu()

        shares, language = next_token(), None
        no_speech = float(shares[config.no_timestamps_token_id - 1])
        if config.is_multilingual:
            language = max(config.lang_to_id, key=lambda name: shares[config.lang_to_id[name]])
            if shares[config.lang_to_id[language]] < _LEAST_LANGUAGE:
                return language, False
            prompt += [config.lang_to_id[language], config.task_to_id["transcribe"]]
        prompt.append(config.no_timestamps_token_id)
        is_sung = next_token()[self._note_id] > _MOST_NOTE
        return language, no_speech <= (_MOST_NO_SPEECH_IN_A_SONG if is_sung else _MOST_NO_SPEECH)

    def _transcribe(
        self, encoding: Any, mask: torch.Tensor, language: str | None
    ) -> tuple[torch.Tensor, torch.Tensor, float]:
        """The tokens, the second at which each ends, and their mean log probability."""
        log_probs = []

        def noting_the_best(ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            log_probs.append(float(scores.log_softmax(-1).max()))
            return scores

        output = self._model.generate(
            encoder_outputs=encoding,
            attention_mask=mask,
            language=language,
            task="transcribe" if language else None,
            num_beams=1,
            max_new_tokens=_MOST_TOKENS,
            logits_processor=[noting_the_best],
            return_timestamps=True,  # without them, it often stops after a few words
            return_token_timestamps=True,
            force_unique_generate_call=True,
        )
        ids, ends = output["sequences"][0].cpu(), output["token_timestamps"][0].cpu()
        return ids, ends, float(np.mean(log_probs))

    def _joined(
        self, ids: Sequence[int], seconds: Sequence[float], has_spaces: bool
    ) -> Iterator[Word]:
        """A token may hold only some of a character's bytes."""
        first, decode = 0, self._tokenizer.decode
        for stop in range(1, len(ids) + 1):
            text = decode(ids[first:stop])
            is_whole = not has_spaces and not text.endswith("\N{REPLACEMENT CHARACTER}")
            if is_whole or stop == len(ids) or decode(ids[stop : stop + 1]).startswith(" "):
                yield seconds[first], text
                first = stop
