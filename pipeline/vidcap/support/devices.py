"""Which devices to compute on, and in which number type."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import torch

from vidcap.support.cores import usable_cores
from vidcap.support.errors import VidcapError, unknown

_NUMBERS_IN_THE_CACHE = 1 << 18
_ONLY_DEVICE = ContextVar("only_device", default="")


def devices(of_all_threads: bool = False) -> list[torch.device]:
    """Those in `VIDCAP_DEVICES`, or else every GPU, or else the CPU."""
    if torch.get_num_threads() > (cores := usable_cores()):  # torch knows of no CPU quota
        torch.set_num_threads(cores)
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    only = "" if of_all_threads else _ONLY_DEVICE.get()
    asked = (only or os.environ.get("VIDCAP_DEVICES", "")).replace(",", " ").split()
    for name in asked:
        if name.startswith("mps"):
            raise VidcapError("VIDCAP_DEVICES: mps is untested, so vidcap does not use it. Use cpu")
        if name not in ("cpu", *gpus):
            raise VidcapError("VIDCAP_DEVICES: " + unknown("device", name, ["cpu", *gpus]))
    chosen = [torch.device(name) for name in asked or gpus or ["cpu"]]
    if chosen_gpus := [device for device in chosen if device.type == "cuda"]:
        _make_cuda_repeatable()
        # Under torchrun each process tries its own GPU, since that takes some of its memory.
        _start_cuda(chosen_gpus[int(os.environ.get("LOCAL_RANK", 0)) % len(chosen_gpus)])
    return chosen


@contextmanager
def only_device(device: torch.device) -> Iterator[None]:
    """Within the block, and for this thread alone, `devices` gives just that one."""
    make_current(device)
    token = _ONLY_DEVICE.set(str(device))
    try:
        yield
    finally:
        _ONLY_DEVICE.reset(token)


@contextmanager
def at_most_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(min(count, before))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def make_current(device: torch.device) -> None:
    """Each thread starts on GPU 0, where streams and pinned memory would take room."""
    if device.type == "cuda":
        torch.cuda.set_device(device)


def _make_cuda_repeatable() -> None:
    """This lasts for the whole of a caller's process, so it makes no operation fail."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # read when CUDA starts
    if not torch.are_deterministic_algorithms_enabled():
        torch.use_deterministic_algorithms(True, warn_only=True)
        # vidcap reads no memory that it has not written, so filling it first would be wasted.
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    torch.backends.cudnn.deterministic = True
    torch.backends.cudnn.allow_tf32 = False  # float32 should mean float32


@contextmanager
def repeatable_gradients() -> Iterator[None]:
    """Attention's backward pass on CUDA is repeatable only while torch may refuse operations."""
    is_on = torch.are_deterministic_algorithms_enabled()
    only_warns = torch.is_deterministic_algorithms_warn_only_enabled()
    if is_on:
        torch.use_deterministic_algorithms(True)
    try:
        yield
    except RuntimeError as error:
        operation, is_refused, _ = str(error).partition(" does not have a deterministic impl")
        if not is_refused:
            raise
        raise VidcapError(
            f"torch has no repeatable kernel for {operation}, so two runs would train different "
            "models. Use another operation, or accept that by calling "
            "torch.use_deterministic_algorithms(True, warn_only=True) in your model's __init__"
        ) from None
    finally:
        if is_on:
            torch.use_deterministic_algorithms(True, warn_only=only_warns)


def _start_cuda(gpu: torch.device) -> None:
    """torch counts GPUs without asking whether they and their driver can run this build."""
    try:
        torch.cuda.init()
        make_current(gpu)
        torch.ones(1, device=gpu).add_(1).item()
    except (RuntimeError, AssertionError) as error:
        raise VidcapError(
            f"there is a GPU, but torch {torch.__version__}, built for CUDA {torch.version.cuda}, "
            f"cannot start it: {str(error).splitlines()[0].partition('. ')[0]}. If the NVIDIA "
            "driver or the GPU is too old for that CUDA (nvidia-smi shows the newest that the "
            "driver runs), update the driver or install a torch built for an older CUDA. "
            "VIDCAP_DEVICES=cpu goes on without the GPU"
        ) from None


def number_type(device: torch.device, precision: str) -> torch.dtype:
    """Half precision where `precision` is auto and the hardware has it; else float32."""
    if precision != "auto":
        return torch.float32
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    # Emulated bfloat16 is several times slower than float32.
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    enabled = dtype != torch.float32
    return torch.autocast(device.type, dtype if enabled else None, enabled=enabled)


def computing_type(weight: torch.Tensor) -> torch.dtype:
    """What autocast would make of a weight here."""
    device = weight.device.type
    is_cast = not weight.is_meta and torch.is_autocast_enabled(device)
    return torch.get_autocast_dtype(device) if is_cast else weight.dtype


def map_vectors(
    function: Callable[[torch.Tensor], torch.Tensor], vectors: torch.Tensor, dtype: torch.dtype
) -> torch.Tensor:
    """`function(vectors).to(dtype)`, for a function that treats each vector on its own.

    A batch of region features is hundreds of megabytes, so a CPU takes it in pieces that stay in
    its cache from one operation to the next.
    """
    if not vectors.is_cpu or vectors.requires_grad:
        return function(vectors).to(dtype)
    result = vectors.new_empty(vectors.shape, dtype=dtype)
    rows = max(1, _NUMBERS_IN_THE_CACHE // vectors.shape[-1])
    sources, targets = (tensor.flatten(0, -2).split(rows) for tensor in (vectors, result))
    for source, target in zip(sources, targets, strict=True):
        target.copy_(function(source))
    return result


def to_device(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Copy to a GPU on a stream of its own, beside the work that is already queued there."""
    if device.type != "cuda":
        return tensor
    computing, copying = torch.cuda.current_stream(device), _copy_stream(device)
    with torch.cuda.stream(copying):
        moved = tensor.to(device, non_blocking=True)
    computing.wait_stream(copying)
    moved.record_stream(computing)
    return moved


@cache
def _copy_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)
