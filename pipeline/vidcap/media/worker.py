"""A decode worker: `python -m vidcap.media.worker SOCKET`. It answers jobs until its parent goes.

For each job it sends `(place, answer)` for every request and then an `Ended`. While it works it
sends None now and then, so that the parent can tell a long video from a hung decoder.
"""

import os
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection

import av

from vidcap.media.jobs import BadVideo, Ended, Job
from vidcap.media.probe import oversize_cause
from vidcap.media.read_video import read_video

_SECONDS_BETWEEN_BEATS = 0.5


def serve(parent: Connection) -> None:
    last_beat = time.monotonic()

    def beat() -> None:
        nonlocal last_beat
        if time.monotonic() - last_beat > _SECONDS_BETWEEN_BEATS:
            parent.send(None)
            last_beat = time.monotonic()

    parent.send(None)  # it has started, and the deadline may run from here
    while True:
        job: Job = parent.recv()
        try:
            for part in read_video(job, beat):
                parent.send(part)
        except Exception as error:  # decoders raise all kinds
            parent.send(_failure(job, error))
        else:
            parent.send(Ended())


def _failure(job: Job, error: Exception) -> Ended:
    if cause := oversize_cause(job.path):
        return Ended(cause)
    if isinstance(error, BadVideo):
        return Ended(str(error))
    if isinstance(error, av.InvalidDataError):
        return Ended("it is not a video, or is damaged or partly downloaded")
    cause = error.strerror if isinstance(error, OSError | av.FFmpegError) else repr(error)
    return Ended(f"it cannot be read: {cause}", worth_retrying=True)


def _exit_with_parent() -> None:
    """The parent holds our standard input open for as long as it lives, SIGKILL or not."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C ends
    # Else decord loads every CUDA library that came with torch: seconds, and 700 MB.
    sys.modules["nvidia"] = None  # type: ignore[assignment]
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    serve(Connection(int(sys.argv[1])))
