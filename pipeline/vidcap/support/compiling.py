"""Compiling a loop with numba."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, inline: Literal["always", "never"] = "never") -> Function:
    """The result is kept on disk, except where nothing can be written, as in some containers."""
    try:
        return cast(Function, njit(cache=True, nogil=True, inline=inline)(function))
    except RuntimeError:
        return cast(Function, njit(nogil=True, inline=inline)(function))


def inlined(function: Function) -> Function:
    return compiled(function, "always")
