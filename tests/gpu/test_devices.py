"""Choosing and starting devices. These need no GPU."""

import tomllib
from pathlib import Path

import pytest
import torch

from vidcap import VidcapError
from vidcap.support.devices import devices, map_vectors

# torch's own words when the driver is older than the CUDA that torch was built for.
TOO_OLD = (
    "The NVIDIA driver on your system is too old (found version 11040). Please update your GPU "
    "driver by downloading and installing a new version"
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
    monkeypatch.setattr(torch, "ones", fail)
    with pytest.raises(VidcapError, match=r"no kernel image.*the GPU is too old"):
        devices()


def test_the_cpu_works_beside_an_old_driver(gpu_with_an_old_driver):
    assert devices() == [torch.device("cpu")]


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
