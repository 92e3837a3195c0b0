"""VGG-16 and VGG-19, from torchvision's or timm's checkpoints. fc6 and fc7 follow their ReLU."""

from pathlib import Path

import torch
import torchvision
from torch import nn

from vidcap.backbones.network import Chain, Network, State, fill, read_checkpoint

_TIMM_DENSE_LAYERS = {"pre_logits.fc1": "classifier.0", "pre_logits.fc2": "classifier.3"}


def build(name: str, weights: Path | None, size: int) -> Network:
    with torch.device("meta"):  # 134 million weights are not worth initialising twice
        model = torchvision.models.get_model(name)
    del model.classifier[6]
    model.to_empty(device="cpu")
    fill(model, weights, _in_torchvision_layout)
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


def _in_torchvision_layout(path: Path) -> State:
    """timm stores fc6 and fc7 as convolutions, which flatten to torchvision's matrices."""
    converted = {}
    for key, tensor in read_checkpoint(path).items():
        layer, _, kind = key.rpartition(".")
        if layer in _TIMM_DENSE_LAYERS:
            key = f"{_TIMM_DENSE_LAYERS[layer]}.{kind}"
            tensor = tensor.flatten(1) if kind == "weight" else tensor
        converted[key] = tensor
    return converted
