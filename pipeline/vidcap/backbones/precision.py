"""Half precision, as far as a network's features allow it.

Rounding in the first layers can move features a long way: with all of ResNet-50 in bfloat16, one
real frame in fifty falls below `LEAST_COSINE`. Smooth, dim or pale pictures suffer most, so those
are the probes.
"""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidcap.backbones.network import Network
from vidcap.devices import autocast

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
    right = network(inputs, layers)
    weighted = [m for m in network.modules() if isinstance(m, nn.Conv2d | nn.Conv3d | nn.Linear)]
    kept = 0
    while True:
        with autocast(inputs.device, dtype):
            found = network(inputs, layers)
        if all(_agree(found[layer], right[layer]) for layer in layers):
            break
        more = max(1, 2 * kept)
        if 2 * more > len(weighted):
            return torch.float32
        for module in weighted[kept:more]:
            module.forward = partial(_in_float32, module.forward)  # type: ignore[method-assign]
        kept = more
    for module in weighted[kept:]:  # else autocast would cast them for each batch
        module.to(dtype)
    return dtype


def _agree(found: Tensor, right: Tensor) -> bool:
    cosines = torch.cosine_similarity(found.flatten(1).float(), right.flatten(1))
    return bool((cosines >= LEAST_COSINE).all())


def _in_float32(forward: Callable[..., Tensor], inputs: Tensor, *args: Any, **named: Any) -> Tensor:
    with autocast(inputs.device, torch.float32):
        return forward(inputs.float(), *args, **named)
