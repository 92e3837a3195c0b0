"""`python -m vidcap.workspace.preloading.server SOCKET DVC_PROCESS`: a fork for each stage.

The server forks a watcher, and the watcher forks the stage, so that the server can go on loading.
Ctrl-C reaches all three. It ends the server and interrupts the stage, as the watcher reports.
"""

import json
import os
import runpy
import select
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO, cast

import psutil

from vidcap.plugins import loaded_plugins
from vidcap.workspace.preloading.client import FORKED, STANDARD_STREAMS, is_this_user
from vidcap.workspace.preloading.libraries import FOLLOWING_STAGE, load_for

_SECONDS_BETWEEN_CHECKS = 0.02
_IDLE_SECONDS = 60  # so that it holds no memory through a long extraction


def main(listener_descriptor: int, dvc_process: int) -> None:
    # A DVC that was started in a script's background ignores Ctrl-C, and so must its stages.
    ignores_ctrl_c = signal.getsignal(signal.SIGINT) == signal.SIG_IGN
    signal.signal(signal.SIGINT, signal.SIG_IGN if ignores_ctrl_c else signal.SIG_DFL)
    _end_with(dvc_process)
    with socket.socket(fileno=listener_descriptor) as listener:
        client, request, streams = _serve(listener)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    client.send(FORKED)
    if stage := os.fork():
        _watch(stage, client)
        os._exit(0)
    client.close()
    if not ignores_ctrl_c:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    _run_script(request, streams)


def _end_with(process: int) -> None:
    """A timer checks, so that it holds in the middle of an import too. Forks have no timer."""

    def check(*_: object) -> None:
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(process).status() != psutil.STATUS_ZOMBIE:
                return
        os._exit(0)

    signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, _SECONDS_BETWEEN_CHECKS, _SECONDS_BETWEEN_CHECKS)


def _serve(listener: socket.socket) -> tuple[socket.socket, dict[str, Any], list[int]]:
    """This returns only in a fork, with the connection to a stage, its request and its streams."""
    while select.select([listener], [], [], _IDLE_SECONDS)[0]:
        client, _ = listener.accept()
        if not is_this_user(client):
            client.close()
            continue
        message, streams, _, _ = socket.recv_fds(client, 1 << 16, len(STANDARD_STREAMS))
        request = json.loads(message)
        load_for(request["stage"])
        if streams and not os.fork():
            return client, request, streams
        client.close()
        for stream in streams:
            os.close(stream)
        if streams and (following := FOLLOWING_STAGE.get(request["stage"])):
            load_for(following)
    os._exit(0)


def _watch(stage: int, client: socket.socket) -> None:
    """Send the stage's exit status, as a shell gives it. If the client is killed, so is it."""
    while not (ended := os.waitpid(stage, os.WNOHANG))[0]:
        if select.select([client], [], [], _SECONDS_BETWEEN_CHECKS)[0]:
            os.kill(stage, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(ended[1])
    with suppress(ConnectionError):
        client.send(str(status if status >= 0 else 128 - status).encode())


def _run_script(request: dict[str, Any], streams: list[int]) -> None:
    """As `python SCRIPT` would have."""
    for stream, standard in zip(streams, STANDARD_STREAMS, strict=True):
        os.dup2(stream, standard)
        os.close(stream)
    sys.stdin, sys.stdout, sys.stderr = map(_reopened, (sys.stdin, sys.stdout, sys.stderr))
    sys.argv, os.environ["DVC_STAGE"] = request["argv"], request["DVC_STAGE"]
    sys.path.insert(0, str(Path(sys.argv[0]).resolve().parent))
    runpy.run_path(sys.argv[0], run_name="__main__")
    # Python's own exit spends half a second on taking torch apart. Only a user's code may need it.
    if not loaded_plugins:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)


def _reopened(old: TextIO) -> TextIO:
    """Line by line. The old object remembers what kind of file it was opened on."""
    return cast(
        TextIO, os.fdopen(old.fileno(), old.mode, 1, old.encoding, old.errors, closefd=False)
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
