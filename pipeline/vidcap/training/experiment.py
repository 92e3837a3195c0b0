"""Training all of an experiment's seeds into a model folder."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from vidcap.support.devices import devices
from vidcap.support.errors import VidcapError
from vidcap.support.files import write_text
from vidcap.support.progress import note
from vidcap.training.checkpoint import Checkpoint, finished_file
from vidcap.training.job import TrainingData, TrainingJob
from vidcap.training.model_folder import save_tensors, weights_file, write_folder
from vidcap.training.ranks import Rank
from vidcap.training.seed import train_seed


def train_experiment(job: TrainingJob, folder: Path) -> dict[int, float]:
    """Return the seconds that each seed took.

    Seeds that were finished before, by a killed run or with another list of seeds, are kept.
    """
    data = TrainingData(job)
    note(f"{len(data.ids)} train and {len(data.val_ids)} val clips, {len(data.tokenizer)} words")
    seeds = [seed for seed in job.train.seeds if not Checkpoint.load(finished_file(job.work, seed))]
    choices = [str(device) for device in devices()]
    if launcher := os.environ.get("VIDCAP_TORCHRUN"):
        _in_processes(
            job, seeds, [",".join(choices)], ["-m", "torch.distributed.run", *shlex.split(launcher)]
        )
    elif len(choices) > 1 and len(seeds) > 1:
        _in_processes(job, seeds, choices, [])
    else:
        for seed in seeds:
            train_seed(data, seed, Rank(devices()[0]))
    curves, seconds = [], {}
    for seed in job.train.seeds:
        result = Checkpoint.load(finished_file(job.work, seed))
        if result is None:
            raise VidcapError(f"seed {seed} left no result in {job.work}")
        save_tensors(weights_file(folder, seed), result.groups["best"])
        curves += result.position.curves
        seconds[seed] = round(result.position.seconds, 1)
    card = data.card.model_copy(update={"curves": tuple(curves)})
    write_folder(folder, card, data.tokenizer, data.reward.frequencies)
    return seconds


def _in_processes(
    job: TrainingJob, seeds: Sequence[int], slots: Sequence[str], launcher: Sequence[str]
) -> None:
    """Keep one process going in each slot, which is a value of `VIDCAP_DEVICES`."""
    path = job.work / "job.json"
    write_text(path, job.model_dump_json())
    waiting, running = list(seeds), dict[int, subprocess.Popen[bytes]]()
    try:
        while waiting or running:
            for slot, names in enumerate(slots):
                if slot in running and (code := running[slot].poll()) is not None:
                    if code:
                        raise VidcapError(f"training on {names} failed; finished epochs are kept")
                    del running[slot]
                if slot not in running and waiting:
                    arguments = ["-m", "vidcap.training.seed", str(path), str(waiting.pop(0))]
                    running[slot] = subprocess.Popen(
                        [sys.executable, "-P", *launcher, *arguments],
                        env=os.environ | {"VIDCAP_DEVICES": names},
                    )
            time.sleep(0.1)
    finally:
        for process in running.values():
            process.terminate()
            process.wait()
