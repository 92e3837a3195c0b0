import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from vidcap.backbones.resolve import resolve
from vidcap.backbones.runner import Runner
from vidcap.backbones.winograd import use_winograd
from vidcap.config.sections import Feature


@settings(max_examples=25)
@given(
    batch=st.integers(1, 3),
    height=st.integers(1, 70),
    width=st.integers(1, 70),
    outputs=st.sampled_from([32, 131]),
    bias=st.booleans(),
)
@torch.no_grad()
def test_it_equals_a_direct_convolution(batch, height, width, outputs, bias):
    torch.manual_seed(0)
    convolution = nn.Conv2d(129, outputs, 3, padding=1, bias=bias)
    maps = torch.randn(batch, 129, height, width)
    right = convolution(maps)
    with torch.autocast("cpu"):
        assert use_winograd(convolution) == 1
    torch.testing.assert_close(convolution(maps), right, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "other",
    [
        {"stride": 2},
        {"dilation": 2},
        {"padding": 0},
        {"padding_mode": "reflect"},
        {"groups": 2},
        {"kernel_size": (3, 1)},
        {"in_channels": 16},
    ],
)
def test_other_convolutions_are_left_alone(other):
    usual = {"in_channels": 128, "out_channels": 128, "kernel_size": 3, "padding": 1}
    assert use_winograd(nn.Conv2d(**usual | other)) == 0


@pytest.mark.parametrize("backbone", ["vgg16", "googlenet"])
def test_a_backbone_keeps_its_features(backbone, clip):
    feature = Feature(backbone=backbone, layer="map", size=64, weights="random", precision="fp32")
    frames = clip[1][:4, None, :64, :64]
    direct, ours = (
        Runner([resolve(feature)], torch.device("cpu"), winograd=winograd).submit(frames)()[0]
        for winograd in (False, True)
    )
    assert not np.array_equal(ours, direct)
    np.testing.assert_allclose(ours, direct, rtol=2e-3, atol=1e-4 * direct.max())
