"""X3D, Slow, I3D and R(2+1)D, from PyTorchVideo's Kinetics-400 checkpoints."""

from collections.abc import Collection
from pathlib import Path

from pytorchvideo.models import hub
from torch import Tensor, nn

from vidcap.backbones.network import Network, fill


class Kinetics(Network):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        *trunk, head = model.get_submodule("blocks").children()
        self.trunk = nn.Sequential(*trunk)
        # The heads' pools have fixed kernels. At the size that they were built for, this is equal.
        self.pool: nn.Module = nn.AdaptiveAvgPool3d(1)
        if hasattr(projected := head.get_submodule("pool"), "pre_conv"):  # X3D
            projected.pool, self.pool = self.pool, projected

    def forward(self, pixels: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        last = self.trunk(pixels)
        return {"map": last.mean(2), "pool": self.pool(last).flatten(1)}


def build(name: str, weights: Path | None, size: int) -> Network:
    model = getattr(hub, name)(pretrained=False)
    if weights:
        fill(model, weights)
    return Kinetics(model)
