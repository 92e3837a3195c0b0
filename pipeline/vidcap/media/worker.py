"""A decode worker: `python -m vidcap.media.worker SOCKET`. It answers jobs until its parent goes.

For each job it sends `(place, answer)` for every request and then an `Ended`. While it works,
`beat` sends None now and then.
"""

import errno
import mmap
import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import av

from vidcap.media.jobs import BadVideo, Ended, Job, beat
from vidcap.media.probe import oversize_cause
from vidcap.media.read_video import read_video

_OUT_OF_ROOM = (errno.ENOMEM, errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE)


def serve(parent: Connection) -> None:
    beat.parent = parent
    parent.send(None)  # it has started, and the deadline may run from here
    while True:
        job: Job = parent.recv()
        try:
            for part in read_video(job):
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
    fault: Exception = RuntimeError(
        f"vidcap or one of its libraries failed while it read {job.path}:\n{traceback.format_exc()}"
    )
    if isinstance(error, OSError | av.FFmpegError):
        if _is_about(job.path, error):
            return Ended(f"it cannot be read: {error.strerror}", worth_retrying=True)
        if isinstance(error, OSError) and error.errno:
            fault = OSError(error.errno, error.strerror, error.filename)
    return Ended(worth_retrying=True, fault=fault)


def _is_about(video: Path, error: OSError | av.FFmpegError) -> bool:
    if isinstance(error, av.error.MemoryError):  # as also when a damaged header states a huge size
        return _has_memory()
    if error.errno in _OUT_OF_ROOM:
        return False
    if isinstance(error, av.error.LookupError):  # a filter or an encoder that this build lacks
        return isinstance(error, av.error.DecoderNotFoundError | av.error.DemuxerNotFoundError)
    name = str(error.filename or "")
    if isinstance(error, av.FFmpegError) and os.sep not in name:  # it names a function, or nothing
        return True
    return Path(name).absolute().is_relative_to(video.absolute())


def _has_memory() -> bool:
    """Whether the most that FFmpeg ever asks for is free. The pages are never touched."""
    with suppress(OSError), mmap.mmap(-1, 1 << 31):
        return True
    return False


def _exit_with_parent() -> None:
    """End when the parent does. It holds our standard input open, SIGKILL or not."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C ends
    # Else decord loads every CUDA library that came with torch: seconds, and 700 MB.
    sys.modules["nvidia"] = None  # type: ignore[assignment]
    # The parent reads why an import failed. From here on there are only FFmpeg's remarks.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    serve(Connection(int(sys.argv[1])))
