"""CUDA results against the CPU's. Run with `pytest -m gpu`."""

from pathlib import Path

import pytest
import torch

from support.models import NEURAL, SENTENCES, batch, random_video, tiny_job, tiny_model
from support.videos import write_video
from vidcap.backbones.resolve import resolve
from vidcap.captioning.decoding import Decoder
from vidcap.config.sections import DecodeParams, Feature
from vidcap.extraction.extractor import Extractor, Video
from vidcap.models.folder import ModelFolder
from vidcap.models.search import beam_search
from vidcap.training.experiment import train_experiment
from vidcap.training.features import in_groups, moved
from vidcap.training.job import TrainingData

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]


@pytest.mark.parametrize("backbone", ["resnet18", "googlenet", "vgg16", "c3d"])
@pytest.mark.parametrize("precision", ["auto", "fp32"])
def test_features(backbone, precision):
    videos = [
        Video(str(seed), write_video(Path(f"{seed}.mp4"), seed, frames=24)) for seed in range(3)
    ]

    def features(device, precision):
        feature = resolve(
            Feature(backbone=backbone, weights="random", frames=4, precision=precision)
        )
        found = sorted(Extractor([feature], device).run(videos), key=lambda each: each.video.name)
        return torch.cat([torch.from_numpy(each.spans[0][0].values).float() for each in found])

    assert (
        torch.cosine_similarity(features("cuda:0", precision), features("cpu", "fp32")).min()
        > 0.995
    )


@pytest.mark.parametrize("name", NEURAL)
def test_captions(name):
    model, options = tiny_model(name, sharpen=2), DecodeParams(beam=3, max_words=5)
    streams = batch([random_video(0, 5, 3), random_video(1, 2, 0)])
    on_cpu = beam_search(model, model.watch(streams), options)
    on_gpu = beam_search(model.cuda(), model.watch(moved(streams, torch.device("cuda:0"))), options)
    assert [beam[0].score for beam in on_gpu] == pytest.approx(
        [beam[0].score for beam in on_cpu], abs=0.01
    )


@pytest.mark.parametrize(
    ("name", "compiled"), [*((name, "") for name in [*NEURAL, "nearest"]), ("ma_lstm", "1")]
)
def test_training_in_half_precision(tmp_path, monkeypatch, name, compiled):
    monkeypatch.setenv("VIDCAP_COMPILE", compiled)
    monkeypatch.setenv("VIDCAP_DEVICES", "cuda:0")
    job = tiny_job(tmp_path, name, epochs=60, self_critical_epochs=1, precision="auto")
    train_experiment(job, tmp_path / "model")
    decoder, data = (
        Decoder(ModelFolder(tmp_path / "model"), [1], DecodeParams(beam=3, consensus=8)),
        TrainingData(job),
    )
    (streams,) = in_groups(data.stores, data.ids, decoder.device)
    assert [beam[0].text for beam in decoder.captions(streams)] == SENTENCES
