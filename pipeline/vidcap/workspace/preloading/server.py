"""`python -m vidcap.workspace.preloading.server SOCKET DVC_PROCESS`: a fork for each stage."""

import atexit
import io
import json
import os
import runpy
import select
import signal
import socket
import sys
from contextlib import suppress
from multiprocessing import get_context
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import psutil

from vidcap.workspace.preloading.client import FORKED, STANDARD_STREAMS, is_this_user
from vidcap.workspace.preloading.libraries import FOLLOWING_STAGE, load_for

_SECONDS_BETWEEN_CHECKS = 0.02
_IDLE_SECONDS = 60  # so that a long stage, such as training, gets the memory back


def main(listener_descriptor: int, dvc_process: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C just ends the server
    _end_with(dvc_process)
    with socket.socket(fileno=listener_descriptor) as listener:
        client, request, streams = _serve(listener)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    client.send(FORKED)
    stage = get_context("fork").Process(target=_run_script, args=(request, streams))
    stage.start()
    _watch(stage, client)
    os._exit(0)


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


def _watch(stage: BaseProcess, client: socket.socket) -> None:
    """Send the stage's exit status, as a shell gives it. If the client is killed, so is it."""
    while (status := stage.exitcode) is None:
        if select.select([client], [], [], _SECONDS_BETWEEN_CHECKS)[0]:
            stage.kill()
    with suppress(ConnectionError):
        client.send(str(status if status >= 0 else 128 - status).encode())


def _run_script(request: dict[str, Any], streams: list[int]) -> None:
    """As `python SCRIPT` would have, but for the half second of taking torch apart at the end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for stream, standard in zip(streams, STANDARD_STREAMS, strict=True):
        os.dup2(stream, standard)
        os.close(stream)
    sys.stdin = os.fdopen(0, closefd=False)
    assert isinstance(sys.stdout, io.TextIOWrapper)
    sys.stdout.reconfigure(line_buffering=sys.stdout.isatty())
    sys.argv, os.environ["DVC_STAGE"] = request["argv"], request["DVC_STAGE"]
    sys.path.insert(0, str(Path(sys.argv[0]).resolve().parent))
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        atexit._run_exitfuncs()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
