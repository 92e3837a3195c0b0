"""Half precision, as far as a network's features allow it.

Rounding in the first layers can move features a long way: with all of ResNet-50 in bfloat16, one
real frame in fifty falls below `LEAST_COSINE`. Smooth, dim or pale pictures suffer most, so those
are the probes.
"""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidcap.backbones.network import Network, weighted_layers
from vidcap.support.devices import autocast
from vidcap.support.memory import is_out_of_memory

LEAST_COSINE = 0.995  # of an input's features with those of float32

_PROBES = ((4, 0, 40), (4, 215, 255), (224, 0, 255))  # patches across, darkest, lightest


def probes(window: int, side: int) -> Tensor:
    """(probes, window, side, side, 3) pixels, the same every time."""
    generator, made = torch.Generator().manual_seed(0), []
    for patches, darkest, lightest in _PROBES:
        coarse = torch.rand(window, 3, patches, patches, generator=generator)
        made.append(darkest + (lightest - darkest) * F.interpolate(coarse, side, mode="bilinear"))
    return torch.stack(made).byte().permute(0, 1, 3, 4, 2)


@torch.no_grad()
def lower_precision(
    network: Network, inputs: Tensor, layers: Collection[str], dtype: torch.dtype
) -> torch.dtype:
    """Cast the weights to `dtype`, but for as many first layers as must stay in float32.

    Returns the type to run in, which is float32 if half of the layers are not enough.
    """
    if dtype == torch.float32:
        return dtype
    right = _outputs(network, inputs, layers, torch.float32)
    originals = [(m, dict(m.named_parameters(recurse=False))) for m in weighted_layers(network)]
    for module, original in originals:  # else autocast would cast them for each batch
        _give(module, original, dtype)
    kept = 0
    while not _agrees(partial(_outputs, network, inputs, layers, dtype), right):
        more = max(1, 2 * kept)
        if 2 * more > len(originals):
            for module, original in originals:
                _give(module, original, torch.float32)
            return torch.float32
        for module, original in originals[kept:more]:
            _give(module, original, torch.float32)
            module.forward = partial(_in_float32, module.forward, inputs.device)  # type: ignore[method-assign]
        kept = more
    return dtype


def _give(module: nn.Module, weights: Mapping[str, Tensor], dtype: torch.dtype) -> None:
    """As new parameters, so that a layer that shares the old ones is not affected."""
    for name, value in weights.items():
        setattr(module, name, nn.Parameter(value.to(dtype), requires_grad=False))


def _outputs(
    network: Network, inputs: Tensor, layers: Collection[str], dtype: torch.dtype
) -> list[Tensor]:
    """One input at a time, since memory may hold no more."""
    with autocast(inputs.device, dtype):
        outputs = [network(one.clone(), layers) for one in inputs.split(1)]
    return [by_layer[layer].flatten().float() for by_layer in outputs for layer in layers]


def _agrees(run: Callable[[], list[Tensor]], right: list[Tensor]) -> bool:
    try:
        outputs = run()
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise
        return False  # some operation will not take the type
    pairs = zip(outputs, right, strict=True)
    return all(torch.cosine_similarity(half, full, 0) >= LEAST_COSINE for half, full in pairs)


def _in_float32(
    forward: Callable[..., Tensor], device: torch.device, *args: Any, **named: Any
) -> Tensor:
    with autocast(device, torch.float32):
        return forward(*map(_widened, args), **{name: _widened(v) for name, v in named.items()})


def _widened(value: Any) -> Any:
    return value.float() if isinstance(value, Tensor) and value.is_floating_point() else value
