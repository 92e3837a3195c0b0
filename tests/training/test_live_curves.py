"""TensorBoard's own reader and server are the oracles for the logs."""

import json
import re
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from support.lab import Lab, contents, kill_tree, wait_for
from support.models import tiny_job
from vidcap.steps.side_by_side import train_side_by_side
from vidcap.training import live_curves, loop
from vidcap.training.curves import Epoch
from vidcap.training.experiment import train_experiment
from vidcap.training.live_curves import LiveCurves
from vidcap.training.model_folder import ModelFolder

CIDER = "validation/CIDEr-D"


def trained(name, logs="logs", **train):
    """Train into the folder `name`, and return the curves that the model folder records."""
    job = tiny_job(Path(name), "ma_lstm", {"dropout": 0.2}, **train)
    train_experiment(
        job.model_copy(update={"live_curves": logs and Path(logs)}), Path(name, "model")
    )
    return ModelFolder(Path(name, "model")).card.curves


def reader(folder):
    # Left to itself, the reader would hide doubled points.
    return EventAccumulator(str(folder), purge_orphaned_data=False).Reload()


def epochs(folder, tag=CIDER):
    return [point.step for point in reader(folder).Scalars(tag)]


def values(folder, tag=CIDER):
    return pytest.approx([point.value for point in reader(folder).Scalars(tag)])


def after_each_epoch(monkeypatch, action):
    """`action` gets the trainer and the epoch's number, in place of the saving of a checkpoint."""
    monkeypatch.setattr(
        loop.Trainer, "_save", lambda trainer: action(trainer, len(trainer.position.curves))
    )


def test_each_epoch_can_be_read_before_the_next_begins(monkeypatch):
    seen = []
    after_each_epoch(monkeypatch, lambda *_: seen.append(epochs("logs/seed-1")))
    curves = trained("a", epochs=2, self_critical_epochs=1)
    assert seen == [[1], [1, 2], [1, 2, 3]]
    assert [100 * epoch.val_cider for epoch in curves] == values("logs/seed-1")
    assert [epoch.loss for epoch in curves[:2]] == values("logs/seed-1", "train/loss")
    assert [curves[2].reward] == values("logs/seed-1", "train/reward")
    assert epochs("logs/seed-1", "train/reward") == [3]
    (settings,) = reader("logs/seed-1").Tensors("settings/text_summary")
    assert b'"dropout": 0.2' in settings.tensor_proto.string_val[0]


def test_the_model_folder_is_the_same_with_logs_without_and_where_they_fail(capsys):
    Path("a-file").touch()
    for name, logs in {"with": "logs", "without": None, "failing": "a-file"}.items():
        trained(name, logs, epochs=3)
    assert contents(Path("with/model")) == contents(Path("without/model"))
    assert contents(Path("failing/model")) == contents(Path("without/model"))
    assert capsys.readouterr().err.count("goes on without live curves") == 1
    assert len(list(Path().rglob("*tfevents*"))) == 1


def test_a_resumed_run_does_not_double_the_epochs_that_it_trains_again(monkeypatch, capsys):
    save = loop.Trainer._save

    def save_the_first_and_stop_after_the_third(trainer, number):
        if number == 1:
            save(trainer)
        if number == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        after_each_epoch(patch, save_the_first_and_stop_after_the_third)
        trained("a", epochs=4)
    assert epochs("logs/seed-1") == [1, 2, 3]
    curves = trained("a", epochs=4)
    assert "resuming after epoch 1" in capsys.readouterr().err
    assert epochs("logs/seed-1") == [1, 2, 3, 4]
    assert [epoch.loss for epoch in curves] == values("logs/seed-1", "train/loss")


def test_logs_that_are_deleted_during_training_come_back_whole(monkeypatch):
    after_each_epoch(monkeypatch, lambda _, number: number == 2 and shutil.rmtree("logs"))
    trained("a", epochs=3)
    assert epochs("logs/seed-1") == [1, 2, 3]


def test_seeds_side_by_side_have_a_log_each(monkeypatch):
    monkeypatch.setenv("VIDCAP_DEVICES", "cpu,cpu")
    job = tiny_job(Path("a"), "ma_lstm", {"dropout": 0.2}, epochs=2, seeds=[1, 2])
    assert train_side_by_side({"a": job.model_copy(update={"live_curves": Path("logs")})}) == []
    curves = trained("a", None, epochs=2, seeds=[1, 2])
    for seed in (1, 2):
        losses = [epoch.loss for epoch in curves if epoch.seed == seed]
        assert losses == values(f"logs/seed-{seed}", "train/loss")


def test_data_parallel_processes_write_one_log(monkeypatch, capfd):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv(
        "VIDCAP_TORCHRUN", f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    )
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    curves = trained("a", epochs=2)
    assert capfd.readouterr().err.count("live curves for TensorBoard") == 1
    assert [epoch.loss for epoch in curves] == values("logs/seed-1", "train/loss")


def test_they_are_on_where_tensorboard_is_installed(monkeypatch):
    assert live_curves.are_wanted()
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    assert not live_curves.are_wanted()


@pytest.mark.parametrize("load_fast", ["auto", "false"])
def test_an_open_tensorboard_follows_a_resumed_run(load_fast):
    """It has a reader in Rust and one in Python."""

    def write_a_run(*scores):
        LiveCurves(Path("logs/run"), "").update(
            [Epoch(seed=1, epoch=n, val_cider=score) for n, score in enumerate(scores, 1)]
        )

    def shown():
        query = f"data/plugin/scalars/scalars?run=run&tag={CIDER}"
        with suppress(HTTPError), build_opener(ProxyHandler({})).open(address + query) as answer:
            return [(step, value) for _, step, value in json.load(answer)]

    write_a_run(1, 2, 3)
    options = f"--host 127.0.0.1 --port 0 --reload_interval 1 --load_fast {load_fast}".split()
    output = Path("server.txt")
    with output.open("w") as file:
        server = subprocess.Popen(
            [sys.executable, "-m", "tensorboard.main", "--logdir", "logs", *options], stderr=file
        )
    try:
        address = wait_for(lambda: re.search(r"http://127.0.0.1:\d+/", output.read_text()))[0]
        wait_for(lambda: shown() == [(1, 100), (2, 200), (3, 300)])
        write_a_run(1, 4)
        assert wait_for(lambda: (2, 400) in (points := shown()) and points) == [(1, 100), (2, 400)]
    finally:
        kill_tree(server)


def test_a_workspace_keeps_them_from_git_and_dvc_and_the_switch_reruns_nothing(tmp_path):
    lab = Lab.create(tmp_path / "lab", videos=5)
    curves = lab.folder / ".vidcap/curves"
    lab.run("dvc", "repro", "train", VIDCAP_TENSORBOARD=0)
    assert not curves.exists()
    without_logs = contents(lab.folder / "models")
    lab.commit()
    assert lab.run("dvc", "repro", "train").stages == {"prepare"}

    shutil.rmtree(lab.folder / ".vidcap/training")  # or the finished seed would be taken from there
    lab.run("dvc", "repro", "--force", "--single-item", "train@one")
    (log,) = curves.glob("one/*/seed-1")
    assert epochs(log) == [1, 2]
    assert contents(lab.folder / "models") == without_logs
    # The lock holds a checksum of the training's time, which may or may not round the same.
    assert lab.run("git", "status", "--porcelain").out in {"", " M dvc.lock\n"}
    assert lab.run("dvc", "repro", "train", VIDCAP_TENSORBOARD=0).stages == {"prepare"}
