"""What every family of backbones builds, and what they share."""

import math
import pickle
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from vidcap.catalog.backbones import Backbone
from vidcap.catalog.preprocess import Preprocess
from vidcap.support.errors import VidcapError, some

State = dict[str, Tensor]  # a checkpoint's tensors, by name


class Network(nn.Module):
    """Takes normalised (batch, 3, height, width), or (batch, 3, time, height, width).

    Gives at least the layers asked for: maps as (batch, width, rows, columns), vectors as
    (batch, width).
    """

    why_no_pool: str | None = None  # the checkpoint lacked weights of the `pooling_parts`

    def forward(self, pixels: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        raise NotImplementedError

    def pooling_parts(self) -> tuple[object, ...]:
        """The modules that the layer `map` does not need."""
        return ()


class Chain(Network):
    """Stages that run in turn, only as far as the last layer asked for."""

    def __init__(self, stages: Iterable[tuple[str, nn.Module]]) -> None:
        super().__init__()
        self.stages = nn.ModuleDict(dict(stages))

    def forward(self, pixels: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        outputs = {}
        for name, stage in self.stages.items():
            pixels = stage(pixels)
            if name in layers:
                outputs[name] = pixels
            if len(outputs) == len(layers):
                break
        return outputs


def read_checkpoint(path: Path) -> State:
    """The tensors of a safetensors or torch file. No code in the file is run."""
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, LookupError, OSError):
        state = None
    if not isinstance(state, dict):
        raise VidcapError(f"{path} is not a whole checkpoint of plain tensors")
    for wrapper in ("state_dict", "model_state"):
        state = state.get(wrapper, state)
    return {key.removeprefix("module."): value for key, value in state.items()}


def weighted_layers(model: nn.Module) -> list[nn.Conv2d | nn.Conv3d | nn.Linear]:
    return [m for m in model.modules() if isinstance(m, nn.Conv2d | nn.Conv3d | nn.Linear)]


def randomise(model: nn.Module) -> None:
    """Random weights that keep activations at scale; with the usual ones GoogLeNet's vanish."""
    generator = torch.Generator().manual_seed(0)
    for module in weighted_layers(model):
        nn.init.kaiming_normal_(module.weight, generator=generator)
        if module.bias is not None:
            nn.init.zeros_(module.bias)


def fill(
    model: nn.Module, weights: Path | None, read: Callable[[Path], State] = read_checkpoint
) -> None:
    """Give a model the weights of a file, or else random ones. `read` names them as it does.

    Every tensor of the model must be there. Others, such as a classifier's, may be too.
    """
    if weights is None:
        randomise(model)
        return
    state = read(weights)
    wrong = [
        key
        for key, expected in model.state_dict().items()
        if not key.endswith("num_batches_tracked")
        and (key not in state or state[key].shape != expected.shape)
    ]
    if wrong:
        raise VidcapError(f"{weights} is not this backbone's: it lacks or misshapes {some(wrong)}")
    model.load_state_dict(state, strict=False)


def measured(
    family: str,
    network: Network,
    preprocess: Preprocess,
    layers: Collection[str] = (),
    **about: Any,
) -> Backbone:
    """Describe a network by running it."""
    side, time = preprocess.view.crop, [preprocess.window] if preprocess.window > 1 else []
    ranks: list[int] = []  # of what its linear layers give
    linear_layers = (module for module in network.modules() if isinstance(module, nn.Linear))
    with torch.no_grad(), ExitStack() as hooks:
        for module in linear_layers:
            hooks.enter_context(module.register_forward_hook(lambda *io: ranks.append(io[-1].ndim)))
        outputs = network.eval()(torch.zeros(1, 3, *time, side, side), layers)
    maps = {name: output.shape[1] for name, output in outputs.items() if output.ndim == 4}
    vectors = {name: output.shape[1] for name, output in outputs.items() if output.ndim == 2}
    # Attention at the end, as in CLIP's ResNets, does not make a transformer.
    convolutions = sum(isinstance(module, nn.Conv2d) for module in network.modules())
    has_tokens = sum(rank > 2 for rank in ranks) >= max(1, convolutions)
    return Backbone(family, preprocess, maps, vectors, has_tokens=has_tokens, **about)


def grid_of(tokens: Tensor) -> Tensor:
    """A transformer's patch tokens as a map. Class and register tokens come first, and are few."""
    side = math.isqrt(tokens.shape[1])
    return tokens[:, -side * side :].transpose(1, 2).reshape(len(tokens), -1, side, side)
