"""Going on in smaller pieces when a device runs out of memory."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch

from vidcap.support.errors import VidcapError
from vidcap.support.progress import note

Result = TypeVar("Result")


def is_out_of_memory(error: RuntimeError) -> bool:
    """cuBLAS and the driver take memory past torch's allocator, and have errors of their own."""
    is_cudas = "ALLOC_FAILED" in str(error) or "CUDA error: out of memory" in str(error)
    return is_cudas or isinstance(error, torch.OutOfMemoryError)


class PieceLimit:
    """How many items a device takes at once. It is halved whenever memory runs out."""

    def __init__(self, item: str, most: int = sys.maxsize) -> None:
        """`item` names one of them in messages, such as "video"."""
        self._item, self._size = item, most

    def run(self, work: Callable[[list[slice]], Result], count: int) -> Result:
        """Call `work` with slices that cover `count` items, and again if they prove too large."""
        while True:
            size = max(1, min(self._size, count))
            try:
                return work([slice(start, start + size) for start in range(0, count, size)])
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if size == 1:
                    raise _too_little(f"one {self._item}", error) from None
            # Only here, past the handler, are the failed attempt's tensors freed.
            self._size = (size + 1) // 2
            note(f"the device ran out of memory: taking at most {self._size} {self._item}s at once")


@contextmanager
def memory_for(what: str) -> Iterator[None]:
    """For work that cannot be split, such as holding a model."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise _too_little(what, error) from None


def _too_little(what: str, error: Exception) -> VidcapError:
    return VidcapError(
        f"the device has too little memory for {what} ({error!s:.160}). Free it of other "
        "programs, use a smaller model or fewer frames, or set VIDCAP_DEVICES=cpu"
    )
