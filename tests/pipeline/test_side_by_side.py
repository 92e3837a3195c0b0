"""A table's trainings side by side."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch

from support.lab import TINY, Lab, contents, is_gone, wait_for
from support.models import tiny_job
from vidcap.config.params import architecture
from vidcap.config.sections import TrainParams
from vidcap.steps.side_by_side import train_side_by_side
from vidcap.support.cores import usable_cores
from vidcap.training.experiment import train_experiment
from vidcap.training.job import threads_of_a_seed

pytestmark = pytest.mark.skipif(usable_cores() < 2, reason="it needs two cores")

# Each waits until both have started, which one after the other they never would.
PLUGIN = """
import os, time
from pathlib import Path
from vidcap.models.mean_pool import MeanPool
class Waits(MeanPool):
    def require_trainable(self):
        Path(f"{os.getpid()}.started").touch()
        end = time.monotonic() + 120
        while len(list(Path().glob("*.started"))) < 2:
            assert time.monotonic() < end
            time.sleep(0.01)
class Crashes(MeanPool):
    def require_trainable(self):
        os._exit(9)
class NeedsAllTheMemory(Waits):
    def require_trainable(self):
        is_one_of_the_first_two = len(list(Path().glob("*.started"))) < 2
        super().require_trainable()
        if is_one_of_the_first_two:
            os.kill(os.getpid(), 9)
class NeedsMore(MeanPool):
    def require_trainable(self):
        os.kill(os.getpid(), 9)
"""


def row(model, **settings):
    return {"model": model, "streams": ["motion"], **TINY, **settings}


def epochs(text):
    """Each epoch that was trained, with the experiment's name where it ran beside others."""
    return sorted(re.findall(r"^(?:(\w+): )?seed (\d), epoch (\d+):", text, re.MULTILINE))


@pytest.fixture
def two_cores():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_weights_do_not_depend_on_what_runs_beside_them(tmp_path, two_cores):
    """The layers are wide enough for torch to split their sums among threads."""
    settings = {"hidden_size": 200, "embedding_size": 200, "dropout": 0.2}

    def job(name, **train):
        return tiny_job(tmp_path / name, "ma_lstm", settings, 64, epochs=2, seeds=[1, 2], **train)

    assert train_side_by_side({"beside": job("beside")}) == []
    assert len(list(Path("beside/work").glob("*.finished"))) == 2
    for name, train in {"beside": {}, "alone": {}, "two_threads": {"threads": 2}}.items():
        train_experiment(job(name, **train), Path(name, "model"))
    assert contents(Path("beside/model")) == contents(Path("alone/model"))
    alone, two = (Path(name, "model/seed-1.safetensors") for name in ("alone", "two_threads"))
    assert alone.read_bytes() != two.read_bytes()


def test_repro_trains_what_is_due_together_once_and_past_a_crash(tmp_path):
    lab = Lab.create(tmp_path / "lab", 5, OMP_NUM_THREADS=2)
    (lab.folder / "mine.py").write_text(PLUGIN)
    experiments = {
        "one": row("mine:Waits"),
        "same": row("mine:Waits", decode={"beam": 2}),
        "two": row("mine:Waits", dropout=0.2),
        "crashes": row("mine:Crashes"),
    }
    lab.set("experiments", experiments)
    ran = lab.run("dvc", "repro", fails=True)
    assert epochs(ran.text) == [(name, "1", epoch) for name in ("one", "two") for epoch in "12"]
    assert "training failed for crashes (seed 1)" in ran.text
    assert "failed to reproduce 'train@crashes'" in ran.text
    assert (lab.folder / "models/two/seed-1.safetensors").exists()

    # What DVC holds is not due, though its checkpoints are gone: neither the current models, nor
    # those that its run cache restores.
    lab.set("experiments", {name: experiments[name] for name in ("one", "two")})
    lab.set("train.epochs", 1)
    assert epochs(lab.run("dvc", "repro", "train@one").text) == [("", "1", "1")]
    shutil.rmtree(lab.folder / ".vidcap/training")
    lab.set("train.epochs", 2)
    lab.set("experiments.three", row("mean_pool"))
    lab.set("experiments.four", {"model": "nearest", "streams": ["motion"]})
    lab.set("experiments.five", row("s2vt"))
    text = lab.run("dvc", "repro", "validation").text
    assert epochs(text) == [(name, "1", epoch) for name in ("five", "three") for epoch in "12"]


@pytest.mark.parametrize(("model", "failures"), [("NeedsAllTheMemory", 0), ("NeedsMore", 2)])
def test_seeds_that_are_killed_beside_others_are_tried_alone(tmp_path, two_cores, model, failures):
    Path("greedy.py").write_text(PLUGIN)
    job = tiny_job(tmp_path, f"greedy:{model}", epochs=1, seeds=[1, 2])
    assert len(train_side_by_side({"one": job})) == failures
    assert len(list(job.work.glob("*.finished"))) == 2 - failures


def test_the_temporary_folder_may_have_a_long_path(tmp_path):
    job = tiny_job(tmp_path, "mean_pool", epochs=1, seeds=[1, 2])
    (folder := tmp_path / ("x" * 110)).mkdir()
    program = (
        "from vidcap.steps.side_by_side import TrainingJob, train_side_by_side\n"
        "train_side_by_side({'one': TrainingJob.model_validate_json(input())})"
    )
    command, environment = [sys.executable, "-c", program], os.environ | {"TMPDIR": str(folder)}
    subprocess.run(command, input=job.model_dump_json().encode(), env=environment, check=True)
    assert len(list(job.work.glob("*.finished"))) == 2


@pytest.mark.parametrize(("model", "threads"), [("nearest", 1), ("sa", 16), ("retrieval", 64)])
def test_a_seed_has_the_threads_that_its_networks_can_use(model, threads):
    assert threads_of_a_seed(architecture(model, {}), TrainParams()) == threads


def test_an_earlier_releases_stages_are_told_to_upgrade(tmp_path):
    lab = Lab.create(tmp_path / "lab", 5)
    (lab.folder / "stages/trainings.py").unlink()
    assert "run vidcap upgrade" in lab.run("python", "stages/prepare.py", fails=True).text


def test_a_killed_stage_leaves_no_process_and_loses_no_epoch(tmp_path):
    lab = Lab.create(tmp_path / "lab", 10, OMP_NUM_THREADS=2)
    lab.set("train", {"epochs": 60, "patience": 60, "min_count": 1, "batch_size": 2})
    lab.set("experiments.two", row("s2vt"))
    process, log = lab.start("dvc", "repro", "trainings"), tmp_path / "lab.log"
    wait_for(lambda: all(f"{n}: seed 1, epoch 2:" in log.read_text() for n in ("one", "two")), 300)
    family = psutil.Process(process.pid).children(recursive=True)
    [member for member in family if "stages/trainings.py" in member.cmdline()][-1].kill()
    assert process.wait(30) != 0
    wait_for(lambda: all(map(is_gone, family)), 30)
    before, after = epochs(log.read_text()), epochs(lab.run("dvc", "repro", "trainings").text)
    assert set(before).isdisjoint(after)
    assert {("one", "1", "60"), ("two", "1", "60")} <= set(after)
