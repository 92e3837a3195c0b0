"""Programs and plugins that were written against commit 819b125 keep working.

`names-819b125.txt` lists that release's public names, with their arguments. The model folders in
`plugin/` and the figures here were made by that release.
"""

import hashlib
import inspect
from dataclasses import replace
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import AnyStr, Generic

import pytest
import torch

from support.models import NEURAL, SHAPES, architecture, batch, random_video, tiny_job, tiny_model
from support.videos import write_video
from vidcap import Captioner, FeatureStore, VidcapError
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import DecodeParams, Feature
from vidcap.extraction.stores import extract_store, hash_videos
from vidcap.planning.fingerprint import model_files

RELEASED = Path(__file__).parent / "released"

# For each model: a checksum of its weights' names and shapes, and a tiny one's best score.
MODELS = {
    "mam_rnn": ("7fc3375c", -6.048),
    "ma_lstm": ("5e5f3e6d", -8.598),
    "m_lstm": ("00237a3f", -3.6533),
    "mean_pool": ("4feb1017", -3.9854),
    "s2vt": ("5763209a", -3.964),
    "sa": ("4c72ed80", -2.7613),
    "lstm_e": ("abd78bf8", -3.5694),
    "p_rnn": ("a0fb4ca0", -10.1388),
    "hrne": ("1f9fd460", -1.3963),
    "gru_rcn": ("cef8ac04", -3.0367),
    "maam": ("f64ef2bf", -10.0073),
}


@pytest.fixture
def plugin(monkeypatch):
    monkeypatch.syspath_prepend(RELEASED / "plugin")


def test_every_public_name_is_there_with_its_arguments():
    lost = []
    for line in (RELEASED / "names-819b125.txt").read_text().splitlines():
        module, *entries = line.split()
        for entry in entries:
            name, _, arguments = entry.partition("(")
            try:
                value = attrgetter(name)(import_module(module))
            except AttributeError:
                owner, _, member = name.rpartition(".")
                fields = owner and getattr(
                    attrgetter(owner)(import_module(module)), "__match_args__", ()
                )
                lost += [] if member in fields else [f"{module}:{name}"]  # a dataclass's field
                continue
            if released := [argument for argument in arguments[:-1].split(",") if argument]:
                now = inspect.signature(value).parameters
                if [argument for argument in now if argument in released] != released:
                    lost.append(f"{module}:{entry}")
    assert not lost


@pytest.mark.parametrize("name", MODELS)
def test_a_model_has_the_same_weights_and_gives_the_same_caption(name):
    from vidcap.models.search import beam_search

    model = tiny_model(name, sharpen=2)
    # These two now start with their gates further open, which no trained model notices.
    if name == "lstm_e":
        model.decoder.gates.bias.view(4, -1)[1] -= 2 * 3
    for lstm in (*model.encoder, model.memory, *model.decoder) if name == "maam" else ():
        lstm.gates.bias.view(4, -1)[[0, 2]] -= 2 * 2
    shapes = sorted((key, tuple(tensor.shape)) for key, tensor in model.state_dict().items())
    options = DecodeParams(beam=2, max_words=4)
    ((best, _),) = beam_search(model, model.watch(batch([random_video(0)])), options)
    assert hashlib.sha256(str(shapes).encode()).hexdigest()[:8] == MODELS[name][0]
    assert best.score == pytest.approx(MODELS[name][1], abs=2e-3)
    assert {*MODELS, "transformer"} <= set(NEURAL)


@pytest.mark.parametrize(
    ("folder", "scores"), [("model", [-0.29574, -0.52851]), ("transformer", [-0.06002, -0.05213])]
)
def test_model_folders_with_plugins_caption_as_they_did(plugin, folder, scores):
    captioner = Captioner.load(RELEASED / "plugin" / folder, beam=1)
    best = [captioner.best(write_video(Path("a.mp4"), seed))[0] for seed in (0, 1)]
    assert [caption.text for caption in best] == ["clip zero", "clip one"]
    assert [caption.score for caption in best] == pytest.approx(scores, abs=2e-3)


def test_a_plugin_trains_and_is_evaluated_through_the_old_names(plugin, tmp_path):
    from vidcap.models.folder import ModelFolder

    from vidcap.captioning.evaluation import evaluate
    from vidcap.scoring.metrics import CIDER_COLUMN, METRICS
    from vidcap.training.experiment import train_experiment

    job = tiny_job(tmp_path, "released_plugin:Mine", {"scale": 2}, epochs=30)
    train_experiment(job, Path("model"))
    folder, references = ModelFolder("model"), job.val_captions
    assert folder.model(1).times_forced > 0 and "dog" in folder.vocabulary.words
    result = evaluate(Path("model"), [*job.stores.values()], DecodeParams(), references, references)
    assert result.test.runs[0].captions == [captions[0] for captions in references.values()]
    assert result.test.statistics()[0][:, CIDER_COLUMN].mean() == result.test.scores()["CIDEr"]
    assert METRICS["CIDEr"] == "CIDEr-D"


def test_a_mixin_may_override_the_old_methods():
    from vidcap.models.base import Captions, Forced
    from vidcap.models.mean_pool import MeanPool

    class Blind:
        def watch(self, streams):
            return 0 * super().watch(streams)

        def force(self, encoding, captions, sampling=0.0):
            forced = super().force(encoding, captions, sampling)
            assert isinstance(forced, Forced)
            return replace(forced, distinct=0 * forced.distinct)

    class Mine(Blind, MeanPool, Generic[AnyStr]):
        pass

    model = Mine[str](architecture("mean_pool").typed_settings(), SHAPES, 9)
    encoding = model.encode_features(batch([random_video(0)]))
    forced = model.teacher_force(encoding, Captions.of(torch.tensor([[[4, 2]]])))
    assert not encoding.any() and not forced.outputs.any()


def test_a_plugin_that_uses_old_modules_follows_their_code(plugin):
    assert "ma_lstm.py" in {path.name for path in model_files("released_plugin:Mine")}


def test_a_store_of_a_users_backbone_can_grow(plugin):
    (stream,) = Captioner.load(RELEASED / "plugin/model").streams.values()
    settings = {"size": 32, "frames": 2, "precision": "fp32"}
    feature = resolve(Feature(backbone="released_plugin:backbone", **settings))
    assert feature.recipe != stream.recipe
    for name, used in (("old", replace(feature, recipe=stream.recipe)), ("new", feature)):
        extract_store(Path("store"), used, hash_videos({name: write_video(Path("a.mp4"))}))
    assert set(FeatureStore("store")) == {"old", "new"}


def test_a_name_that_never_was_is_still_an_error():
    with pytest.raises(ImportError):
        from vidcap.models.search import nothing  # noqa: F401
    with pytest.raises(VidcapError, match="unknown model"):
        tiny_model("floors")
