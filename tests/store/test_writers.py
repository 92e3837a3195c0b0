"""Two commands at once, and file systems that cannot lock."""

import errno
import fcntl
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from support.lab import FLOW, contents, environment, wait_for
from support.stores import import_arrays
from support.videos import write_video
from vidcap import FeatureStore, VidcapError
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature
from vidcap.extraction.stores import extract_store, hash_videos
from vidcap.store import exchange
from vidcap.store.cache import WorkCache
from vidcap.store.writer import only_writer

STORE = Path("store")
HOLDER = """
import os, socket, sys
if host := sys.argv[1]:
    socket.gethostname = lambda: host
from pathlib import Path
from vidcap.store.cache import WorkCache
from vidcap.store.writer import only_writer
from vidcap.support import locks
locks.LEASE_SECONDS = float(sys.argv[2])
os.umask(0o077)
with WorkCache().in_use(), only_writer(Path("store")):
    print(flush=True)
    input()
"""


@contextmanager
def holder(host="", seconds=30):
    command = [sys.executable, "-c", HOLDER, host, str(seconds)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.kill()


def prune():
    with WorkCache().alone():
        pass


def test_of_two_imports_into_one_new_folder_one_is_refused():
    commands = []
    for number in (1, 2):
        np.savez(f"{number}.npz", **{f"clip{n}": np.full((number, 4), number) for n in range(300)})
    with only_writer(STORE):
        for number in (1, 2):
            with Path(f"{number}.log").open("w") as log:
                command = ["vidcap", "store", "import", STORE, f"{number}.npz"]
                commands.append(subprocess.Popen(command, stderr=log, env=environment()))
        logs = [Path("1.log"), Path("2.log")]
        wait_for(lambda: all(log.read_text() for log in logs))
    codes = [command.wait() for command in commands]
    assert sorted(codes) == [0, 1] and "store exists" in logs[codes.index(1)].read_text()
    exchange.import_store(Path("alone"), [Path(f"{1 + codes.index(0)}.npz")])
    assert contents(STORE) == contents(Path("alone"))


def test_an_update_waits_for_another_writer(capsys):
    import_arrays({"a": np.ones((3, 4))})
    update = threading.Thread(target=import_arrays, args=({"b": np.ones((3, 4))},))
    with holder():
        update.start()
        wait_for(lambda: "waiting for" in capsys.readouterr().err or not update.is_alive())
        assert [*FeatureStore(STORE)] == ["a"]
    update.join()
    assert [*FeatureStore(STORE)] == ["b"]


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_extraction_needs_no_flock(monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    for name in ("flock", "lockf"):
        monkeypatch.setattr(fcntl, name, refuse)
    extract_store(STORE, resolve(Feature(**FLOW)), hash_videos({"a": write_video(Path("a.mp4"))}))
    assert sorted(path.name for path in STORE.iterdir()) == ["a.h5", "index.json"]
    with WorkCache().in_use(), WorkCache().in_use(), pytest.raises(VidcapError, match="is using"):
        prune()
    prune()


@pytest.mark.parametrize("host", ["", "another-machine"])
def test_a_killed_holder_blocks_nobody_for_good(monkeypatch, host):
    monkeypatch.setattr("vidcap.support.locks.LEASE_SECONDS", seconds := 2 if host else 600)
    with holder(host, seconds):
        with pytest.raises(VidcapError, match="an extraction is using"):
            prune()
        locks = [*Path().rglob("*.lock")]
        assert len(locks) == 2 and all(path.stat().st_mode & 0o044 == 0o044 for path in locks)
        assert all((host or socket.gethostname()) in path.read_text() for path in locks)
    prune()
    assert [*import_arrays({"a": np.ones((3, 4))})] == ["a"] and not [*Path().rglob("*.lock")]


def test_a_writer_that_was_suspended_does_not_undo_a_later_one(monkeypatch):
    monkeypatch.setattr("vidcap.support.locks.LEASE_SECONDS", 1)
    np.savez("early.npz", a=np.ones((3, 4)))
    script = """
import os, signal
from pathlib import Path
from vidcap.store import exchange
from vidcap.support import locks
locks.LEASE_SECONDS, item = 1, exchange._item
exchange._item = lambda *given: os.kill(os.getpid(), signal.SIGSTOP) or item(*given)
exchange.import_store(Path("store"), [Path("early.npz")])
"""
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as early:
        try:
            os.waitpid(early.pid, os.WUNTRACED)
            right = contents(import_arrays({"a": np.full((6, 4), 2)}).folder)
        finally:
            early.send_signal(signal.SIGCONT)
        assert b"another command took over" in early.stderr.read()
    assert contents(STORE) == right


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")
def test_a_colleague_meets_a_lock_and_takes_it_over_after_a_kill():
    script = """
import os, sys
from pathlib import Path
from vidcap.store.cache import WorkCache
with WorkCache(Path("warm")).in_use():  # which imports all that another user may not be able to
    pass
os.setgid(60000), os.setuid(int(sys.argv[1])), os.umask(0o077)
cache = WorkCache(Path(sys.argv[2]))
with getattr(cache, sys.argv[3])():
    print(flush=True)
    sys.stdin.read()
"""
    with tempfile.TemporaryDirectory() as cache:
        os.chown(cache, 0, 60000)
        Path(cache).chmod(0o2775)
        extract, prune = (
            [sys.executable, "-c", script, user, cache, step]
            for user, step in (("60001", "in_use"), ("60002", "alone"))
        )
        with subprocess.Popen(extract, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
            assert first.stdout.readline()
            refused = subprocess.run(prune, input="", capture_output=True, text=True)
            first.kill()
        assert "an extraction is using" in refused.stderr
        subprocess.run(prune, input=b"", check=True)
