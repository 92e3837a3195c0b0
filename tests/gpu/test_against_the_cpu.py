"""CUDA results against the CPU's. Run with `pytest -m gpu`, or see `test_stand_in.py`."""

import threading
from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from support.lab import contents
from support.models import (
    NEURAL,
    SENTENCES,
    batch,
    random_video,
    tiny_job,
    tiny_model,
    training_clips,
)
from support.videos import write_video
from vidcap import Captioner
from vidcap.backbones.resolve import resolve
from vidcap.config.sections import DecodeParams, Feature
from vidcap.decoding.beam import beam_search, search_within_memory
from vidcap.explain.explanation import explain
from vidcap.extraction.extractor import Extractor, Video
from vidcap.support.memory import PieceLimit
from vidcap.systems.trained import TrainedModel
from vidcap.training.experiment import train_experiment
from vidcap.training.features import moved
from vidcap.training.job import TrainingData
from vidcap.training.model_folder import ModelFolder

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]

RELEASED_MODEL = Path(__file__).parents[1] / "released/format-1/model"
real_gpu = pytest.mark.real_gpu


@pytest.fixture(autouse=True)
def on_the_gpu(monkeypatch):
    monkeypatch.setenv("VIDCAP_DEVICES", "cuda:0")


def trained(folder, name, **train):
    job = tiny_job(Path(folder), name, **train)
    train_experiment(job, Path(folder, "model"))
    return ModelFolder(Path(folder, "model")), TrainingData(job)


@pytest.mark.parametrize(
    ("backbone", "size"),
    [
        ("resnet18", 64),
        ("test_vit", 64),  # one of timm's tiny networks
        pytest.param("x3d_xs", 64, marks=real_gpu),
        *(pytest.param(name, None, marks=real_gpu) for name in ("googlenet", "vgg16", "c3d")),
    ],
)
@pytest.mark.parametrize("precision", ["auto", "fp32"])
def test_features(backbone, size, precision):
    videos = [Video(str(n), write_video(Path(f"{n}.mp4"), n, frames=24)) for n in range(3)]

    def features(device, precision):
        settings = {"weights": "random", "frames": 4, "size": size, "precision": precision}
        extractor = Extractor([resolve(Feature(backbone=backbone, **settings))], device)
        if size:  # a GPU's whole batch would take the stand-in minutes
            extractor.batcher(0).runner.batch_size = 5
        results = sorted(extractor.run(videos, workers=1), key=lambda result: result.video.name)
        return torch.cat([torch.from_numpy(r.features[0].values).float() for r in results])

    on_gpu, on_cpu = features("cuda:0", precision), features("cpu", "fp32")
    assert torch.cosine_similarity(on_gpu, on_cpu).min() > 0.995


@pytest.mark.parametrize("name", NEURAL)
def test_search(name):
    model = tiny_model(name, sharpen=2)
    options = DecodeParams(beam=3, max_words=5, no_repeat_ngram=2)
    streams = batch([random_video(0, 5, 3), random_video(1, 2, 0)])
    on_cpu = beam_search(model, model.encode_features(streams), options)
    device = torch.device("cuda:0")
    on_gpu = beam_search(model.to(device), model.encode_features(moved(streams, device)), options)
    assert [beam[0].score for beam in on_gpu] == pytest.approx(
        [beam[0].score for beam in on_cpu], abs=0.01
    )


@pytest.mark.parametrize("name", NEURAL)
def test_first_losses(monkeypatch, name):
    settings = {"epochs": 2, "max_words": 4, "weight_averaging": 0.5, "label_smoothing": 0.1}
    on_gpu, _ = trained("gpu", name, precision="auto", **settings)
    monkeypatch.setenv("VIDCAP_DEVICES", "cpu")
    on_cpu, _ = trained("cpu", name, **settings)
    assert [epoch.loss for epoch in on_gpu.card.curves] == pytest.approx(
        [epoch.loss for epoch in on_cpu.card.curves], rel=0.03
    )


@pytest.mark.parametrize(
    "name", ["nearest", *(pytest.param(name, marks=real_gpu) for name in NEURAL)]
)
def test_training_in_half_precision_and_consensus(name):
    folder, data = trained("run", name, epochs=60, self_critical_epochs=1, precision="auto")
    decoder = TrainedModel(folder, [1], DecodeParams(beam=3, consensus=8))
    assert decoder.device.type == "cuda"
    assert [beam[0].text for beam in decoder.rank(training_clips(data))] == SENTENCES


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[real_gpu] * (name != "ma_lstm")) for name in NEURAL]
)
def test_two_runs_give_the_same_bytes(name):
    train = {"epochs": 2, "max_words": 7, "self_critical_epochs": 1, "scheduled_sampling": 0.3}
    for run in ("first", "second"):
        trained(run, name, settings={"dropout": 0.3}, precision="auto", **train)
    assert contents(Path("first/model")) == contents(Path("second/model"))
    assert torch.are_deterministic_algorithms_enabled()


def test_every_thread_chooses_its_gpu_before_it_pins_memory(monkeypatch):
    """Otherwise it would take memory on GPU 0, whichever GPU it was given."""
    thread, chosen_when_pinning = threading.local(), []
    set_device, empty = torch.cuda.set_device, torch.empty

    def choosing(device):
        thread.device = str(device)
        set_device(device)

    def pinning(*sizes, **options):
        if options.get("pin_memory"):
            chosen_when_pinning.append(getattr(thread, "device", None))
        return empty(*sizes, **options)

    monkeypatch.setattr(torch.cuda, "set_device", choosing)
    monkeypatch.setattr(torch, "empty", pinning)
    trained("run", "mean_pool", epochs=1)
    assert set(chosen_when_pinning) == {"cuda:0"}


@real_gpu
def test_search_backs_off_when_real_memory_runs_out(capsys):
    """Each video's log probabilities take 40 MB, and torch may have 1 GB."""
    model, device = tiny_model("mean_pool", words=100_000).cuda(), torch.device("cuda:0")
    streams = moved(batch([random_video(seed) for seed in range(32)]), device)
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(device).total_memory
    torch.cuda.set_per_process_memory_fraction(1e9 / total, device)
    try:
        options = DecodeParams(beam=100, max_words=3)
        assert len(search_within_memory(model, streams, options, PieceLimit("video"))) == 32
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, device)
    assert "ran out of memory" in capsys.readouterr().err


def test_captioning_a_file(monkeypatch):
    video = write_video(Path("a.mp4"))
    captioner = Captioner.load(RELEASED_MODEL, beam=3, consensus=16)
    assert captioner.system.device.type == "cuda"
    on_gpu = explain(captioner, video)
    monkeypatch.setenv("VIDCAP_DEVICES", "cpu")
    on_cpu = explain(Captioner.load(RELEASED_MODEL, beam=3, consensus=16), video)
    assert on_gpu.caption.text == on_cpu.caption.text == "it slides up"
    assert on_gpu.caption.score == pytest.approx(on_cpu.caption.score, rel=0.01)
    assert on_gpu.trace.frames == pytest.approx(on_cpu.trace.frames, abs=0.01)


class Waits(TorchDispatchMode):
    """Counts the operations that a GPU must finish before Python can go on."""

    count = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name = operation.overloadpacket.__name__
        indices = args[1] if name in ("index", "index_put", "index_put_") else ()
        self.count += name in ("_local_scalar_dense", "nonzero", "masked_select", "is_nonzero")
        self.count += any(i is not None and (i.dtype == torch.bool or i.is_cpu) for i in indices)
        self.count += (
            name == "_to_copy" and (kwargs or {}).get("device", args[0].device) != args[0].device
        )
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize("name", ["mam_rnn", "ma_lstm", "transformer"])
def test_beam_search_waits_once_for_each_word(name, monkeypatch):
    device, waits, steps = torch.device("cuda:0"), Waits(), []
    model = tiny_model(name, sharpen=2).to(device)
    encoding = model.encode_features(moved(batch([*map(random_video, range(6))]), device))
    step, kind = model.step, type(torch.ones(1, device=device))
    fetches, tolist = [], kind.tolist
    monkeypatch.setattr(model, "step", lambda *args: steps.append(1) or step(*args))
    monkeypatch.setattr(kind, "tolist", lambda tensor: fetches.append(1) or tolist(tensor))
    with waits:
        beam_search(model, encoding, DecodeParams(beam=3, max_words=8, no_repeat_ngram=2))
    assert waits.count == len(steps) > 3 and len(fetches) == 2  # those give the results
