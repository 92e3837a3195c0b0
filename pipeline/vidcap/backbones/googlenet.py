"""GoogLeNet, from torchvision's checkpoint. The catalog's mean stands in for `transform_input`."""

from pathlib import Path

import torchvision
from torch import nn

from vidcap.backbones.network import Chain, Network, fill


def build(name: str, weights: Path | None, size: int) -> Network:
    model = torchvision.models.GoogLeNet(aux_logits=False, init_weights=False)
    del model.fc, model.dropout
    fill(model, weights)
    *trunk, (_, last), (_, average) = model.named_children()
    return Chain([*trunk, ("map", last), ("pool", nn.Sequential(average, nn.Flatten()))])
