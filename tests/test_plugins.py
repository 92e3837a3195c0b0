"""A user's own models, backbones, tokens and metrics."""

import json
import sys
from importlib import invalidate_caches
from pathlib import Path

import pytest

from support.docs import python_example
from support.models import SENTENCES, tiny_job, training_clips
from vidcap import Captioner, VidcapError, score
from vidcap.backbones.resolve import resolve
from vidcap.config.params import parse_params
from vidcap.config.sections import Feature
from vidcap.planning.fingerprint import score_code, train_code
from vidcap.planning.plans import unused_settings
from vidcap.scoring.intervals import estimates
from vidcap.scoring.metrics import (
    CAPTION_METRICS,
    Metric,
    Statistic,
    corpus_scores,
    mean_over_videos,
)
from vidcap.scoring.scorer import Scorer
from vidcap.support.plugins import plugin_sources
from vidcap.systems.system import load_system
from vidcap.training.experiment import train_experiment
from vidcap.training.job import TrainingData
from vidcap.training.model_folder import ModelFolder

PLAIN = """
from vidcap.models.mean_pool import MeanPool
class Mine(MeanPool):
    def __init__(self, settings, shapes, words):
        super().__init__(settings, shapes, words)
        self.gain = settings.gain
"""
DECLARED = """
from vidcap.catalog.models import NeuralSettings
from vidcap.models.mean_pool import MeanPool
class Mine(MeanPool):
    class Settings(NeuralSettings):
        hidden_size: int = 16
        gain: float = 1.0
"""
LETTERS = """
from vidcap.models.mean_pool import MeanPool
from vidcap.text.tokenizer import Tokenizer
class Letters(Tokenizer):
    split = staticmethod(list)
    join = staticmethod("".join)
class Mine(MeanPool):
    tokenizer_type = Letters
"""


@pytest.fixture(autouse=True)
def as_in_a_new_process(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    forget_modules()


def forget_modules():
    for name in [name for name in sys.modules if name.startswith("lab_")]:
        del sys.modules[name]
    invalidate_caches()


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    forget_modules()


def params_with(**settings):
    return parse_params(
        {
            "dataset": {"format": "demo", "root": "data"},
            "features": {"f": {"backbone": "flow"}},
            "experiments": {"e": {"model": "lab_model:Mine", "streams": ["f"], **settings}},
        }
    )


def test_every_kind_of_import_of_the_users_modules_is_followed():
    files = {
        "lab_package/__init__.py": "",
        "lab_package/model.py": "import json, torch, lab_far\nfrom . import near\nMine = 1",
        "lab_package/near.py": "def f():\n    from .late import g\n    from lab_bare import part",
        "lab_package/late.py": "from lab_package.model import Mine",
        "lab_bare/part.py": "try:\n    import lab_optional\nexcept ImportError:\n    pass",
        "lab_far.py": "",
    }
    write(files | {"lab_package/unused.py": "", "lab_unused.py": ""})
    assert plugin_sources("lab_package.model:Mine") == {Path(name).absolute() for name in files}


@pytest.mark.parametrize("kind", ["model", "backbone"])
def test_a_helpers_code_counts_and_its_comments_do_not(kind):
    backbone = "from torch import nn\ndef make():\n    return nn.AvgPool2d(lab_helper.SIZE)\n"

    def identity(helper):
        write({"lab_model.py": "import lab_helper" + PLAIN + backbone, "lab_helper.py": helper})
        if kind == "model":
            return train_code("lab_model:Mine")
        return resolve(Feature(backbone="lab_model:make")).recipe.key

    first = identity("SIZE = 8")
    assert identity('"""Sizes."""\n\nSIZE = (\n    8  # pixels\n)\n') == first
    assert identity("SIZE = 16") != first


@pytest.mark.parametrize("kind", ["model", "backbone"])
def test_the_files_that_a_plugin_names_count(kind):
    backbone = "from torch import nn\ndef make():\n    return nn.AvgPool2d(8)\n"
    write({"lab_model.py": PLAIN + backbone + "Mine.files = make.files = ['a.txt', 'masks']"})

    def identity(files):
        write(files)
        if kind == "model":
            return train_code("lab_model:Mine")
        return resolve(Feature(backbone="lab_model:make")).recipe.key

    with pytest.raises(VidcapError, match=r"files names a\.txt, which is not in"):
        identity({})
    first = identity({"a.txt": "1", "masks/b": "1"})
    assert identity({"a.txt": "1", "other.txt": "2"}) == first
    assert len({first, identity({"a.txt": "2"}), identity({"masks/c": "1"})}) == 3


def test_the_manuals_metric_scores_again_when_its_list_changes():
    name, example = "lab_metrics:ColourShare", python_example("evaluation.md", "class ColourShare")
    write({"lab_metrics.py": example, "colours.txt": "red"})
    assert score({"a": "a red car stops"}, {"a": ["a car stops"]}, [name])[name] == 0.25
    before = score_code([name])
    write({"colours.txt": "red blue"})
    assert score_code([name]) != before


def test_declared_settings_have_defaults_and_refuse_other_keys():
    write({"lab_model.py": DECLARED})
    settings = params_with(gain=2).experiments["e"].model.typed_settings()
    assert (settings.hidden_size, settings.gain) == (16, 2.0)
    with pytest.raises(VidcapError, match=r"unknown key 'hiden_size'\. Did you mean 'hidden_size'"):
        params_with(hiden_size=8)


def test_without_declared_settings_an_unused_key_gets_a_warning():
    write({"lab_model.py": PLAIN + "# hiden_size is not a setting\n"})
    assert list(unused_settings(params_with(gain=2, hiden_size=8, attention=1))) == [
        "experiments.e: lab_model:Mine never reads 'hiden_size'. Did you mean 'hidden_size'?",
        "experiments.e: lab_model:Mine never reads 'attention'.",
    ]


def test_settings_that_cannot_be_used_are_not_passed_over_in_silence(capsys):
    write({"lab_model.py": DECLARED.replace("(NeuralSettings)", "")})
    params_with()
    assert "Mine.Settings is ignored" in capsys.readouterr().err
    write({"lab_model.py": "import lab_absent" + DECLARED})
    with pytest.raises(VidcapError, match="no module 'lab_absent'"):
        params_with()


@pytest.mark.parametrize("missing", ["lab_model", "lab_helper"])
def test_a_folder_without_its_code_names_the_missing_module(tmp_path, missing):
    write({"lab_model.py": "import lab_helper" + PLAIN, "lab_helper.py": ""})
    train_experiment(tiny_job(tmp_path, "lab_model:Mine", {"gain": 1}, epochs=1), Path("model"))
    Path(f"{missing}.py").unlink()
    forget_modules()
    with pytest.raises(VidcapError, match=f"no module '{missing}'.*copy that module"):
        Captioner.load("model")


def test_a_model_may_write_other_tokens_than_words(tmp_path):
    write({"lab_model.py": LETTERS})
    job = tiny_job(tmp_path, "lab_model:Mine", epochs=90, self_critical_epochs=1)
    train_experiment(job, Path("model"))
    assert " " in json.loads(Path("model/vocabulary.json").read_text())
    system = load_system(ModelFolder("model"), beam=3, consensus=8)
    assert [beam[0].text for beam in system.rank(training_clips(TrainingData(job)))] == SENTENCES
    assert max(epoch.val_cider for epoch in system.card.curves) > 8  # so it was scored in words


def test_a_new_metric_is_one_entry(monkeypatch):
    words = Statistic(1, lambda compared: [len(text.split()) for _, text in compared.captions])
    monkeypatch.setitem(CAPTION_METRICS, "Length", Metric("Length", words, mean_over_videos))
    references = {"a": ["a dog runs"], "b": ["a cat"]}
    (scored,) = Scorer(references).score([{"a": "a dog runs", "b": "a cat is sitting down"}])
    assert corpus_scores(scored.statistics)["Length"] == 4
    interval = estimates([scored.statistics])["Length"]
    assert (interval.low, interval.high) == (3, 5)
