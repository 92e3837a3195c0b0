"""What a stage's script calls. It imports little, since that is the time to be saved."""

import json
import os
import signal
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from vidcap.files import digest

STANDARD_STREAMS = (0, 1, 2)
FORKED = b"forked"  # the server's first answer. The second is the stage's exit status

_SWITCH = "VIDCAP_PRELOAD"
_PACKAGE = Path(__file__).parents[2]


def run_in_a_fork(stage: str) -> None:
    """Run the calling script where that stage's libraries are loaded, and exit as it does.

    In the fork itself, and outside DVC, this returns and the script goes on.
    """
    if not (server := _connection()):
        return
    with server:
        if _is_forked(server, stage):
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the fork too
            status = server.recv(16)
            sys.exit(int(status) if status else "error: the stage was killed")


def load_ahead_after_an_edit() -> None:
    """Most edits to params.yaml lead to `decode`, so torch loads beside the stages before it."""
    # `layout` names these paths too, but importing it would start the server half a second later.
    params, lock = Path("params.yaml"), Path("dvc.lock")
    has_run = params.exists() and lock.exists() and Path("data/predictions").exists()
    if has_run and params.stat().st_mtime > lock.stat().st_mtime and (server := _connection()):
        with server, suppress(ConnectionError):
            server.send(json.dumps({"stage": "decode"}).encode())


def is_this_user(peer: socket.socket) -> bool:
    credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    _, user, _ = struct.unpack("iII", credentials)
    return bool(user == os.geteuid())


def _is_forked(server: socket.socket, stage: str) -> bool:
    request = {"stage": stage, "argv": sys.argv, "DVC_STAGE": os.environ["DVC_STAGE"]}
    try:
        socket.send_fds(server, [json.dumps(request).encode()], STANDARD_STREAMS)
        return server.recv(16) == FORKED
    except ConnectionError:  # the server has just ended
        return False


def _connection() -> socket.socket | None:
    if sys.platform != "linux" or "DVC_STAGE" not in os.environ or os.environ.get(_SWITCH) == "0":
        return None
    with suppress(OSError):  # the stage then runs as a plain process
        dvc_process = _dvc_process()
        address = _address(dvc_process)
        server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        if server.connect_ex(address):
            _start_server(address, dvc_process)
            server.connect(address)
        if is_this_user(server):
            return server
    return None


def _dvc_process() -> int:
    """DVC starts a stage through a shell. Some shells make way for it, and others stay."""
    parent = psutil.Process(os.getppid())
    is_shell = parent.name() == Path(os.environ.get("SHELL") or "sh").name
    return int(parent.ppid() if is_shell else parent.pid)


def _address(dvc_process: int) -> str:
    """A name that is no file. Another DVC process, setting or edit to vidcap gives another."""
    settings = {name: value for name, value in os.environ.items() if name != "DVC_STAGE"}
    edits = sorted(path.stat().st_mtime_ns for path in _PACKAGE.rglob("*.py"))
    return f"\0vidcap-{digest([dvc_process, sys.executable, str(Path.cwd()), settings, edits])}"


def _start_server(address: str, dvc_process: int) -> None:
    """It has this stage's environment but not its streams, which a pipe's reader may wait on."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(address)
        listener.listen()
        arguments = [str(listener.fileno()), str(dvc_process)]
        subprocess.Popen(
            [sys.executable, "-Pm", f"{__package__}.server", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=os.environ | {_SWITCH: "0"},  # so that a fork runs its script itself
        )
