"""Released models and plugins caption as they did. Releases made these figures."""

import hashlib
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from support.models import NEURAL, batch, random_video, tiny_model
from support.videos import write_video
from vidcap import Captioner, FeatureStore, VidcapError
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import DecodeParams, Feature
from vidcap.decoding.beam import beam_search
from vidcap.extraction.stores import extract_store, hash_videos

RELEASED = Path(__file__).parent / "released"

# For each model: a checksum of its weights' names and shapes, and a tiny one's best score.
MODELS = {
    "mam_rnn": ("7fc3375c", -3.7139),
    "ma_lstm": ("5e5f3e6d", -9.7744),
    "m_lstm": ("00237a3f", -8.7521),
    "mean_pool": ("4feb1017", -9.4126),
    "s2vt": ("5763209a", -9.475),
    "sa": ("4c72ed80", -3.5377),
    "lstm_e": ("abd78bf8", -8.5993),
    "p_rnn": ("a0fb4ca0", -8.2396),
    "hrne": ("1f9fd460", -2.9983),
    "gru_rcn": ("cef8ac04", -3.6783),
    "maam": ("f64ef2bf", -8.6795),
}


@pytest.fixture
def plugin(monkeypatch):
    monkeypatch.syspath_prepend(RELEASED / "plugin")


@pytest.mark.parametrize("name", MODELS)
def test_a_model_has_the_same_weights_and_gives_the_same_caption(name):
    model = tiny_model(name)
    for key, weights in model.named_parameters():  # whatever this release starts them at
        random = np.random.default_rng(zlib.crc32(key.encode()))
        weights.copy_(torch.tensor(random.uniform(-0.5, 0.5, weights.shape)))
    shapes = sorted((key, tuple(tensor.shape)) for key, tensor in model.state_dict().items())
    options = DecodeParams(beam=2, max_words=4)
    ((best, _),) = beam_search(model, model.encode_features(batch([random_video(0)])), options)
    assert hashlib.sha256(str(shapes).encode()).hexdigest()[:8] == MODELS[name][0]
    assert best.score == pytest.approx(MODELS[name][1], abs=2e-3)
    assert {*MODELS, "transformer"} <= set(NEURAL)


@pytest.mark.parametrize(
    ("folder", "scores"), [("model", [-0.28181, -0.18247]), ("transformer", [-0.01505, -0.01467])]
)
def test_model_folders_with_plugins_caption_as_they_did(plugin, folder, scores):
    captioner = Captioner.load(RELEASED / "plugin" / folder, beam=1)
    best = [captioner.best(write_video(Path("a.mp4"), seed))[0] for seed in (0, 1)]
    assert [caption.text for caption in best] == ["clip zero", "clip one"]
    assert [caption.score for caption in best] == pytest.approx(scores, abs=2e-3)


def test_a_store_of_a_users_backbone_stays_whole_and_gets_no_newer_features(plugin):
    (stream,) = Captioner.load(RELEASED / "plugin/model").system.card.streams.values()
    settings = {"size": 32, "frames": 2, "precision": "fp32"}
    feature = resolve(Feature(backbone="released_plugin:backbone", **settings))
    video = write_video(Path("a.mp4"))
    extract_store(
        Path("store"), replace(feature, recipe=stream.recipe), hash_videos({"old": video})
    )
    with pytest.raises(VidcapError, match="name a new folder"):
        extract_store(Path("store"), feature, hash_videos({"new": video}))
    assert list(FeatureStore("store")) == ["old"] and FeatureStore("store").is_intact("old")
