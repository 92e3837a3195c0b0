"""VGG-16 and VGG-19, from torchvision's checkpoints. fc6 and fc7 are taken after their ReLU."""

from pathlib import Path

import torch
import torchvision
from torch import nn

from vidcap.backbones.network import Chain, Network, fill


def build(name: str, weights: Path | None, size: int) -> Network:
    with torch.device("meta"):  # 134 million weights are not worth initialising twice
        model = torchvision.models.get_model(name)
    del model.classifier[6]
    fill(model.to_empty(device="cpu"), weights)
    layers = model.features
    _, two, three, four, five = (
        place + 1 for place, layer in enumerate(layers) if isinstance(layer, nn.MaxPool2d)
    )
    return Chain(
        [
            ("pool2", layers[:two]),
            ("pool3", layers[two:three]),
            ("pool4", layers[three:four]),
            ("conv5_3" if name == "vgg16" else "conv5_4", layers[four : five - 1]),
            ("map", layers[five - 1]),
            ("fc6", nn.Sequential(model.avgpool, nn.Flatten(), *model.classifier[:2])),
            ("pool", model.classifier[3:5]),
        ]
    )
