"""Fusing layers and laying out weights, which changes a network's speed and not its results."""

from collections.abc import Collection

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from vidcap.backbones.network import Network

_CONVOLUTIONS = (nn.Conv2d, nn.Conv3d)
_NORMS = (nn.BatchNorm2d, nn.BatchNorm3d)


@torch.no_grad()
def fold_batch_norms(network: Network, example: Tensor, layers: Collection[str]) -> None:
    """Fold each batch norm into the convolution that feeds it.

    The pairs are found by watching a forward pass, so any network will do. If the outputs then
    differ, as when a shortcut also reads a convolution's output, everything is put back.
    """
    if not any(isinstance(module, _NORMS) for module in network.modules()):
        return
    pairs, before = _trace_pairs(network, example, layers)
    replaced: dict[str, nn.Module] = {}
    for norm_name, convolution_name in pairs.items():
        norm, convolution = (
            network.get_submodule(norm_name),
            network.get_submodule(convolution_name),
        )
        replaced |= {norm_name: norm, convolution_name: convolution}
        network.set_submodule(convolution_name, fuse_conv_bn_eval(convolution, norm))  # type: ignore[type-var, arg-type]
        network.set_submodule(norm_name, getattr(norm, "act", nn.Identity()))  # timm's hold one
    after = network(example, layers)
    if all((after[name] - before[name]).norm() <= 1e-3 * before[name].norm() for name in layers):
        return
    for name, module in replaced.items():
        network.set_submodule(name, module)


def _trace_pairs(
    network: Network, example: Tensor, layers: Collection[str]
) -> tuple[dict[str, str], dict[str, Tensor]]:
    """Which batch norm reads which convolution, by name; and the network's outputs."""
    names = {module: name for name, module in network.named_modules()}
    pairs: dict[str, str] = {}
    latest: tuple[nn.Module, Tensor] | None = None

    def seen(module: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        nonlocal latest
        if isinstance(module, _CONVOLUTIONS):
            latest = module, output
        elif isinstance(module, _NORMS) and latest and inputs[0] is latest[1]:
            pairs[names[module]] = names[latest[0]]

    watched = (
        m for m in names if isinstance(m, _CONVOLUTIONS) or getattr(m, "track_running_stats", False)
    )
    hooks = [module.register_forward_hook(seen) for module in watched]
    outputs = network(example, layers)
    for hook in hooks:
        hook.remove()
    return pairs, outputs


def lay_out(network: Network) -> None:
    for module in network.modules():
        if isinstance(module, _CONVOLUTIONS):
            module.weight.data = channels_last(module.weight.data)
        elif isinstance(module, nn.MultiheadAttention) and module.batch_first:
            module.register_forward_pre_hook(_tokens_first)


def _tokens_first(_: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...] | None:
    """Lay the keys out as attention reads them. Else torch copies its weights for every token.

    SigLIP's pooling is such a layer.
    """
    if len(inputs) != 3 or inputs[0] is inputs[1] or inputs[1] is not inputs[2]:
        return None
    keys = inputs[1].transpose(0, 1).contiguous().transpose(0, 1)
    return inputs[0], keys, keys


def channels_last(tensor: Tensor) -> Tensor:
    layout = torch.channels_last_3d if tensor.ndim == 5 else torch.channels_last
    return tensor.contiguous(memory_format=layout)
