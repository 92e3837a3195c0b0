"""Progress and notes on standard error: a bar on a terminal, plain lines elsewhere."""

import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import TypeVar

SECONDS_BETWEEN_LINES = 5
LONGEST_SILENCE = 6  # seconds
_SECONDS_BETWEEN_UPDATES = 0.01  # of a bar, which takes longer than looking at a small file

Item = TypeVar("Item")
Advance = Callable[[int], None]


@dataclass
class _Output:
    last_time: float = field(default_factory=time.monotonic)
    open_bars: int = 0
    label: str = ""
    recordings: list[list[str]] = field(default_factory=list)

    def line(self, text: str) -> None:
        self.last_time = time.monotonic()
        print(f"{self.label}{text}\n", end="", file=sys.stderr, flush=True)  # in one write

    @property
    def silence(self) -> float:
        return 0.0 if self.open_bars else time.monotonic() - self.last_time


_OUTPUT = _Output()


def note(message: str) -> None:
    _OUTPUT.line(message)
    for notes in _OUTPUT.recordings:
        notes.append(message)


def label_output(label: str) -> None:
    """For a process that shares the terminal with others: its lines get a label, and it no bars."""
    _OUTPUT.label = f"{label}: "


@contextmanager
def recorded_notes() -> Iterator[list[str]]:
    notes: list[str] = []
    _OUTPUT.recordings.append(notes)
    try:
        yield notes
    finally:
        _OUTPUT.recordings.pop()


@contextmanager
def never_silent() -> Iterator[None]:
    """Say that the work goes on, wherever it has no progress to show."""
    start, finished = time.monotonic(), threading.Event()

    def watch() -> None:
        while not finished.wait(LONGEST_SILENCE / 20):
            if _OUTPUT.silence >= LONGEST_SILENCE:
                _OUTPUT.line(f"still working, {timedelta(seconds=round(time.monotonic() - start))}")

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()


def size_text(size: float) -> str:
    """A number of bytes as people write it."""
    from rich.filesize import decimal

    return decimal(int(size))


@contextmanager
def progress(title: str, total: int, quiet: bool = False, unit: str = "") -> Iterator[Advance]:
    """Give a function to call with each amount of work done. With a `unit`, it shows the rate."""
    if quiet or not total:
        yield lambda amount: None
        return
    start, done, updated = time.monotonic(), 0, 0.0

    def status() -> str:
        # The mean since the start, since work that ends in batches has no rate of the moment.
        rate = done / max(time.monotonic() - start, 1e-6)
        speed = f"{rate:,.2f} {unit}/s, " if unit else ""
        return f"{done}/{total}, {speed}{timedelta(seconds=round((total - done) / rate))} left"

    def advance(amount: int) -> None:
        nonlocal done, updated
        done, now = done + amount, time.monotonic()
        has_a_rate = now - start >= SECONDS_BETWEEN_LINES / 5  # the first moments say little
        if done and update_bar and now - updated >= _SECONDS_BETWEEN_UPDATES:
            update_bar(completed=done, status=status())
            updated = now
        elif done and not update_bar and has_a_rate and _OUTPUT.silence >= SECONDS_BETWEEN_LINES:
            _OUTPUT.line(f"{title}: {status()}")

    has_bar = sys.stderr.isatty() and not _OUTPUT.label
    with _bar(title, total) if has_bar else nullcontext() as update_bar:
        yield advance


def tracked(title: str, items: Collection[Item]) -> Iterator[Item]:
    """The items, each of which counts as done when the next is asked for."""
    with progress(title, len(items)) as advance:
        for item in items:
            yield item
            advance(1)


@contextmanager
def _bar(title: str, total: int) -> Iterator[Callable[..., None]]:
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
        _OUTPUT.open_bars += 1
        try:
            yield partial(bar.update, task)
        finally:
            _OUTPUT.open_bars -= 1
