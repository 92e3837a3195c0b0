"""`vidcap caption --model` gives, from the video files, the captions that the table scored."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest

import vidcap
from support.lab import TINY, Lab
from vidcap.catalog.models import MODELS

SETTINGS = {"beam": 6, "consensus": 16, "length_penalty": 1.0, "no_repeat_ngram": 2}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Its captions vary, so that the way of decoding decides which one is written."""
    lab = Lab.create(tmp_path_factory.mktemp("served") / "lab", 20)
    draw, words = random.Random(0), ["a", "red", "blue", "box", "slides", "drifts", "far", "away"]
    with (lab.root / "captions.csv").open("a") as table:
        for number in (number for number in range(20) for _ in range(4) if number % 5 < 4):
            split = "val" if number % 5 == 3 else "train"
            table.write(
                f"clip{number},{' '.join(draw.sample(words, draw.randint(2, 6)))},{split}\n"
            )
    model = {"model": "mean_pool", "streams": ["motion"], **TINY}
    experiments = {
        "consensus": model | {"decode": SETTINGS},
        "ensemble": model | {"decode": {"beam": 2, "ensemble": True}},
    }
    lab.set("experiments", experiments)
    lab.set("train", {"epochs": 15, "min_count": 1, "learning_rate": 0.02, "seeds": [1, 2]})
    lab.run("dvc", "repro", "decode")
    return lab


def scored(lab, name, run):
    predictions = lab.folder / f"data/predictions/{name}/predictions.json"
    return json.loads(predictions.read_text())["captions"][run]


def served(lab, folder, *options):
    videos = [lab.root / f"{id}.mp4" for id in scored(lab, "ensemble", "ensemble")]
    printed = lab.run("vidcap", "caption", *videos, "--model", folder, "--json", *options).out
    return {Path(record["video"]).stem: record["caption"] for record in json.loads(printed)}


def test_a_copied_folder_decodes_as_it_was_scored(lab, tmp_path):
    folder = shutil.copytree(lab.folder / "models/consensus", tmp_path / "copy")
    right = scored(lab, "consensus", vidcap.Captioner.load(folder).system.run_name)
    assert served(lab, folder) == served(lab, folder, "--best", 3) == right
    assert served(lab, folder, "--beam", 1) != right


def test_an_ensemble_is_served_as_one_unless_a_seed_is_named(lab):
    folder = lab.folder / "models/ensemble"
    assert served(lab, folder) == scored(lab, "ensemble", "ensemble")
    assert vidcap.Captioner.load(folder, seed=2).system.run_name == "seed-2"
    with pytest.raises(vidcap.VidcapError, match="one or the other"):
        vidcap.Captioner.load(folder, seed=2, ensemble=True)


def test_a_copy_that_lost_its_settings_is_not_served_with_others(lab, tmp_path):
    folder = shutil.copytree(lab.folder / "models/consensus", tmp_path / "copy")
    (folder / "decode.json").unlink()
    with pytest.raises(vidcap.VidcapError, match=r"decode\.json is damaged"):
        vidcap.Captioner.load(folder)


def test_a_colleague_who_pulled_the_models_changes_the_beam_and_trains_nothing(lab, tmp_path):
    lab.run("dvc", "remote", "add", "--default", "lab", tmp_path / "remote")
    lab.commit()
    lab.run("dvc", "push")
    colleague = lab.clone(tmp_path / "colleague")
    colleague.run("dvc", "pull", "--allow-missing")
    folder = colleague.folder / "models/consensus"
    assert vidcap.Captioner.load(folder).system.options.beam == 6
    colleague.set("experiments.consensus.decode.beam", 3)
    ran = colleague.run("dvc", "repro", "decode")
    assert ran.stages == {"prepare", "inputs@consensus", "decode@consensus"}
    assert vidcap.Captioner.load(folder).system.options.beam == 3


def test_no_code_outside_the_catalog_names_a_model():
    package = Path(vidcap.__file__).parent
    # A reader's `purpose` is a side of a score, and no model.
    names = re.compile(rf"(?<!purpose )(==|!=|\bin|\bis) \(?\"({'|'.join(MODELS)})\"")
    files = (path for path in package.rglob("*.py") if path.parent.name != "catalog")
    assert [path.name for path in files if names.search(path.read_text())] == []
