"""Nothing is deleted but what a stage made and can make again."""

import shutil
from pathlib import Path

import pytest

from support.lab import FLOW, Lab, contents
from support.videos import write_video
from vidcap import VidcapError
from vidcap.config.params import load_params
from vidcap.planning.layout import PARAMS
from vidcap.planning.prepare import prepare
from vidcap.store.cache import WorkCache
from vidcap.workspace.prune import removals

OLD_STORE = Path("data/features/old")
OLD_MODEL = Path("models/old")


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """A workspace whose feature and experiment `old` were run, and are no longer named."""
    lab = Lab.create(tmp_path_factory.mktemp("prune") / "lab", 5)
    lab.set("features.old", FLOW | {"frames": 2})
    lab.set("experiments.old", {"model": "nearest", "streams": ["old"]})
    lab.run("dvc", "repro", "decode@old")
    lab.set("features.old", None)
    lab.set("experiments.old", None)
    lab.run("dvc", "repro", "prepare")
    return lab


@pytest.fixture
def lab(ran, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ran.folder, tmp_path / "copy"))
    return Lab(tmp_path / "copy")


def prune(shared=False):
    for removal in list(removals(load_params(PARAMS), WorkCache(), shared)):
        removal.carry_out()


def test_what_stages_made_goes_and_the_users_copies_stay(lab):
    copies = [
        shutil.copytree(OLD_MODEL, "models/best"),
        shutil.copytree(OLD_STORE, "data/features/x"),
    ]
    prune()
    assert all(Path(copy).exists() for copy in copies)
    assert not [*Path().glob("*/old"), *Path().glob("data/*/old")]
    assert len(lab.cached()) == 5


def test_an_output_that_the_user_changed_stays(lab):
    (OLD_STORE / "notes.txt").write_text("mine")
    (OLD_MODEL / "README.md").unlink()
    (OLD_MODEL / "README.md").write_text("mine")
    prune()
    assert OLD_STORE.exists() and OLD_MODEL.exists() and not Path("data/trained/old").exists()


def test_an_output_that_params_name_stays(lab):
    lab.set("experiments.one.init", "./models/old/")
    lab.set("features.theirs", {"import": [str(OLD_STORE.absolute())]})
    prune()
    assert OLD_STORE.exists() and OLD_MODEL.exists()


@pytest.mark.parametrize("is_replaced", [False, True])
def test_the_last_features_of_an_absent_video_stay(lab, is_replaced):
    before = contents(OLD_STORE)
    video = lab.store("old").index.entries["clip0"].video
    (lab.root / "clip0.mp4").unlink()
    if is_replaced:
        write_video(lab.root / "clip0.mp4", 9)
    prune()
    assert contents(OLD_STORE) == before
    shutil.rmtree(OLD_STORE)
    prune(shared=True)
    assert len(lab.cached()) == 5 + 1 and [path.stem for path in lab.cached()].count(video) == 2


def test_a_model_that_cannot_be_trained_again_stays(lab):
    shutil.rmtree(OLD_STORE)
    shutil.rmtree(lab.root)
    prune()
    assert OLD_MODEL.exists()


def test_a_model_goes_where_its_features_can_train_it_again(lab):
    shutil.rmtree(lab.root)
    prune()
    assert OLD_STORE.exists() and not OLD_MODEL.exists()


def test_damage_to_the_users_store_is_not_mended_by_deleting(lab):
    entry = Path(shutil.copytree(OLD_STORE, "data/features/mine"), "clip0.h5")
    entry.chmod(0o644)
    entry.write_bytes(entry.read_bytes() + b"x")
    prepare(load_params(PARAMS))
    assert entry.exists()


def test_a_new_name_never_replaces_the_users_folder(lab):
    shutil.copytree(OLD_MODEL, "models/best")
    lab.set("experiments.best", {"model": "nearest", "streams": ["motion"]})
    assert "models/best is not as a stage left it" in lab.run("dvc", "repro", fails=True).text
    assert contents(Path("models/best")) == contents(OLD_MODEL)


def test_a_name_may_come_back_but_a_store_cannot_import_itself(lab):
    lab.set("features.old", FLOW)
    lab.set("experiments.old", {"model": "nearest", "streams": ["old"]})
    prepare(load_params(PARAMS))
    lab.set("features.old", {"import": str(OLD_STORE)})
    with pytest.raises(VidcapError, match="which its own store would replace"):
        prepare(load_params(PARAMS))
