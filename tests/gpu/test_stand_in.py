"""The GPU tests on the stand-in device, which needs a process of its own."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vidcap
from support.lab import environment

GPU_TESTS = Path(__file__).with_name("test_against_the_cpu.py")

# The file, a right piece of it, what a careless edit would leave, and the test that must notice.
FAULTS = {
    "extraction": (
        "running/runner.py",
        '.to("cpu", non_blocking=True)',
        "",
        "test_features[auto-resnet18-64]",
    ),
    "training": (
        "training/batches.py",
        "torch.from_numpy(token_ids).to(device)",
        "torch.from_numpy(token_ids)",
        "test_first_losses[mean_pool]",
    ),
    "search": (
        "decoding/beam.py",
        "START, device=device)",
        "START)",
        "test_search[mean_pool]",
    ),
    "captioning": (
        "systems/searching.py",
        "moved(streams, self.device)",
        "list(streams)",
        "test_captioning_a_file",
    ),
}


def on_the_stand_in(tests, **variables):
    options = ["-p", "support.stand_in_cuda", "-p", "no:cacheprovider", "--basetemp", "basetemp"]
    return subprocess.run(
        [sys.executable, "-m", "pytest", *options, "-m", "gpu and not real_gpu", "-q", tests],
        env=environment(**variables),
        capture_output=True,
        text=True,
    )


def test_the_gpu_tests_pass():
    ran = on_the_stand_in(str(GPU_TESTS))
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert re.search(r"\d+ passed", ran.stdout) and "skipped" not in ran.stdout


@pytest.mark.parametrize("part", FAULTS)
def test_a_planted_fault_is_caught(tmp_path, part):
    file, right, wrong, test = FAULTS[part]
    package = shutil.copytree(Path(vidcap.__file__).parent, tmp_path / "source/vidcap")
    source = (package / file).read_text()
    assert right in source
    (package / file).write_text(source.replace(right, wrong))
    ran = on_the_stand_in(f"{GPU_TESTS}::{test}", PYTHONPATH=package.parent)
    assert "1 failed" in ran.stdout, ran.stdout + ran.stderr
    assert re.search(r"E .*(on the same device|cuda:0 device type tensor to numpy)", ran.stdout)
