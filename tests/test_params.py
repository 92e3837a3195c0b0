from pathlib import Path

import pytest

from vidcap import VidcapError
from vidcap.catalog.published import TABLES
from vidcap.config.params import load_params
from vidcap.config.presets import PRESETS
from vidcap.planning.plans import make_plans
from vidcap.workspace.creating import presets

GOOD = """
dataset: {format: msvd, root: data}
features:
  f: {backbone: vgg16, layer: pool5}
experiments:
  e: {model: ma_lstm, streams: [f], train: {epochs: 3}}
train: {epochs: 7, learning_rate: 1e-4}
"""


def load(text):
    Path("params.yaml").write_text(text)
    return load_params(Path("params.yaml"))


def test_defaults_are_merged():
    experiment = load(GOOD).experiments["e"]
    assert (experiment.train.epochs, experiment.train.learning_rate) == (3, 1e-4)
    assert (experiment.decode.beam, experiment.model.settings["fusion"]) == (5, "child_sum")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\ntrain:", "\ntrian:", "unknown section 'trian'. Did you mean 'train'"),
        ("layer:", "leyer:", "features.f: unknown key 'leyer'.*Choices: .*frames"),
        ("pool5", "fc9", "unknown layer 'fc9'.*Choices: map.*fc7"),
        ("ma_lstm", "malstm", "experiments.e: unknown model 'malstm'.*mam_rnn"),
        ("[f]", "[g]", "unknown stream 'g'. Choices: f"),
        ("[f]", "[f], fusion: sum", "'basic' or 'child_sum'"),
        ("[f]", "[f], beam: 3", r"write beam as decode: \{beam: 3\}"),
        ("[f]", "[f], embeddings: glove", "embedding_size of 50"),
        ("ma_lstm", "transformer, heads: 3", "among 3 heads"),
        ("[f]", "[f], decode: {beam: 1, consensus: 8}", "set beam above 1"),
        ("epochs: 7", "epochs: 0", "train: epochs: .*greater than 0"),
        ("msvd", "mvsd", "dataset: format: .*'charades'"),
        ("  e:", "  e; rm:", "cannot name a stage"),
        ("{format", "[format", "not valid YAML"),
        (
            "vgg16, layer: pool5",
            "resnet18.nope",
            "unknown backbone 'resnet18.nope'.*resnet18.a1_in1k",
        ),
        ("vgg16, layer: pool5", "googlnet", "Did you mean 'googlenet'"),
        ("vgg16, layer: pool5", "resnet18, layer: fc7", "unknown layer 'fc7'.*map.*pool"),
        ("pool5", "pool5, weights: nowhere.pth", "no such file.*nowhere.pth"),
        (
            "pool5}\nexperiments:\n  e: {model: ma_lstm",
            "fc7}\nexperiments:\n  e: {model: mam_rnn",
            "layer: map",
        ),
    ],
)
def test_mistakes_are_named_with_the_choices(old, new, message):
    assert old in GOOD
    with pytest.raises(VidcapError, match=message):
        make_plans(load(GOOD.replace(old, new)), has_videos=True)


def test_every_preset_is_valid_and_together_they_hold_every_published_row():
    rows = {}
    for path in presets().values():
        rows |= {table: list(own) for table, own in load_params(path).report.tables.items()}
    assert rows == {name: list(table.rows) for name, table in TABLES.items()}
    assert [len(table.rows) for table in TABLES.values()] == [7, 8, 6, 14, 13]


@pytest.mark.parametrize(
    "name", [name for name in PRESETS if name.startswith(("ma", "activitynet", "youcook2"))]
)
def test_paper_presets_use_no_later_technique(name):
    for experiment in load_params(PRESETS[name]).experiments.values():
        train, decode = experiment.train, experiment.decode
        assert not (train.label_smoothing or train.scheduled_sampling or train.weight_averaging)
        assert not (train.self_critical_epochs or train.schedule != "constant")
        assert not (
            decode.length_penalty or decode.no_repeat_ngram or decode.consensus or decode.ensemble
        )
