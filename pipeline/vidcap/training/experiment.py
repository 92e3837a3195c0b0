"""Training all of an experiment's seeds into a model folder."""

import os
import shlex
import subprocess
import sys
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
    """Train the seeds that are not in the job's work folder. Return the seconds that each took."""
    data = TrainingData(job)
    note(f"{len(data.ids)} train and {len(data.val_ids)} val clips, {len(data.tokenizer)} words")
    curves, seconds = [], {}
    for seed in job.train.seeds:
        result = Checkpoint.load(finished_file(job.work, seed)) or _trained(data, seed)
        save_tensors(weights_file(folder, seed), result.groups["best"])
        curves += result.position.curves
        seconds[seed] = round(result.position.seconds, 1)
    card = data.card.model_copy(update={"curves": tuple(curves)})
    write_folder(folder, card, data.tokenizer, data.reward.frequencies)
    return seconds


def _trained(data: TrainingData, seed: int) -> Checkpoint:
    if launcher := os.environ.get("VIDCAP_TORCHRUN"):
        path = data.job.work / "job.json"
        write_text(path, data.job.model_dump_json())
        torchrun = [sys.executable, "-P", "-m", "torch.distributed.run", *shlex.split(launcher)]
        subprocess.run([*torchrun, "-m", "vidcap.training.seed", path, str(seed)])
    else:
        train_seed(data, seed, Rank(devices()[0]))
    if not (result := Checkpoint.load(finished_file(data.job.work, seed))):
        raise VidcapError(f"training failed for seed {seed}. Finished epochs are kept")
    return result
