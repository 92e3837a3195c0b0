"""`hf:NAME` for sound, with a vector for each of a clip's equal segments.

Whisper's encoder and wav2vec 2.0 follow speech through the clip. AST and CLAP name sound events,
and hear each segment on its own.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vidcap.backbones.pretrained import import_transformers, load, load_model
from vidcap.backbones.resolve import Extractable
from vidcap.catalog.backbones import Backbone
from vidcap.catalog.preprocess import SoundWindow
from vidcap.media.jobs import Features, Segments
from vidcap.media.waves import RATE, Wave
from vidcap.support.devices import make_current
from vidcap.support.memory import memory_for
from vidcap.support.seeding import seeded

SPEECH_MODELS = ("whisper", "wav2vec2")

_CHUNK = 30 * RATE  # samples that the network hears at a time, which is all that Whisper takes
_STEP = RATE // 50  # both give a vector for every 20 ms
_SHORTEST = 400  # samples that wav2vec 2.0 needs for one vector, and AST for one spectrum
_AST_HOP = 160  # samples between its spectra
# Of a checkpoint's weights, those that hear: not Whisper's decoder, or CLAP's text tower.
_NEEDED = {"whisper": ("encoder.",), "wav2vec2": ("encoder.", "feature_"), "clap": ("audio_",)}


def describe_speech(config: Any) -> Backbone:
    vectors = {"pool": _width(config)}
    return Backbone("hf", None, {}, vectors, input="waveform", revision_1_layers={"pool": "pool"})


def describe_events(config: Any, processor: Any) -> Backbone:
    return Backbone(
        "hf",
        None,
        maps={},
        vectors={"pool": _width(config)},
        input="waveform",
        embeds_text=config.model_type == "clap",
        sound_window=SoundWindow(processor.sampling_rate),
    )


def _width(config: Any) -> int:
    return int(config.projection_dim if config.model_type == "clap" else config.hidden_size)


class SoundNetwork:
    """It computes in float32, and each clip on its own."""

    def __init__(self, feature: Extractable, device: torch.device) -> None:
        weights = feature.weights
        checkpoint = str(weights.parent) if weights else feature.recipe.backbone.removeprefix("hf:")
        make_current(device)
        config = load("AutoConfig", checkpoint)
        with seeded(0):
            if weights:
                model = load_model("AutoModel", checkpoint, _NEEDED.get(config.model_type, ("",)))
            else:
                model = import_transformers().AutoModel.from_config(config, dtype=torch.float32)
        self._prepare = load("AutoFeatureExtractor", checkpoint)
        self._kind, self._width, self._device = config.model_type, _width(config), device
        if self._kind == "clap":
            del model.text_model
        with memory_for(feature.recipe.backbone):
            self._encoder = (model.encoder if self._kind == "whisper" else model).eval().to(device)

    def features(self, segments: Segments) -> Features:
        if not segments.waves:
            return Features(np.zeros((0, self._width), np.float32), np.zeros(0))
        if self._kind in SPEECH_MODELS:
            rows = self._means_of_steps(segments.waves)
        else:
            rows = [self._event_vector(wave) for wave in segments.waves]
        return Features(torch.stack(rows).numpy(), segments.seconds)

    @torch.no_grad()
    def _event_vector(self, wave: Wave) -> Tensor:
        """Of the middle of the wave, since AST's processor drops the end and CLAP's cuts at random.

        In a batch, CLAP's would also pick one wave at random to treat as a long one.
        """
        if self._kind == "clap":
            longest, encode = self._prepare.nb_max_samples, self._encoder.get_audio_features
        else:
            longest, encode = _SHORTEST + (self._prepare.max_length - 1) * _AST_HOP, self._encoder
        start = max(0, len(wave) - longest) // 2
        middle = _padded(wave[start : start + longest])
        inputs = self._prepare(
            middle, sampling_rate=self._prepare.sampling_rate, return_tensors="pt"
        )
        vector: Tensor = encode(**inputs.to(torch.float32).to(self._device)).pooler_output[0]
        return vector.cpu()

    def _means_of_steps(self, waves: Sequence[Wave]) -> list[Tensor]:
        """The segments are heard in a row, and each gets the mean of its own vectors."""
        wave = np.concatenate(waves)
        steps = torch.cat(
            [self._steps(wave[at : at + _CHUNK]) for at in range(0, len(wave), _CHUNK)]
        )
        edges = np.cumsum([0, *map(len, waves)]) // _STEP
        firsts = np.minimum(edges[:-1], len(steps) - 1)
        return [steps[a : max(b, a + 1)].mean(0) for a, b in zip(firsts, edges[1:], strict=True)]

    @torch.no_grad()
    def _steps(self, chunk: Wave) -> Tensor:
        """(steps, width): one for every 20 ms that the chunk begins."""
        inputs = self._prepare(_padded(chunk), sampling_rate=RATE, return_tensors="pt")
        values = inputs[self._encoder.main_input_name].to(self._device)
        steps: Tensor = self._encoder(values).last_hidden_state[0].cpu()
        # Whisper also describes its padding, and wav2vec 2.0 stops a step short.
        return steps[torch.arange(-(-len(chunk) // _STEP)).clamp(max=len(steps) - 1)]


def _padded(wave: Wave) -> Wave:
    return np.pad(wave, (0, max(0, _SHORTEST - len(wave))))
