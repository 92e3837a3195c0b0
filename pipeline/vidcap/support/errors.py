"""Errors that are the user's to fix, and how a command reports them."""

import errno
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class VidcapError(Exception):
    """Bad input or a missing prerequisite. The message names the cause and the remedy."""


def unknown(kind: str, value: object, choices: Iterable[str]) -> str:
    """The message for a name that is not among its choices."""
    names = list(choices)
    hint = did_you_mean(str(value).lower(), names)
    return f"unknown {kind} {value!r}.{hint} Choices: {', '.join(names)}"


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """A sentence to append that names the closest choice, or nothing."""
    close = get_close_matches(name, choices, n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def some(names: Iterable[str], limit: int = 5) -> str:
    """The first few of `names`, and how many more there are."""
    listed = list(names)
    rest = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest


@contextmanager
def at(place: str) -> Iterator[None]:
    """Say where in the settings or the files an error in the block lies."""
    try:
        yield
    except VidcapError as error:
        raise VidcapError(f"{place}: {error}") from None


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End the process with one message, and no traceback, on an error that is not a bug."""
    try:
        yield
    except VidcapError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = ". Free some space and run again: finished work is kept" if full else ""
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {where}{error.strerror or error}{advice}")
    except KeyboardInterrupt:
        print("interrupted: finished work is kept", file=sys.stderr)
        sys.exit(130)
