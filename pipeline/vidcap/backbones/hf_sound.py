"""`hf:NAME` for sound: Whisper's encoder, or wav2vec 2.0, pooled over a clip's equal segments."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from vidcap.backbones.pretrained import import_transformers, load, load_model
from vidcap.backbones.resolve import Extractable
from vidcap.catalog.backbones import Backbone
from vidcap.media.jobs import Features, Segments
from vidcap.media.waves import RATE, Wave
from vidcap.support.devices import make_current
from vidcap.support.memory import memory_for
from vidcap.support.seeding import seeded

MODEL_TYPES = ("whisper", "wav2vec2")

_CHUNK = 30 * RATE  # samples that the network hears at a time, which is all that Whisper takes
_STEP = RATE // 50  # both give a vector for every 20 ms
_SHORTEST = 400  # samples that wav2vec 2.0 needs for one vector


def describe(config: Any, source: str) -> Backbone:
    widths = {"pool": config.hidden_size}
    return Backbone(
        "hf",
        None,
        {},
        widths,
        source=source,
        licence="see its model card",
        revision_1_layers={"pool": "pool"},
        input="waveform",
    )


class SoundNetwork:
    """It computes in float32, and each clip on its own."""

    def __init__(self, feature: Extractable, device: torch.device) -> None:
        weights = feature.weights
        checkpoint = str(weights.parent) if weights else feature.recipe.backbone.removeprefix("hf:")
        make_current(device)
        with seeded(0):
            if weights:
                model = load_model("AutoModel", checkpoint, needed=("encoder.", "feature_"))
            else:
                config = load("AutoConfig", checkpoint)
                model = import_transformers().AutoModel.from_config(config, dtype=torch.float32)
        self._prepare = load("AutoFeatureExtractor", checkpoint)
        self._width, self._device = model.config.hidden_size, device
        with memory_for(feature.recipe.backbone):
            is_whisper = model.config.model_type == "whisper"
            self._encoder = (model.encoder if is_whisper else model).eval().to(device)

    def features(self, segments: Segments) -> Features:
        """The segments are heard in a row, and each gets the mean of its own vectors."""
        if not segments.waves:
            return Features(np.zeros((0, self._width), np.float32), np.zeros(0))
        wave = np.concatenate(segments.waves)
        steps = torch.cat(
            [self._steps(wave[at : at + _CHUNK]) for at in range(0, len(wave), _CHUNK)]
        )
        edges = np.cumsum([0, *map(len, segments.waves)]) // _STEP
        firsts = np.minimum(edges[:-1], len(steps) - 1)
        rows = [steps[a : max(b, a + 1)].mean(0) for a, b in zip(firsts, edges[1:], strict=True)]
        return Features(torch.stack(rows).numpy(), segments.seconds)

    @torch.no_grad()
    def _steps(self, chunk: Wave) -> Tensor:
        """(steps, width): one for every 20 ms that the chunk begins."""
        padded = np.pad(chunk, (0, max(0, _SHORTEST - len(chunk))))
        inputs = self._prepare(padded, sampling_rate=RATE, return_tensors="pt")
        values = inputs[self._encoder.main_input_name].to(self._device)
        steps: Tensor = self._encoder(values).last_hidden_state[0].cpu()
        # Whisper also describes its padding, and wav2vec 2.0 stops a step short.
        return steps[torch.arange(-(-len(chunk) // _STEP)).clamp(max=len(steps) - 1)]
