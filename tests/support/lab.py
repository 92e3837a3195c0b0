"""A workspace of tiny videos, driven through the real `dvc` and `vidcap` commands."""

import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from support.videos import write_video
from vidcap.store.reader import FeatureStore
from vidcap.workspace.creating import create_workspace

FLOW = {"backbone": "flow", "frames": 3, "size": 32}  # a real backbone that needs no torch
TINY = {"hidden_size": 16, "embedding_size": 8, "dropout": 0}
WAYS = ("up", "down", "left", "right")


@dataclass
class Ran:
    code: int
    out: str
    text: str  # standard output and then standard error

    @property
    def extracted(self):
        return sum(map(int, re.findall(r"(\d+) extracted", self.text)))

    @property
    def stages(self):
        return set(re.findall(r"Running stage '(.*?)'", self.text))


def environment(**more):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return os.environ | {"PATH": path} | {name: str(value) for name, value in more.items()}


def run(folder, *command, fails=False, env=None, **options):
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=environment(**env or {}),
        text=True,
        capture_output=True,
        timeout=1500,
        **options,
    )
    ran = Ran(done.returncode, done.stdout, done.stdout + done.stderr)
    assert bool(ran.code) == fails, ran.text
    assert "Traceback" not in ran.text, ran.text
    return ran


def wait_for(condition, seconds=120):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.01)
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill_tree(process):
    """SIGKILL a process that the test started, and all below it."""
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    for member in family:
        if not is_gone(member):
            member.kill()
    process.wait()
    wait_for(lambda: all(map(is_gone, family)))


class Lab:
    def __init__(self, folder, **env):
        self.folder, self.env, self.options = folder, env, {}
        self.root = folder / "data/own"

    @classmethod
    def create(cls, folder, videos=20, frames=8, **env):
        lab = cls(folder, **env)
        create_workspace(folder, "demo")
        params = {
            "dataset": {"format": "table", "root": "data/own"},
            "features": {"motion": FLOW},
            "experiments": {"one": {"model": "mean_pool", "streams": ["motion"], **TINY}},
            "train": {"epochs": 2, "min_count": 1},
        }
        (folder / "params.yaml").write_text(json.dumps(params))
        lab.root.mkdir(parents=True)
        (lab.root / "captions.csv").write_text("video,caption,split\n")
        lab.add(range(videos), frames)
        return lab

    def add(self, numbers, frames=8):
        with (self.root / "captions.csv").open("a") as table:
            for number in numbers:
                write_video(self.root / f"clip{number}.mp4", number, frames)
                split = {3: "val", 4: "test"}.get(number % 5, "train")
                table.write(f"clip{number},it slides {WAYS[number % 4]},{split}\n")

    def set(self, place, value):
        """Set a dotted place in params.yaml, or remove it with None."""
        params = section = json.loads((self.folder / "params.yaml").read_text())
        *parents, key = place.split(".")
        for parent in parents:
            section = section.setdefault(parent, {})
        section[key] = value
        if value is None:
            del section[key]
        (self.folder / "params.yaml").write_text(json.dumps(params))

    def edit_captions(self, old, new):
        path = self.root / "captions.csv"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def run(self, *command, fails=False, **env):
        return run(self.folder, *command, fails=fails, env=self.env | env, **self.options)

    def start(self, *command, **env):
        with (self.folder.parent / f"{self.folder.name}.log").open("w") as log:
            return subprocess.Popen(
                command,
                cwd=self.folder,
                env=environment(**self.env | env),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def extract(self, **options):
        return self.run("dvc", "repro", "extract", **options)

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--quiet", "--message", "work")

    def clone(self, folder):
        run(folder.parent, "git", "clone", "--quiet", self.folder, folder)
        return Lab(folder, **self.env)

    def store(self, name="motion"):
        return FeatureStore(self.folder / "data/features" / name)

    def cached(self):
        return list((self.folder / ".vidcap/cache/features").glob("*/*/*.h5"))


def contents(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }
