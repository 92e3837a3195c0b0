import numpy as np
import pytest
import torch
from torch import nn

from vidcap.backbones import runner
from vidcap.backbones.network import Chain, randomise
from vidcap.backbones.precision import lower_precision
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature


def test_a_fade_keeps_its_direction_in_half_precision(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.setattr(runner, "_PIXELS_IN_A_BATCH", {"cpu": 1})
    fades = [np.linspace(start, start + 20, 128).astype(np.uint8) for start in (0, 235)]
    frames = [np.broadcast_to(fade[:, None], (1, 128, 128, 3)) for fade in fades]
    found = []
    for precision in ("fp32", "auto"):
        feature = Feature(backbone="resnet18.a1_in1k", layer="map", size=128, precision=precision)
        own = runner.Runner([resolve(feature)], torch.device("cpu"))
        found.append(torch.from_numpy(own.submit(frames)()[0]).float().flatten(1))
    assert own.dtype == torch.bfloat16 and not torch.equal(*found)
    assert torch.cosine_similarity(*found).min() > 0.995


@pytest.mark.parametrize(
    ("fragile", "kept", "dtype"),
    [
        (None, 0, torch.bfloat16),
        (0, 2, torch.bfloat16),
        (2, 4, torch.bfloat16),
        (6, 8, torch.float32),
    ],
)
def test_only_the_layers_up_to_a_fragile_pair_stay_in_float32(fragile, kept, dtype):
    layers = [nn.Linear(32, 32) for _ in range(8)]
    network = Chain([("pool", nn.Sequential(*layers))]).requires_grad_(False)
    randomise(network)
    if fragile is not None:  # the second takes away an offset that the first has added
        layers[fragile].bias += 1e4
        layers[fragile + 1].bias -= 1e4 * layers[fragile + 1].weight.sum(1)
    inputs = torch.randn(3, 32, generator=torch.Generator().manual_seed(0))
    assert lower_precision(network, inputs, ["pool"], torch.bfloat16) == dtype
    types = [layer.weight.dtype for layer in layers]
    assert types == [torch.float32] * kept + [torch.bfloat16] * (8 - kept)
