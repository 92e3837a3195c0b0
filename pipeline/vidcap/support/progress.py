"""Progress and notes on standard error: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

SECONDS_BETWEEN_LINES = 15

Advance = Callable[[int], None]


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def size_text(size: float) -> str:
    """A number of bytes as people write it."""
    from rich.filesize import decimal

    return decimal(int(size))


@contextmanager
def progress(title: str, total: int, quiet: bool = False) -> Iterator[Advance]:
    """Give a function to call with each amount of work done."""
    if quiet:
        yield lambda amount: None
        return
    if not sys.stderr.isatty():
        yield _plain_lines(title, total)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda amount: bar.advance(task, amount)


def _plain_lines(title: str, total: int) -> Advance:
    start = shown = time.monotonic()
    done = 0

    def advance(amount: int) -> None:
        nonlocal done, shown
        done += amount
        now = time.monotonic()
        if done and now - shown >= SECONDS_BETWEEN_LINES:
            left = timedelta(seconds=round((now - start) * (total - done) / done))
            note(f"{title}: {done}/{total}, {left} left")
            shown = now

    return advance
