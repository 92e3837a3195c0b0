"""`module:factory`: the user's own network. docs/backbones.md gives the contract."""

import hashlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn

from vidcap.backbones.network import Network, fill, measured
from vidcap.catalog.backbones import Backbone
from vidcap.catalog.preprocess import Preprocess, View
from vidcap.support.errors import VidcapError
from vidcap.support.plugins import load_plugin, plugin_checksum, plugin_file
from vidcap.support.seeding import seeded


class Custom(Network):
    def __init__(self, name: str) -> None:
        super().__init__()
        model = load_plugin(name)()
        if not isinstance(model, nn.Module):
            raise VidcapError(f"{name} must return a torch.nn.Module, not {type(model).__name__}")
        self.model = model

    def forward(self, pixels: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        output = self.model(pixels)
        if isinstance(output, dict):
            return output
        if output.ndim == 2:
            return {"pool": output}
        grid = output.mean(2) if output.ndim == 5 else output
        return {"map": grid, "pool": grid.mean((2, 3))}


def describe(name: str, weights: Path | None, size: int | None) -> Backbone:
    network = Custom(name)
    declared: Preprocess = getattr(network.model, "preprocess", Preprocess(View(256, 224)))
    preprocess = replace(declared, view=declared.view.at_size(size or declared.view.crop))
    return measured("custom", network, preprocess, licence="the user's own")


def build(name: str, weights: Path | None, size: int) -> Network:
    network = Custom(name)
    if weights:
        fill(network.model, weights)
    return network


def checksum(name: str, weights: Path | None) -> str:
    """Of the factory's code, helper modules and files, and of the tensors that it ends up with."""
    return _with_tensors(plugin_checksum(name).encode(), name, weights)


def first_release_checksum(name: str, weights: Path | None) -> str:
    """What early model folders hold: it covers the bytes of the factory's file, and no helper."""
    return _with_tensors(plugin_file(name).read_bytes(), name, weights)


def _with_tensors(code: bytes, name: str, weights: Path | None) -> str:
    hashed = hashlib.sha256(code)
    with seeded(0):  # as the runner builds it
        for tensor in build(name, weights, 0).state_dict().values():
            hashed.update(tensor.cpu().flatten().contiguous().view(torch.uint8).numpy().data)
    return hashed.hexdigest()
