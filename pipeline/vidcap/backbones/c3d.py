"""C3D (Tran et al., 2015), from any of the three public PyTorch ports of the Sports-1M weights."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from torch import Tensor, nn
from torch.nn import functional as F

from vidcap.backbones.network import Network, State, fill, read_checkpoint
from vidcap.catalog.backbones import BACKBONES, C3D_SPORTS1M, Backbone
from vidcap.catalog.preprocess import View
from vidcap.support.errors import VidcapError

_CONVOLUTIONS = ("1a", "2a", "3a", "3b", "4a", "4b", "5a", "5b")
_WIDTHS = (3, 64, 128, 256, 256, 512, 512, 512, 512)
_POOLS = {"1a": (1, 2, 2), "2a": (2, 2, 2), "3b": (2, 2, 2), "4b": (2, 2, 2)}

# Each port's names for the eight convolutions, fc6 and fc7.
LAYOUTS = {
    "DavideA": ["conv1", "conv2", *(f"conv{n}" for n in _CONVOLUTIONS[2:]), "fc6", "fc7"],
    "mmaction2": [*(f"conv{n}.conv" for n in _CONVOLUTIONS), "fc6", "fc7"],
    "jfzhang95": [
        *(f"features.{n}" for n in (0, 3, 6, 8, 11, 13, 16, 18)),
        "classifier.0",
        "classifier.3",
    ],
}
# What mmaction2 itself feeds its checkpoint. The other two take the original's input.
_MMACTION2 = replace(
    C3D_SPORTS1M, view=View(128, 112, "linear"), mean=(104 / 255, 117 / 255, 128 / 255), bgr=False
)


class C3d(Network):
    def __init__(self) -> None:
        super().__init__()
        convolutions = [nn.Conv3d(a, b, 3, padding=1) for a, b in pairwise(_WIDTHS)]
        self.layers = nn.ModuleList([*convolutions, nn.Linear(8192, 4096), nn.Linear(4096, 4096)])

    def forward(self, pixels: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        for name, convolution in zip(_CONVOLUTIONS, self.layers, strict=False):
            pixels = convolution(pixels)
            pixels = (F.max_pool3d(pixels, _POOLS[name]) if name in _POOLS else pixels).relu_()
        outputs = {"map": pixels.flatten(1, 2)}  # conv5b's two time slices side by side: 1024 wide
        if set(layers) != {"map"}:
            # As in Caffe, pool5 rounds its size up. The ports pad instead, which shifts fc6.
            pooled = F.max_pool3d(pixels, 2, ceil_mode=True)
            if pooled.shape[2:] != (1, 4, 4):
                pooled = F.adaptive_max_pool3d(pooled, (1, 4, 4))
            outputs["pool"] = self.layers[8](pooled.flatten(1)).relu()
            outputs["fc7"] = self.layers[9](outputs["pool"]).relu()
        return outputs


def describe(name: str, weights: Path | None, size: int | None) -> Backbone:
    if weights and _port_and_state(weights)[0] == "mmaction2":
        return replace(BACKBONES[name], preprocess=_MMACTION2)
    return BACKBONES[name]


def build(name: str, weights: Path | None, size: int) -> Network:
    network = C3d()
    fill(network, weights, lambda path: _port_and_state(path)[1])
    return network


def _port_and_state(path: Path) -> tuple[str, State]:
    """Which port the checkpoint is from, and its tensors under `C3d`'s names."""
    theirs = {key.removeprefix("backbone."): value for key, value in read_checkpoint(path).items()}
    for port, layers in LAYOUTS.items():
        with suppress(KeyError):
            return port, {
                f"layers.{place}.{kind}": theirs[f"{layer}.{kind}"]
                for place, layer in enumerate(layers)
                for kind in ("weight", "bias")
            }
    raise VidcapError(f"{path} is in none of C3D's known layouts: {', '.join(LAYOUTS)}")
