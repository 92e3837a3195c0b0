"""Running jobs in worker processes, each with a deadline.

A decoder can hang or crash on a bad file, and decord can crash a process that later starts CUDA.
So no decoder is ever loaded in the process that asks for frames.
"""

import atexit
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Generic, TypeVar

from vidcap.media.jobs import Answer, BadSpan, BadVideo, Ended, Job
from vidcap.support.cores import usable_cores
from vidcap.support.errors import VidcapError

Tag = TypeVar("Tag")

_SECONDS_TO_START = 600  # on a busy machine. They do not count against a file
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
# Workers call none of librosa's compiled loops, whose import fails where numba can write no cache.
# From librosa 1.1, some look for that place even so. Nothing is written there.
_NO_NUMBA = {
    "NUMBA_DISABLE_JIT": "1",
    "NUMBA_CACHE_LOCATOR_CLASSES": "",
    "NUMBA_CACHE_DIR": f"{os.environ.get('TMPDIR', '/tmp')}/vidcap-numba-{os.getuid()}",
}


@dataclass(frozen=True)
class Part(Generic[Tag]):
    """An answer to the request at `place`. A later one for the same place replaces it."""

    tag: Tag
    place: int
    answer: Answer


@dataclass(frozen=True)
class Finished(Generic[Tag]):
    tag: Tag
    error: str | None


def _setting(name: str, default: int) -> int:
    value = os.environ.get(name, str(default))
    if not value.isdecimal() or int(value) < 1:
        raise VidcapError(f"{name} must be a whole number above 0, not {value!r}")
    return int(value)


def worker_count() -> int:
    """`VIDCAP_WORKERS`, or one for each core that this process may use."""
    return _setting("VIDCAP_WORKERS", min(usable_cores(), 32))


class _Worker:
    """One process, started when first needed and again after it has failed."""

    def __init__(self) -> None:
        self._deadline = _setting("VIDCAP_DECODE_DEADLINE", 120)
        self._surroundings = _surroundings()
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._closed = False
        self._lock = threading.Lock()

    def run(self, tag: Tag, job: Job) -> Iterator[Part[Tag] | Finished[Tag]]:
        for attempt in (job, replace(job, count_by_decoding=True)):
            for message in self._attempt(attempt):
                if isinstance(message, Ended):
                    ended = message
                else:
                    yield Part(tag, *message)
            if not ended.worth_retrying:
                break
        if ended.fault:
            raise ended.fault
        yield Finished(tag, ended.error)

    def is_as_new(self) -> bool:
        """Whether its process lives, in the folder and the environment that a new one would get."""
        is_alive = self._running is not None and self._running[0].poll() is None
        return is_alive and self._surroundings == _surroundings()

    def _attempt(self, job: Job) -> Iterator[tuple[int, Answer] | Ended]:
        is_new, connection = self._running is None, self._connection()
        if is_new and not _has_started(connection):
            fault = RuntimeError(f"vidcap's decoder could not start:\n{self.stop()}")
            yield Ended(worth_retrying=True, fault=fault)
            return
        try:
            connection.send(job)
            while connection.poll(self._deadline):
                if (message := connection.recv()) is not None:
                    yield message
                if isinstance(message, Ended):
                    return
            cause = f"its decoder hung for {self._deadline} seconds"
        except (EOFError, OSError):
            cause = "its decoder crashed or was killed"
        self.stop()
        yield Ended(cause, worth_retrying=True)

    def _connection(self) -> Connection:
        with self._lock:
            if self._closed:
                raise EOFError
            if self._running is None:
                ours, theirs = Pipe()
                with theirs:
                    process = subprocess.Popen(
                        [sys.executable, "-Pm", "vidcap.media.worker", str(theirs.fileno())],
                        stdin=subprocess.PIPE,
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.PIPE,
                        pass_fds=[theirs.fileno()],
                        env=os.environ | _ONE_THREAD | _NO_NUMBA,
                    )
                self._running = process, ours
            return self._running[1]

    def stop(self, *, for_good: bool = False) -> str:
        """End the process, and return what it printed while it started."""
        with self._lock:
            self._closed |= for_good
            running, self._running = self._running, None
            if not running:
                return ""
            running[0].kill()
            return running[0].communicate()[1].decode(errors="replace")


def _surroundings() -> object:
    folder = Path().stat()
    return folder.st_dev, folder.st_ino, dict(os.environ)


def _has_started(connection: Connection) -> bool:
    with suppress(EOFError, OSError):
        return connection.poll(_SECONDS_TO_START) and connection.recv() is None
    return False


def decode(
    jobs: Iterable[tuple[Tag, Job]], workers: int | None = None
) -> Generator[Part[Tag] | Finished[Tag], None, None]:
    """Give the jobs' answers as they come, a bounded number ahead of the consumer.

    A job whose decoder fails is tried once more, with PyAV, counting its frames. An error that is
    not the video's is raised. Closing the generator ends the workers.
    """
    with closing(decode_with_pauses(jobs, workers, None)) as events:
        yield from filter(None, events)


def decode_with_pauses(
    jobs: Iterable[tuple[Tag, Job]], workers: int | None, pause: float | None
) -> Generator[Part[Tag] | Finished[Tag] | None, None, None]:
    """`decode`, which also gives None for every `pause` seconds without an answer."""
    pool = [_Worker() for _ in range(workers or worker_count())]
    events: queue.Queue[Part[Tag] | Finished[Tag] | BaseException | None]
    events = queue.Queue(maxsize=4 * len(pool))
    waiting, turn, closed = iter(jobs), threading.Lock(), threading.Event()

    def put(event: Part[Tag] | Finished[Tag] | BaseException | None) -> None:
        while not closed.is_set():
            with suppress(queue.Full):
                return events.put(event, timeout=0.2)
        return None

    def feed(worker: _Worker) -> None:
        try:
            while not closed.is_set():
                with turn:
                    taken = next(waiting, None)
                if taken is None:
                    break
                for event in worker.run(*taken):
                    put(event)
            put(None)
        except BaseException as error:
            put(error)

    for worker in pool:
        threading.Thread(target=feed, args=[worker], daemon=True).start()
    try:
        working = len(pool)
        while working:
            try:
                event = events.get(timeout=pause)
            except queue.Empty:
                yield None
                continue
            if isinstance(event, BaseException):
                raise event
            if event is None:
                working -= 1
            else:
                yield event
    finally:
        closed.set()
        for worker in pool:
            worker.stop(for_good=True)


class _KeptWorkers:
    """Workers that wait between single jobs, since starting one takes longer than most jobs do."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Start afresh. A forked process must neither use its parent's workers nor end them."""
        self._idle: list[_Worker] = []
        self._busy, self._changed = 0, threading.Condition()

    @contextmanager
    def borrow(self) -> Iterator[_Worker]:
        most = worker_count()
        with self._changed:
            self._changed.wait_for(lambda: self._busy < most)
            while self._idle and not self._idle[-1].is_as_new():
                self._idle.pop().stop()
            worker = self._idle.pop() if self._idle else _Worker()
            self._busy += 1
        try:
            yield worker
        except BaseException:
            worker.stop()  # it may be in the middle of an answer
            raise
        finally:
            with self._changed:
                self._idle.append(worker)
                self._busy -= 1
                self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            while self._idle:
                self._idle.pop().stop()


kept_workers = _KeptWorkers()
atexit.register(kept_workers.stop)
os.register_at_fork(after_in_child=kept_workers.forget)


def decode_one(job: Job) -> list[Answer]:
    """The answers to one job, in the order of its requests. Many threads may call it."""
    with kept_workers.borrow() as worker:
        events = list(worker.run(None, job))
    answers = {}
    for event in events:
        if isinstance(event, Part):
            if isinstance(event.answer, BadSpan):
                raise BadVideo(f"{job.path}: {event.answer.cause}")
            answers[event.place] = event.answer
        elif event.error:
            raise BadVideo(f"{job.path}: {event.error}")
    return [answers[place] for place in range(len(job.requests))]
