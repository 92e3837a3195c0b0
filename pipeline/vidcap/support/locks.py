"""Locks between commands, on any file system and across machines.

A lock is a file of its own, which exists while it is held, so `flock` is not needed. Its holder
keeps touching it. That of a killed holder is taken over: at once on the same machine, and on
another when it has lain untouched for `LEASE_SECONDS`.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import SoftFileLease, Timeout

from vidcap.support.errors import VidcapError
from vidcap.support.progress import note

LEASE_SECONDS = 30


@contextmanager
def locked(path: Path, busy: str, wait: bool = False) -> Iterator[None]:
    """If a living command holds the lock, `busy` is the error or, with `wait`, a note."""
    lease = SoftFileLease(  # all may read it, to see who holds it
        path, lease_duration=LEASE_SECONDS, heartbeat_interval=LEASE_SECONDS / 60, mode=0o644
    )
    touches = set()

    def is_holder_alive() -> bool:
        with suppress(FileNotFoundError):
            touches.add(path.stat().st_mtime_ns)
        return len(touches) > 2  # taking over from a dead holder changes the time once

    try:
        lease.acquire(2 * LEASE_SECONDS, cancel_check=is_holder_alive)
    except Timeout:
        if not wait:
            raise VidcapError(busy) from None
        note(f"{busy}: waiting for it")
        lease.acquire()
    try:
        yield
    finally:
        lease.release()


def require_lock(path: Path) -> None:
    """Before a write that would undo another's. A command that is suspended may lose its lock."""
    if not SoftFileLease(path).is_lock_held_by_us:
        raise VidcapError(f"another command took over {path} meanwhile: run this one again")
