"""`python -m benchmarks.in_bf16 stages/train.py NAME`: a stage in bfloat16, on a CPU without it.

Products are added up in float32 and then rounded, as the hardware does it. This shows what half
precision does to scores, and nothing about its speed. Give it a workspace of its own: finished work
is reused whatever its number type, as it is between machines.
"""

import runpy
import sys
from typing import Any
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

_PRODUCTS = {"mm", "addmm", "bmm", "mv", "convolution"}


class Emulation(TorchDispatchMode):
    products = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.overloadpacket.__name__ in _PRODUCTS and args[0].dtype == torch.bfloat16:
            self.products += 1
            wide = tree_map_only(torch.Tensor, torch.Tensor.float, args)
            return func(*wide, **kwargs or {}).bfloat16()
        return func(*args, **kwargs or {})


if __name__ == "__main__":
    del sys.argv[0]
    emulation = Emulation()  # type: ignore[no-untyped-call]
    with patch("torch.cpu._is_avx512_bf16_supported", lambda: True), emulation:
        runpy.run_path(sys.argv[0], run_name="__main__")
    print(f"{emulation.products} products were in bfloat16")
