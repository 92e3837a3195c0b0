"""Choosing and starting devices. These need no GPU."""

import re
import tomllib
from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from support.models import NEURAL, tiny_job
from vidcap import VidcapError
from vidcap.models.mean_pool import MeanPool
from vidcap.support.devices import devices, map_vectors
from vidcap.training.experiment import train_experiment

# torch's own words when the driver is older than the CUDA that torch was built for.
TOO_OLD = (
    "The NVIDIA driver on your system is too old (found version 11040). Please update your GPU "
    "driver by downloading and installing a new version"
)
# What `torch.use_deterministic_algorithms` lists as refused on CUDA, by the dispatcher's names. Its
# NLLLoss is the one for images alone, `nll_loss2d`.
NOT_REPEATABLE = re.compile(
    r"(avg_pool3d|adaptive_\w+|fractional_\w+|upsample_(?!nearest)\w+|reflection_pad\w+"
    r"|grid_sampler\w+|ctc_loss|embedding_bag\w*)_backward"
    r"|max_unpool|nll_loss2d|aten\.put|histc|bincount.*weights|median|scatter_reduce"
)


@pytest.fixture
def gpu_with_an_old_driver(monkeypatch):
    def fail():
        raise RuntimeError(TOO_OLD)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "init", fail)
    monkeypatch.setattr("vidcap.support.devices._make_cuda_repeatable", lambda: None)


def test_an_old_driver_is_named(monkeypatch, gpu_with_an_old_driver):
    monkeypatch.delenv("VIDCAP_DEVICES")
    with pytest.raises(VidcapError, match=r"too old \(found version 11040\).*VIDCAP_DEVICES=cpu"):
        devices()


def test_a_gpu_that_torch_has_no_kernels_for_is_named(monkeypatch, gpu_with_an_old_driver):
    def fail(*args, **options):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.delenv("VIDCAP_DEVICES")
    monkeypatch.setattr(torch.cuda, "init", lambda: None)
    monkeypatch.setattr(torch.cuda, "set_device", lambda device: None)
    monkeypatch.setattr(torch, "ones", fail)
    with pytest.raises(VidcapError, match=r"no kernel image.*the GPU is too old"):
        devices()


def test_the_cpu_works_beside_an_old_driver(gpu_with_an_old_driver):
    assert devices() == [torch.device("cpu")]


@pytest.fixture
def as_on_a_gpu():
    """The mode that `devices` leaves torch in."""
    torch.use_deterministic_algorithms(True, warn_only=True)
    yield
    torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize("name", NEURAL)
def test_training_demands_repeatable_kernels_and_needs_no_other(tmp_path, as_on_a_gpu, name):
    operations, warn_only = set(), set()

    class Recording(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            is_weighted = "bincount" in str(operation) and len(args) > 1 and args[1] is not None
            operations.add(str(operation) + " with weights" * is_weighted)
            if "backward" in str(operation):
                warn_only.add(torch.is_deterministic_algorithms_warn_only_enabled())
            return operation(*args, **kwargs or {})

    train = {"epochs": 1, "max_words": 2, "self_critical_epochs": 1, "label_smoothing": 0.1}
    job = tiny_job(tmp_path, name, **train)
    with Recording():
        train_experiment(job, tmp_path / "model")
    assert warn_only == {False}
    assert not [*filter(NOT_REPEATABLE.search, operations)]
    assert torch.is_deterministic_algorithms_warn_only_enabled()  # for the caller's own code


def test_an_operation_that_is_not_repeatable_is_named(tmp_path, monkeypatch, as_on_a_gpu):
    """`put_` is refused on a CPU too."""
    encode, build = MeanPool.encode, MeanPool.__init__

    def encode_with_put(model, streams):
        torch.zeros(1).put_(torch.tensor([0]), torch.ones(1))
        return encode(model, streams)

    def build_and_accept(*args):
        torch.use_deterministic_algorithms(True, warn_only=True)
        build(*args)

    monkeypatch.setattr(MeanPool, "encode", encode_with_put)
    job = tiny_job(tmp_path, "mean_pool", epochs=1)
    with pytest.raises(VidcapError, match=r"no repeatable kernel for put_, .*warn_only=True"):
        train_experiment(job, tmp_path / "model")
    monkeypatch.setattr(MeanPool, "__init__", build_and_accept)
    with pytest.warns(UserWarning, match="put_"):
        train_experiment(job, tmp_path / "model")


def test_vectors_taken_in_pieces_give_the_same_result():
    vectors = torch.randn(3, 700, 500).transpose(0, 1)
    in_pieces = map_vectors(lambda rows: rows.cumsum(-1), vectors, torch.bfloat16)
    assert torch.equal(in_pieces, vectors.cumsum(-1).bfloat16())


def test_mps_is_refused_as_untested(monkeypatch):
    monkeypatch.setenv("VIDCAP_DEVICES", "mps")
    with pytest.raises(VidcapError, match="mps is untested"):
        devices()


def test_the_declared_torch_is_new_enough():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    (floor,) = (need[7:] for need in project["dependencies"] if need.startswith("torch>="))
    assert torch.torch_version.TorchVersion(floor) >= "2.10"
