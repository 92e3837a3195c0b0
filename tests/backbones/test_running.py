import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
from torch import nn

from support.videos import write_video
from vidcap import VidcapError
from vidcap.backbones.network import Chain, randomise
from vidcap.backbones.resolve import resolve
from vidcap.catalog.backbones import BACKBONES
from vidcap.config.sections import Feature
from vidcap.extraction.extractor import Extractor, Video
from vidcap.running import runner
from vidcap.running.fusing import fold_batch_norms, lay_out

HEAVY = ("vgg19", "x3d_s", "x3d_m", "x3d_l", "slow_r50", "i3d_r50", "r2plus1d_r50")
SMALL = {"backbone": "googlenet", "size": 64, "frames": 3, "weights": "random"}


def extract(features, videos):
    found = Extractor([resolve(Feature(**feature)) for feature in features]).run(videos, workers=1)
    return {result.video.name: [own.values for own in result.features] for result in found}


@pytest.fixture
def videos():
    return [Video(str(seed), write_video(Path(f"{seed}.mp4"), seed, tone=440)) for seed in range(3)]


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] if n in HEAVY else []) for n in BACKBONES]
)
def test_every_layer_in_the_catalog_has_its_stated_shape(name, videos):
    backbone = BACKBONES[name]
    shapes = {layer: (2, 2, 2, width) for layer, width in backbone.maps.items()}
    shapes |= {layer: (2, width) for layer, width in backbone.vectors.items()}
    common = {"backbone": name, "frames": 2, "grid": 2, "size": 48, "weights": "random"}
    found = extract([common | {"layer": layer} for layer in shapes], videos[:1])["0"]
    assert [values.shape for values in found] == list(shapes.values())
    assert all(values.any() for values in found)


def test_features_do_not_depend_on_company_or_on_a_shared_pass(videos):
    other = SMALL | {"layer": "map", "frames": 5}
    together = extract([SMALL, other], videos)["2"]
    for feature, values in zip((SMALL, other), together, strict=True):
        assert np.array_equal(extract([feature], videos[2:])["2"][0], values)


def test_devices_that_start_together_get_the_same_generated_weights(monkeypatch):
    """Each waits in its first layer for the other, so that they would interleave if they could."""
    feature = resolve(Feature(backbone="resnet18", size=32, weights="random"))
    frame = np.random.default_rng(0).integers(0, 255, (1, 32, 32, 3), np.uint8)

    def features():
        return runner.Runner([feature], torch.device("cpu")).submit([frame])()[0]

    alone, both_are_building = features(), threading.Barrier(2)
    reset_parameters = nn.Conv2d.reset_parameters

    def meet_and_reset(layer):
        with suppress(threading.BrokenBarrierError):
            both_are_building.wait(timeout=1)
        reset_parameters(layer)

    monkeypatch.setattr(nn.Conv2d, "reset_parameters", meet_and_reset)
    with ThreadPoolExecutor(2) as devices:
        together = [devices.submit(features) for _ in range(2)]
    assert all(np.array_equal(device.result(), alone) for device in together)


def test_the_batch_backs_off_when_memory_runs_out(capsys):
    own = runner.Runner([resolve(Feature(**SMALL))], torch.device("cpu"))
    frames = list(np.random.default_rng(0).integers(0, 255, (7, 1, 64, 64, 3), np.uint8))
    (right,) = own.submit(frames)()

    def refuse(_, inputs):
        if len(inputs[0]) > 3:
            raise torch.OutOfMemoryError

    own.network.register_forward_pre_hook(refuse)
    assert np.allclose(own.submit(frames)()[0], right, rtol=0.05, atol=0.05)
    assert np.allclose(own.submit(frames[:1])()[0], right[:1], rtol=0.05, atol=0.05)
    assert capsys.readouterr().err.count("taking at most 2 inputs at once") == 1


@pytest.mark.parametrize(
    ("scale", "message"), [(0, "only zeros"), (torch.nan, "NaN"), (9, "float16's range")]
)
def test_useless_features_are_an_error(videos, scale, message):
    model = torchvision.models.GoogLeNet(aux_logits=False, init_weights=False)
    randomise(model)
    torch.save(
        {k: t * scale if "conv.weight" in k else t for k, t in model.state_dict().items()}, "w.pth"
    )
    with pytest.raises(VidcapError, match=message):
        extract([SMALL | {"weights": "w.pth"}], videos[:1])


def test_wrong_checkpoints_are_named_and_no_code_in_one_runs(videos):
    torch.save({"conv1.weight": torch.zeros(1)}, "other.pth")
    with pytest.raises(VidcapError, match=r"other\.pth is not this backbone's"):
        extract([SMALL | {"weights": "other.pth"}], videos[:1])
    torch.save(nn.Linear(1, 1), "whole.pth")
    with pytest.raises(VidcapError, match="not a whole checkpoint of plain tensors"):
        extract([SMALL | {"weights": "whole.pth"}], videos[:1])


class PreActivation(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolution, self.norm = nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3)
        self.norm.running_mean += 1

    def forward(self, x):
        x = self.convolution(x)
        return x + self.norm(x)


def test_batch_norms_are_folded_only_where_that_is_right():
    example = torch.randn(1, 3, 8, 8)
    plain = nn.Sequential(*PreActivation().children())
    for model, folded in ((plain, 1), (PreActivation(), 0)):
        network = Chain([("map", model)]).eval()
        before = network(example, ["map"])["map"]
        fold_batch_norms(network, example, ["map"])
        assert sum(isinstance(layer, nn.BatchNorm2d) for layer in network.modules()) == 1 - folded
        assert torch.allclose(network(example, ["map"])["map"], before, atol=1e-5)


@pytest.mark.parametrize("roles", ["qkk", "kkk", "qkv"])
def test_laying_out_attention_changes_no_number(roles):
    attention = nn.MultiheadAttention(8, 2, batch_first=True).eval()
    tokens = {"q": torch.randn(3, 1, 8), "k": torch.randn(3, 5, 8), "v": torch.randn(3, 5, 8)}
    inputs = [tokens[role] for role in roles]
    before = attention(*inputs)[0]
    lay_out(Chain([("pool", attention)]))
    assert torch.allclose(attention(*inputs)[0], before, atol=1e-6)
