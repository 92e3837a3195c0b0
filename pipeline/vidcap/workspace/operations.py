"""How long torch code would take on a device, found without computing anything.

The code runs on tensors that have shapes and no values, and its operations are counted. Each kind
is priced by timing one small example on the device.
"""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.flop_counter import flop_registry

_SECONDS_FOR_A_RATE = 0.25


class NoEstimate(Exception):
    """The message says why, in a few words."""


class Operations(TorchDispatchMode):
    """Whatever meets a meta tensor becomes one, so masks and word ids can keep their values.

    `counts` has the `calls`, the FLOPs of `products` and `convolutions`, and the `numbers` that
    all operations read and write.
    """

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.counts: Counter[str] = Counter()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        inputs = _tensors((args, kwargs))
        if not any(tensor.is_meta for tensor in inputs):
            return func(*args, **kwargs)
        if not all(tensor.is_meta for tensor in inputs):
            args, kwargs = tree_map_only(Tensor, lambda t: t.to("meta"), (args, kwargs))
        if "device" in kwargs:
            kwargs["device"] = torch.device("meta")
        with self:  # an LSTM, say, is counted by its parts
            if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                return result
        result = func(*args, **kwargs)
        if func.is_view or func.overloadpacket is torch.ops.aten._unsafe_view:
            return result
        if func.overloadpacket is torch.ops.aten.embedding:
            inputs = [result]  # it reads only those rows
        self.counts["calls"] += 1
        self.counts["numbers"] += sum(tensor.numel() for tensor in (*inputs, *_tensors(result)))
        if flops := flop_registry.get(func.overloadpacket):
            kind = "convolutions" if "conv" in func.__name__ else "products"
            self.counts[kind] += flops(*args, **kwargs, out_val=result)
        return result


def seconds_for(counts: Mapping[str, float], device: torch.device, dtype: torch.dtype) -> float:
    try:
        return sum(count * _seconds_for_one(kind, device, dtype) for kind, count in counts.items())
    except torch.OutOfMemoryError:
        raise NoEstimate(f"{device} is full") from None


@cache
def _seconds_for_one(kind: str, device: torch.device, dtype: torch.dtype) -> float:
    scale = 32 if device.type == "cuda" else 1  # a GPU needs more to be kept busy
    maps = torch.ones(scale, 56, 56, 256, device=device, dtype=dtype).permute(0, 3, 1, 2)
    if kind == "convolutions":
        kernel = maps.new_ones(128, 3, 3, 256).permute(0, 3, 1, 2)
        flops = 2 * maps[:, 0].numel() * kernel.numel()
        return _fastest(lambda: F.conv2d(maps, kernel, padding=1), device) / flops
    if kind == "products":
        rows, weight = maps.new_ones(256 * scale, 1024), maps.new_ones(1024, 1024)
        return _fastest(lambda: F.linear(rows, weight), device) / (2 * len(rows) * weight.numel())
    if kind == "numbers":
        source, target = maps.new_ones(2, 2**23)  # too large for a processor's cache
        return _fastest(lambda: torch.add(source, 1, out=target), device) / (2 * len(source))
    tiny = maps.new_ones(8, 8).requires_grad_()
    return _fastest(lambda: [tiny @ tiny for _ in range(100)], device) / 100


def _fastest(work: Callable[[], object], device: torch.device) -> float:
    """Of several runs, since the first warms up and other programs may hold up any."""
    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < _SECONDS_FOR_A_RATE:
        start = time.perf_counter()
        work()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        times.append(time.perf_counter() - start)
    return min(times)


def _tensors(nested: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(nested) if isinstance(leaf, Tensor)]
