import numpy as np
import pytest
import torch
from torch import nn

from vidcap.backbones.network import Chain, randomise
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature
from vidcap.running import runner
from vidcap.running.precision import lower_precision
from vidcap.support.devices import autocast


@pytest.fixture
def bfloat16(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.setattr(runner, "_PIXELS_IN_A_BATCH", {"cpu": 1})


def fades(*layers, **settings):
    """The first layer's features of a dim and a pale fade."""
    features = [resolve(Feature(layer=layer, size=128, **settings)) for layer in layers]
    ramps = [np.linspace(start, start + 20, 128).astype(np.uint8) for start in (0, 235)]
    frames = [np.broadcast_to(ramp[:, None], (1, 128, 128, 3)) for ramp in ramps]
    found = runner.Runner(features, torch.device("cpu")).submit(frames)()[0]
    return torch.from_numpy(found).float().flatten(1)


def test_a_fade_keeps_its_direction_in_half_precision(bfloat16):
    half, full = (fades("map", backbone="resnet18.a1_in1k", precision=p) for p in ("auto", "fp32"))
    assert not torch.equal(half, full)
    assert torch.cosine_similarity(half, full).min() > 0.995


class SturdyAndFragile(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(*eight_layers(2))

    def forward(self, pixels):
        sturdy = self.layers[:2](pixels[:, 0, 0, :32])
        return {"sturdy": sturdy, "fragile": self.layers[2:](sturdy)}


def test_a_layer_does_not_depend_on_a_more_fragile_one_beside_it(bfloat16):
    own = {"backbone": f"{__name__}:SturdyAndFragile"}
    assert torch.equal(fades("sturdy", **own), fades("sturdy", "fragile", **own))


def eight_layers(fragile):
    layers = [nn.Linear(32, 32).requires_grad_(False) for _ in range(8)]
    randomise(nn.Sequential(*layers))
    if fragile is not None:  # the second takes away an offset that the first has added
        layers[fragile].bias += 1e4
        layers[fragile + 1].bias -= 1e4 * layers[fragile + 1].weight.sum(1)
    return layers


def lowered(layers):
    """The type that is chosen, once the features have been seen to hold in it."""
    network = Chain([("pool", nn.Sequential(*layers))])
    inputs = torch.randn(3, 32, generator=torch.Generator().manual_seed(0))
    right = network(inputs.clone(), ["pool"])["pool"]

    def one_only(_, given):
        assert len(given[0]) == 1

    with network.register_forward_pre_hook(one_only):
        dtype = lower_precision(network, inputs, ["pool"], torch.bfloat16)
    with autocast(inputs.device, dtype):
        found = network(inputs, ["pool"])["pool"]
    assert torch.cosine_similarity(found.float(), right).min() > 0.995
    return dtype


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
    layers = eight_layers(fragile)
    assert lowered(layers) == dtype
    types = [layer.weight.dtype for layer in layers]
    assert types == [torch.float32] * kept + [torch.bfloat16] * (8 - kept)


class Calling(nn.Module):
    def __init__(self, layer, call):
        super().__init__()
        self.layer, self.call = layer, call

    def forward(self, x):
        return self.call(self.layer, x)


@pytest.mark.parametrize(
    "call",
    [
        lambda layer, x: layer(input=x),
        lambda layer, x: layer(x.add_(1)),
        torch.autocast("cpu", enabled=False)(lambda layer, x: layer(x)),
    ],
    ids=["by keyword", "in place", "without autocast"],
)
def test_a_users_network_may_call_its_layers_in_any_way(call):
    layers = eight_layers(0)
    layers[0] = Calling(layers[0], call)
    assert lowered(layers) == torch.bfloat16


def test_a_float32_layer_may_share_its_weights_with_a_later_one():
    layers = eight_layers(0)
    layers[7].weight = layers[0].weight
    assert lowered(layers) == torch.bfloat16
