import os
import resource
import signal

import numpy as np
import psutil
import pytest

from support.lab import FLOW, Lab, contents, is_gone, kill_tree, wait_for
from support.stores import flip
from vidcap.store.cache import WorkCache

STORE = "data/features/motion"


def test_broken_videos_fail_after_the_rest_or_are_skipped(tmp_path):
    lab = Lab.create(tmp_path / "lab", 10)
    (lab.root / "clip1.mp4").write_bytes(b"")
    (lab.root / "clip2.mp4").write_text("not found" * 99)
    ran = lab.extract(fails=True)
    assert ran.extracted == 8
    assert "clip1.mp4: the file is empty" in ran.text and "clip2.mp4: it is not a video" in ran.text
    lab.set("extract.on_error", "skip")
    assert lab.extract().extracted == 0
    assert len(lab.store()) == 8 and set(lab.store().index.skipped) == {"clip1", "clip2"}


def test_flipped_bytes_are_named_and_mended(tmp_path):
    lab = Lab.create(tmp_path / "lab", 5)
    lab.extract()
    lab.extract()
    store, cache = lab.store(), WorkCache(lab.folder / ".vidcap/cache")
    right = contents(store.folder)
    flip(store, "clip0")
    flip(store, "clip1")
    cache.path(store.recipe, store.index.entries["clip1"].video).unlink()
    named = lab.run("vidcap", "store", "verify", STORE, fails=True).out
    assert [line.split()[1] for line in named.splitlines()] == ["clip0", "clip1"]
    assert f"vidcap store verify --repair {STORE}" in lab.extract(fails=True).text
    lab.run("vidcap", "store", "verify", "--repair", STORE)
    assert 1 <= lab.extract().extracted <= 2
    assert contents(store.folder) == right
    lab.run("dvc", "checkout", "--force", "--relink", "extract")  # DVC's own cache is sound too
    assert contents(store.folder) == right


def test_a_full_disk_loses_nothing(tmp_path):
    """Writes fail as they do on a full disk, here by a limit on the size of files."""
    lab = Lab.create(tmp_path / "lab", 5)
    lab.set("features.motion", FLOW | {"layer": "map"})
    lab.extract()
    lab.add([5, 6])
    lab.run("dvc", "repro", "prepare")
    lab.options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))}
    ran = lab.run("python", "stages/extract.py", "motion", fails=True)
    assert "cannot write to the work cache" in ran.text and "make room" in ran.text
    lab.options = {}
    assert len(lab.cached()) == 5 and not list(lab.folder.glob(".vidcap/**/*.partial"))
    assert lab.extract().extracted == 2


@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_stopping_leaves_no_process_behind(tmp_path, how):
    lab = Lab.create(tmp_path / "lab", 20, frames=40)
    lab.set("features.motion", FLOW | {"frames": 40, "size": 256})
    process = lab.start("dvc", "repro", "extract")
    wait_for(lab.cached)
    family = psutil.Process(process.pid).children(recursive=True)
    assert any("vidcap.media.worker" in member.cmdline() for member in family)
    if how == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        [member for member in family if "stages/extract.py" in member.cmdline()][-1].kill()
    assert process.wait(30) != 0
    wait_for(lambda: all(map(is_gone, family)), 10)
    assert len(lab.cached()) < 20 and "Traceback" not in (tmp_path / "lab.log").read_text()


def test_training_resumes_after_sigkill_with_the_same_weights(tmp_path):
    whole, broken = (Lab.create(tmp_path / name, 10) for name in ("whole", "broken"))
    for lab in (whole, broken):
        lab.set("train", {"epochs": 100, "min_count": 1, "batch_size": 2})
        lab.set("experiments.one.dropout", 0.2)
    whole.run("dvc", "repro", "train")
    process = broken.start("dvc", "repro", "train")
    wait_for(lambda: list(broken.folder.glob(".vidcap/training/*/*.checkpoint")))
    kill_tree(process)
    assert "resuming after epoch" in broken.run("dvc", "repro", "train").text
    assert contents(broken.folder / "models") == contents(whole.folder / "models")


def feature_files(lab):
    """How many distinct files on disk hold a video's features."""
    places = ("data/features", ".vidcap/cache/features", ".dvc/cache/files")
    files = [path for place in places for path in (lab.folder / place).rglob("*") if path.is_file()]
    return len({path.stat().st_ino for path in files if path.read_bytes().startswith(b"vidcap")})


def test_prune(tmp_path):
    lab = Lab.create(tmp_path / "lab", 5)
    lab.extract()
    assert feature_files(lab) <= 2 * 5
    lab.run("vidcap", "store", "prune")
    assert feature_files(lab) == 5
    assert lab.run("dvc", "repro", "--force", "extract").extracted == 0

    lab.set("features.old", FLOW | {"frames": 2})
    lab.extract()
    lab.set("features.old", None)
    for path in ("models/copied/model.json", "models/mine/notes.txt"):
        (lab.folder / path).parent.mkdir(parents=True)
        (lab.folder / path).touch()
    with WorkCache(lab.folder / ".vidcap/cache").in_use():
        assert "an extraction is using" in lab.run("vidcap", "store", "prune", fails=True).text
    listed = lab.run("vidcap", "store", "prune", "--dry-run").out
    assert all(part in listed for part in ("data/features/old", "5 unused files"))
    assert len(lab.cached()) == 10
    assert lab.run("vidcap", "store", "prune").out == listed
    assert len(lab.cached()) == 5 and not (lab.folder / "data/features/old").exists()
    assert {path.name for path in (lab.folder / "models").iterdir()} == {"copied", "mine"}
    assert lab.extract().stages == {"prepare"}


def test_prune_leaves_other_projects_features_in_a_shared_cache(tmp_path):
    ours, theirs = (
        Lab.create(tmp_path / name, 5, VIDCAP_CACHE=tmp_path / "cache") for name in "ab"
    )
    theirs.set("features.motion.frames", 2)
    for lab in (ours, theirs):
        lab.extract()
    for option, left in (((), 10), (("--shared",), 5)):
        ours.run("vidcap", "store", "prune", *option)
        assert len(list((tmp_path / "cache").rglob("*.h5"))) == left


def test_another_data_set_never_gets_the_last_ones_videos(tmp_path):
    lab = Lab.create(tmp_path / "lab", 5)
    lab.run("python", "stages/prepare.py")
    lab.set("dataset.videos", "misspelt")
    assert "Set dataset.videos" in lab.run("python", "stages/prepare.py", fails=True).text


def test_imported_features_need_no_videos_and_follow_the_annotations(tmp_path):
    lab = Lab.create(tmp_path / "lab", 5)
    (lab.folder / "npy").mkdir()
    for number in range(6):
        np.save(lab.folder / f"npy/clip{number}.npy", np.full(3, number))
        (lab.root / f"clip{number}.mp4").unlink(missing_ok=True)
    lab.set("features.motion", {"import": "npy"})
    lab.extract()
    lab.edit_captions("clip0,", "clip5,x,val\nclip0,")
    lab.extract()
    assert lab.store()["clip5"].tolist() == [[5, 5, 5]]
