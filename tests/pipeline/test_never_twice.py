"""How many videos each event costs, through the real `dvc` command."""

import re
import sys
from pathlib import Path

import pytest
import torch

from support.lab import FLOW, Lab, contents, kill_tree, run, wait_for
from support.videos import write_video

OWN_BACKBONE = "from torch import nn\ndef make():\n    return nn.Conv2d(3, 4, 8, stride=8)\n"


def test_changes_to_the_data(tmp_path):
    lab = Lab.create(tmp_path / "lab", 20)
    assert lab.extract().extracted == 20
    lab.add([20, 21])
    assert lab.extract().extracted == 2
    before = lab.store()["clip0"]
    write_video(lab.root / "clip0.mp4", seed=101)
    assert lab.extract().extracted == 1
    assert (lab.store()["clip0"] != before).any()

    lab.edit_captions("clip1,it slides down,train", "clip1,it falls,test")
    lab.root = lab.root.rename(tmp_path / "elsewhere é")
    lab.set("dataset.root", str(lab.root))
    assert lab.extract(VIDCAP_WORKERS=1).stages == {"prepare"}
    (lab.root / "clip2.mp4").rename(lab.root / "renamed.mp4")
    lab.edit_captions("clip2,", "renamed,")
    assert lab.extract().extracted == 0
    assert "renamed" in lab.store() and len(lab.store()) == 22


def test_changes_to_the_recipe(tmp_path):
    lab = Lab.create(tmp_path / "lab", 5)
    recipes = []
    for change in ({}, {"frames": 4}, {"layer": "map"}, {"size": 48}):
        lab.set("features.motion", FLOW | change)
        assert lab.extract().extracted == 5
        recipes.append(lab.store().recipe)
    for change in ({"decoder": "pyav"}, {}):
        lab.set("features.motion", FLOW | change)
        assert lab.run("dvc", "repro", "--no-run-cache", "extract").extracted == 0
    assert lab.store().recipe == recipes[0] and len(set(recipes)) == 4


def test_changes_to_a_network(tmp_path):
    """Backbone A, then B with other weights and precision, then A again."""
    lab = Lab.create(tmp_path / "lab", 5)
    assert lab.extract().extracted == 5
    (lab.folder / "own.py").write_text(OWN_BACKBONE)
    network = {"backbone": "own:make", "size": 32, "frames": 2, "weights": "own.pth"}
    for change in ({}, {}, {"precision": "fp32"}):
        if not change:  # other bytes under the same name
            torch.save(torch.nn.Conv2d(3, 4, 8).state_dict(), lab.folder / "own.pth")
        lab.set("features.motion", network | change)
        assert lab.extract().extracted == 5
    lab.set("features.motion", FLOW)
    assert lab.run("dvc", "repro", "--no-run-cache", "extract").extracted == 0


@pytest.mark.parametrize("command", [("repro",), ("exp", "run")])
def test_sigkill_loses_only_what_was_unfinished(tmp_path, command):
    lab = Lab.create(tmp_path / "lab", 20, frames=40)
    lab.set("features.motion", FLOW | {"frames": 20, "size": 96})
    lab.commit()
    process = lab.start("dvc", *command, "extract")
    wait_for(lambda: len(lab.cached()) >= 3)
    kill_tree(process)
    finished = len(lab.cached())
    assert 3 <= finished < 20
    assert lab.run("dvc", *command, "extract").extracted == 20 - finished
    assert (
        "all 20 entries are intact"
        in lab.run("vidcap", "store", "verify", "data/features/motion").out
    )


def test_another_project_and_two_at_once(tmp_path):
    first, second, third = (
        Lab.create(tmp_path / name, 20, VIDCAP_CACHE=tmp_path / "cache") for name in "abc"
    )
    both = [lab.start("dvc", "repro", "extract") for lab in (first, second)]
    assert [process.wait(300) for process in both] == [0, 0]
    assert third.extract().extracted == 0
    assert (
        contents(first.store().folder)
        == contents(second.store().folder)
        == contents(third.store().folder)
    )


def test_adding_a_self_critical_phase_keeps_the_first(tmp_path):
    lab = Lab.create(tmp_path / "lab", 5)
    lab.run("dvc", "repro", "train")
    lab.set("train.self_critical_epochs", 1)
    epochs = re.findall(r"epoch (\d): (\w+)", lab.run("dvc", "repro", "train").text)
    assert epochs == [("3", "reward")]


def test_cached_stages_never_import_torch(tmp_path):
    lab = Lab.create(tmp_path / "lab", 5)
    lab.set("features.motion", {"backbone": "resnet18.a1_in1k", "size": 32, "frames": 2})
    lab.set(
        "features.regions",
        {"backbone": "resnet18.a1_in1k", "size": 32, "frames": 2, "layer": "map"},
    )
    assert (
        lab.extract(VIDCAP_DEVICES="cpu,cpu").extracted == 5
    )  # two devices, and one pass for both
    assert len(lab.store()) == len(lab.store("regions")) == 5
    program = Path(sys.executable).with_name("vidcap")
    for command in (["stages/prepare.py"], ["stages/extract.py", "motion"], [program, "--help"]):
        imported = run(lab.folder, sys.executable, "-X", "importtime", *command).text.split()
        assert (
            "vidcap.support.errors" in imported
            and "torch" not in imported
            and "decord" not in imported
        )
