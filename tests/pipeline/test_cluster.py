"""Extraction, training and captioning on two real Ray nodes, on the loopback interface."""

import json
import shutil
from pathlib import Path

import psutil
import pytest
from ray.cluster_utils import Cluster

from support.lab import FLOW, TINY, WAYS, Lab, contents, is_gone, wait_for
from support.videos import write_video
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature

NODE = {
    "num_cpus": 1,
    "num_gpus": 0,
    "node_ip_address": "127.0.0.1",
    "object_store_memory": 80 << 20,
}


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_DISABLE_IMPORT_WARNING", "1")
    quick = {"health_check_period_ms": 500, "health_check_initial_delay_ms": 0}
    cluster = Cluster(
        True, head_node_args=NODE | {"include_dashboard": False, "_system_config": quick}
    )
    try:
        yield cluster, cluster.add_node(**NODE)
    finally:
        cluster.shutdown()


def is_decoding(raylet):
    try:
        return any("vidcap.media.worker" in p.cmdline() for p in raylet.children(recursive=True))
    except psutil.NoSuchProcess:
        return False


def remove_at_once(cluster, node, raylet):
    family = raylet.children(recursive=True)
    cluster.remove_node(node, allow_graceful=False)
    for member in family:
        if not is_gone(member):
            member.kill()


def test_a_node_dies_and_the_store_equals_a_local_one(tmp_path, cluster):
    cluster, second = cluster
    spread, local = (Lab.create(tmp_path / name, 24, frames=24) for name in ("spread", "local"))
    for lab in (spread, local):
        lab.set("features.motion", FLOW | {"frames": 12, "size": 64})
    raylet = psutil.Process(second.all_processes["raylet"][0].process.pid)
    process = spread.start("dvc", "repro", "extract", RAY_ADDRESS=cluster.address)
    wait_for(lambda: spread.cached() and is_decoding(raylet))
    remove_at_once(cluster, second, raylet)
    assert len(spread.cached()) < 24
    assert process.wait(300) == 0, (tmp_path / "spread.log").read_text()
    local.extract()
    assert contents(spread.store().folder) == contents(local.store().folder)


def test_trainings_share_the_nodes_and_equal_local_ones_though_one_dies(tmp_path, cluster):
    cluster, second = cluster
    lab = Lab.create(tmp_path / "lab", 10)
    lab.set("train", {"epochs": 40, "patience": 40, "min_count": 1, "batch_size": 2})
    lab.set("experiments.two", {"model": "s2vt", "streams": ["motion"], **TINY, "dropout": 0.2})
    lab.run("dvc", "repro", "inputs")
    local = Lab(shutil.copytree(lab.folder, tmp_path / "local"))
    raylet = psutil.Process(second.all_processes["raylet"][0].process.pid)
    process = lab.start("dvc", "repro", "trainings", RAY_ADDRESS=cluster.address)
    wait_for(lambda: len(list(lab.folder.glob(".vidcap/training/*/*.checkpoint"))) == 2, 300)
    remove_at_once(cluster, second, raylet)
    assert process.wait(300) == 0
    log = (tmp_path / "lab.log").read_text()
    assert "resuming after epoch" in log and "has failed" not in log, log
    assert "epoch" not in lab.run("dvc", "repro", "train").text
    local.run("dvc", "repro", "train")
    assert contents(lab.folder / "models") == contents(local.folder / "models")


def test_int8_uses_the_shared_cache_and_no_gpu(tmp_path, cluster):
    cluster, _ = cluster
    # A task that asked for a GPU could never start, since the only one is on a node with no core.
    cluster.add_node(**NODE | {"num_cpus": 0, "num_gpus": 1})
    lab = Lab.create(tmp_path / "lab", 1, RAY_ADDRESS=cluster.address, VIDCAP_CACHE="../shared")
    (lab.folder / "own.py").write_text(
        "from torch import nn\ndef make():\n    return nn.Conv2d(3, 8, 8, stride=8)\n"
    )
    options = "--backbone", "own:make", "--size", "32", "--precision", "int8", "--out", "store"
    process = lab.start("vidcap", "extract", "data/own", *options)
    try:
        assert process.wait(300) == 0, (tmp_path / "lab.log").read_text()
    finally:
        process.kill()
    assert list(tmp_path.glob("shared/int8/*/*.onnx"))
    assert not (lab.folder / ".vidcap/cache").exists()


def test_captions_come_once_each_though_a_node_dies(tmp_path, cluster):
    cluster, second = cluster
    lab = Lab(tmp_path / "lab", RAY_ADDRESS=cluster.address)
    shutil.copytree(Path(__file__).parents[1] / "released/format-1/model", lab.folder / "model")
    expected = {f"v/{n}.mp4": f"it slides {WAYS[n % 4]}" for n in range(4, 52)}
    for number, name in enumerate(expected):
        write_video(lab.folder / name, number % 4)
    (lab.folder / "v/0.mp4").touch()
    raylet = psutil.Process(second.all_processes["raylet"][0].process.pid)
    process = lab.start("vidcap", "caption", "v", "--model", "model", "--out", "out.jsonl")
    out = lab.folder / "out.jsonl"
    wait_for(lambda: process.poll() is not None or (out.exists() and is_decoding(raylet)))
    remove_at_once(cluster, second, raylet)
    assert len(out.read_text().splitlines()) < len(expected)
    assert process.wait(300) == 1, (tmp_path / "lab.log").read_text()
    broken, *records = map(json.loads, out.read_text().splitlines())
    assert broken == {"file_name": "v/0.mp4", "error": "the file is empty"}
    assert sorted((r["file_name"], r["caption"]) for r in records) == sorted(expected.items())


def test_the_events_of_many_videos(tmp_path, cluster):
    lab = Lab(tmp_path / "lab", RAY_ADDRESS=cluster[0].address)
    shutil.copytree(Path(__file__).parents[1] / "released/format-1/model", lab.folder / "model")
    recipe = resolve(Feature(backbone="flow", fps=2, size=32)).recipe.model_dump(mode="json")
    finder = {"recipe": recipe, "penalty": 1.0, "shortest": 5.0}
    (lab.folder / "model/events.json").write_text(json.dumps(finder))
    for number in range(3):
        write_video(lab.folder / f"v/{number}.mp4", number)
    lab.run("vidcap", "caption", "v", "--model", "model", "--events", "--out", "out.jsonl")
    records = map(json.loads, (lab.folder / "out.jsonl").read_text().splitlines())
    assert sorted((r["file_name"], r["start"], r["caption"]) for r in records) == [
        (f"v/{number}.mp4", 0, f"it slides {WAYS[number]}") for number in range(3)
    ]
