"""Edits, damage and upgrades rerun what they must and no more, through the real `dvc` command."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support.lab import Lab
from support.videos import write_video
from vidcap import Captioner, FeatureStore, VidcapError
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import Feature
from vidcap.extraction.stores import extract_store, hash_videos
from vidcap.support.files import file_digest

RELEASED = Path(__file__).parents[1] / "released"
PLUGIN = """
import helper
from vidcap.models.mean_pool import MeanPool
class Mine(MeanPool):
    def encode(self, streams):
        return helper.GAIN * super().encode(streams)
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = Lab.create(tmp_path_factory.mktemp("stale") / "lab", 5)
    lab.run("dvc", "repro")
    return lab


def work(ran):
    quick = ("prepare", "inputs", "trainings", "validation")
    return {stage for stage in ran.stages if not stage.startswith(quick)}


def test_check_names_an_earlier_workspaces_stages_and_upgrading_it_works(lab):
    shutil.copy(RELEASED / "prepare-8fa2101.py", lab.folder / "stages/prepare.py")
    assert "stages/prepare.py. Run vidcap upgrade" in lab.run("vidcap", "check").out
    assert re.search(r"prepare\.py\.\d\.bak", lab.run("vidcap", "upgrade").text)
    assert work(lab.run("dvc", "repro")) == set()


def test_status_and_check_say_what_an_edit_costs(lab):
    def listed():
        return re.findall(r"rerun +(.*)", lab.run("vidcap", "check").out)

    assert listed() == ["will run: nothing"]
    lab.set("train.epochs", 3)
    assert re.search(r"params\.yaml:\s+modified: +train", lab.run("dvc", "status").out)
    assert listed() == [
        "will run: train@one, decode@one",
        "then, if their inputs change: evaluate@one, report",
    ]
    lab.set("train.epochs", 2)


def test_new_references_decode_nothing(lab):
    lab.edit_captions("clip4,it slides up", "clip4,it rises")
    assert work(lab.run("dvc", "repro")) == {"evaluate@one", "report"}


def test_a_flipped_byte_in_a_model_is_named_and_mended(lab):
    weights = lab.folder / "models/one/seed-1.safetensors"
    right, status = weights.read_bytes(), weights.stat()
    weights.chmod(0o644)
    with weights.open("r+b") as file:  # in place, so that it reaches DVC's cache through the link
        file.seek(-2, os.SEEK_END)
        file.write(bytes([right[-2] ^ 1]))
    weights.chmod(status.st_mode)
    os.utime(weights, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(VidcapError, match=r"seed-1\.safetensors is damaged"):
        Captioner.load(weights.parent)

    assert "vidcap store verify --repair" in lab.run("dvc", "repro", fails=True).text
    assert "seed-1.safetensors" in lab.run("vidcap", "store", "verify", fails=True).out
    lab.run("vidcap", "store", "verify", "--repair")
    assert "epoch 1" not in lab.run("dvc", "repro").text  # the checkpoint spares the training
    assert weights.read_bytes() == right
    weights.unlink()
    lab.run("dvc", "checkout", "--force", "decode@one")
    assert weights.read_bytes() == right


def test_an_edit_to_a_plugins_helper_retrains(lab):
    (lab.folder / "mine.py").write_text(PLUGIN)
    (lab.folder / "helper.py").write_text("GAIN = 1\n")
    lab.set("experiments.one.model", "mine:Mine")
    lab.set("experiments.one.hiden_size", 4)
    assert "never reads 'hiden_size'" in lab.run("dvc", "repro", "train").text
    (lab.folder / "helper.py").write_text("GAIN = 0.5\n")
    assert "epoch 1" in lab.run("dvc", "repro", "train").text


def test_a_video_overwritten_with_the_same_size_and_time_is_hashed_again():
    video = write_video(Path("a.mp4"))
    before, status = hash_videos({"a": video}).hashes["a"], video.stat()
    video.write_bytes(video.read_bytes()[::-1])
    os.utime(video, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert hash_videos({"a": video}).hashes["a"] == file_digest(video) != before


def test_a_clips_span_is_part_of_its_key():
    video = write_video(Path("a.mp4"), frames=16)
    clips = hash_videos({"whole": video, "end": video}, spans={"end": (1, 2)})
    extract_store(Path("store"), resolve(Feature(backbone="flow", frames=2, size=32)), clips)
    store = FeatureStore("store")
    assert store.index.entries["whole"].video == file_digest(video)
    assert store.seconds("whole").tolist() == [0.5, 1.5]
    assert store.seconds("end").tolist() == [1.25, 1.75]
