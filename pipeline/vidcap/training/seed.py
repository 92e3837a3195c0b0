"""One seed, here or in a process of its own: `python -m vidcap.training.seed JOB.json SEED`."""

import sys
from pathlib import Path

from vidcap.support.devices import at_most_threads, repeatable_gradients
from vidcap.support.errors import exit_on_error
from vidcap.support.memory import memory_for
from vidcap.training.checkpoint import finished_file
from vidcap.training.job import TrainingData, TrainingJob
from vidcap.training.loop import Trainer
from vidcap.training.ranks import Rank, this_rank


def train_seed(data: TrainingData, seed: int, rank: Rank) -> None:
    with (
        at_most_threads(data.job.threads),
        memory_for("the model and its optimiser"),
        repeatable_gradients(),
    ):
        trainer = Trainer(data, seed, rank)
        result = trainer.run()
    if rank.number == 0:
        result.save(finished_file(data.job.work, seed))
        trainer.checkpoint_file.unlink(missing_ok=True)


if __name__ == "__main__":
    with exit_on_error(), this_rank() as rank:
        job = TrainingJob.model_validate_json(Path(sys.argv[1]).read_bytes())
        train_seed(TrainingData(job), int(sys.argv[2]), rank)
