"""`python -m benchmarks.gpu`: the GPU tests, the default pipeline and benchmarks, in 8 minutes.

All data is generated and all weights are random, so it needs no network. Without a GPU it is a
rehearsal: the tests run on the stand-in device, and the rest on the CPU at a smaller size.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import torch

from benchmarks.common import environment
from vidcap.config.params import read_yaml
from vidcap.support.devices import devices
from vidcap.support.errors import VidcapError, exit_on_error
from vidcap.support.files import write_text
from vidcap.support.progress import note
from vidcap.workspace.creating import create_workspace

_REPOSITORY = Path(__file__).parents[1]
_OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "DVC_NO_ANALYTICS": "1"}
_SECONDS_IN_ALL = 460
_SECONDS_KEPT_FOR_A_LATER_STEP = 100  # so that one step that hangs does not take the others' time


@dataclass(frozen=True)
class Step:
    title: str
    module: list[str]  # with its arguments
    folder: Path = _REPOSITORY


def main(figures: Path) -> None:
    deadline = time.monotonic() + _SECONDS_IN_ALL
    device = devices()[0]
    has_gpu = device.type == "cuda"
    machine = torch.cuda.get_device_name(device) if has_gpu else "the CPU, as a REHEARSAL"
    report = f"# On {machine}\n\ntorch {torch.__version__}, {os.cpu_count()} cores. "
    report += "The data is generated, and the backbones' weights are random.\n"
    failed = []
    with TemporaryDirectory() as folder:
        steps = _steps(Path(folder), has_gpu)
        for number, step in enumerate(steps, 1):
            note(f"{step.title}...")
            start = time.monotonic()
            kept = _SECONDS_KEPT_FOR_A_LATER_STEP * (len(steps) - number)
            outcome, output = _run(step, deadline - kept - start)
            heading = f"{step.title}: {outcome} after {time.monotonic() - start:.0f} s"
            report += f"\n## {heading}\n\n````\n{output.strip()}\n````\n"
            write_text(figures, report)  # after each step, in case the machine is taken away
            note(heading)
            if outcome != "passed":
                failed.append(step.title)
    if failed:
        raise VidcapError(f"these did not pass: {', '.join(failed)}. See {figures}")
    note(f"the figures are in {figures}")


def _steps(workspace: Path, has_gpu: bool) -> list[Step]:
    create_workspace(workspace, "demo")
    params = read_yaml(workspace / "params.yaml")
    for feature in params["features"].values():
        feature["weights"] = "random"
    if has_gpu:
        tests = ["-m", "gpu and not slow", "--numprocesses", "auto", "--maxprocesses", "8"]
    else:
        tests = ["-m", "gpu and not real_gpu", "-p", "support.stand_in_cuda"]
        params["dataset"]["clips"], params["train"]["epochs"] = 20, 1
    write_text(workspace / "params.yaml", json.dumps(params))
    return [
        Step("GPU tests", ["pytest", "-q", "--tb=short", *tests, "tests/gpu"]),
        Step("The default pipeline", ["dvc", "repro"], workspace),
        Step("Benchmarks", ["benchmarks", "generated", "--times", "8" if has_gpu else "1"]),
    ]


def _run(step: Step, seconds: float) -> tuple[str, str]:
    """How the step ended, and all that it printed."""
    with TemporaryFile("w+") as output:
        process = subprocess.Popen(
            [sys.executable, "-u", "-m", *step.module],
            cwd=step.folder,
            env=environment() | _OFFLINE,
            stdout=output,
            stderr=output,
            start_new_session=True,  # so that its children can be ended with it
        )
        try:
            outcome = "FAILED" if process.wait(seconds) else "passed"
        except subprocess.TimeoutExpired:
            outcome = "STOPPED for lack of time"
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        output.seek(0)
        return outcome, output.read()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figures", type=Path, default=Path("gpu-figures.md"))
    with exit_on_error():
        main(parser.parse_args().figures)
