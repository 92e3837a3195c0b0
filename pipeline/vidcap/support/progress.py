"""Progress and notes on standard error: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

SECONDS_BETWEEN_LINES = 15

Advance = Callable[[int], None]
_Show = Callable[[int, str], None]  # takes the amount done, and that in words


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def size_text(size: float) -> str:
    """A number of bytes as people write it."""
    from rich.filesize import decimal

    return decimal(int(size))


@contextmanager
def progress(title: str, total: int, quiet: bool = False, unit: str = "") -> Iterator[Advance]:
    """Give a function to call with each amount of work done. With a `unit`, it shows the rate."""
    if quiet:
        yield lambda amount: None
        return
    start, done = time.monotonic(), 0

    def advance(amount: int) -> None:
        nonlocal done
        done += amount
        if done:
            # The mean since the start, since work that ends in batches has no rate of the moment.
            rate = done / max(time.monotonic() - start, 1e-6)
            speed = f"{rate:,.2f} {unit}/s, " if unit else ""
            left = timedelta(seconds=round((total - done) / rate))
            show(done, f"{done}/{total}, {speed}{left} left")

    with _bar(title, total) if sys.stderr.isatty() else nullcontext(_plain_lines(title)) as show:
        yield advance


@contextmanager
def _bar(title: str, total: int) -> Iterator[_Show]:
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[status]}"),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # lines on the same terminal go above the bar
    ) as bar:
        task = bar.add_task(title, total=total, status=f"0/{total}")
        yield lambda done, status: bar.update(task, completed=done, status=status)


def _plain_lines(title: str) -> _Show:
    shown = time.monotonic()

    def show(done: int, status: str) -> None:
        nonlocal shown
        if time.monotonic() - shown >= SECONDS_BETWEEN_LINES:
            note(f"{title}: {status}")
            shown = time.monotonic()

    return show
