"""One training alone and two side by side, with OpenMP's own way of waiting and with vidcap's.

A shared machine's speed drifts, so the settings take many short turns. Each training is a process,
`python -m benchmarks.threads JOB.json STEPS`, that times those steps for each line of its input.
"""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from statistics import median

import numpy as np
import torch

from benchmarks.common import Row, environment, run_measured, seconds
from benchmarks.synthetic import MA_LSTM, MA_LSTM_STREAMS, synthetic_job, training_data
from vidcap.steps.experiment import PlannedExperiment
from vidcap.steps.train import training_job
from vidcap.training.job import TrainingJob
from vidcap.training.loop import Trainer
from vidcap.training.objectives import CrossEntropy
from vidcap.training.ranks import Rank
from vidcap.workspace.creating import create_workspace

_ROUNDS = 25
_OPENMPS_OWN = {"GOMP_SPINCOUNT": "300000"}

Training = subprocess.Popen[str]


def rows(times: int) -> Iterator[Row]:
    create_workspace(Path("demo"), "demo")
    os.chdir("demo")
    run_measured("dvc", "repro", "inputs")
    large = synthetic_job("ma_lstm", MA_LSTM, MA_LSTM_STREAMS, 64, min_count=1, batch_size=64)
    yield compare("The demo's MAM-RNN", training_job(PlannedExperiment("mam_rnn")), 5 * times)
    yield compare("The demo's MA-LSTM", training_job(PlannedExperiment("ma_lstm")), 5 * times)
    yield compare("MA-LSTM at the paper's sizes", large, times)


def compare(work: str, job: TrainingJob, steps: int) -> Row:
    Path("job.json").write_text(job.model_dump_json())
    with ExitStack() as stack:
        spinning = [stack.enter_context(start(steps, _OPENMPS_OWN)) for _ in range(2)]
        ours = [stack.enter_context(start(steps, {})) for _ in range(2)]
        for training in (*spinning, *ours):
            turn([training])  # the first is slow
        rounds = [(turn(spinning[:1]), turn(ours[:1]), turn(ours)) for _ in range(_ROUNDS)]
        spinning_pair = turn(spinning)
    before, alone, pair = (median(turns) / steps for turns in zip(*rounds, strict=True))
    loss = median(alone / before - 1 for before, alone, _ in rounds)
    ratio = median(pair / alone for _, alone, pair in rounds)
    return Row(
        f"{work}: a step alone, and beside a second training",
        f"{before:.3f} s, {spinning_pair / steps:.3f} s",
        f"{alone:.3f} s, {pair:.3f} s",
        f"alone {loss:+.0%}; two take {ratio:.1f}x one",
    )


def start(steps: int, settings: Mapping[str, str]) -> Training:
    return subprocess.Popen(
        [sys.executable, "-m", "benchmarks.threads", "job.json", str(steps)],
        env=environment() | {"PYTHONPATH": str(Path(__file__).parents[1]), **settings},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def turn(trainings: Sequence[Training]) -> float:
    """The seconds of the slowest."""
    for training in trainings:
        print(file=training.stdin, flush=True)
    return max(float(training.stdout.readline()) for training in trainings if training.stdout)


def _train_on_demand(job: TrainingJob, steps: int) -> None:
    data = training_data(job)
    trainer, objective = Trainer(data, 1, Rank(torch.device("cpu"))), CrossEntropy(data)
    trainer.begin({"model": trainer.best})
    batches = list(islice(objective.batches(np.random.default_rng(0)), steps))
    for _ in sys.stdin:
        print(seconds(lambda: trainer.epoch(objective, batches, lambda _: None)), flush=True)


if __name__ == "__main__":
    job = TrainingJob.model_validate_json(Path(sys.argv[1]).read_bytes())
    _train_on_demand(job, int(sys.argv[2]))
