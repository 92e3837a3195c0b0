"""The `trainings` stage: all the trainings that are due, side by side.

DVC runs the `train` stages one at a time, and after this stage each finds its seeds finished. None
depends on it, so `dvc repro train@NAME` trains that experiment alone.
"""

from collections.abc import Sequence
from contextlib import suppress

from vidcap.planning import layout
from vidcap.planning.outputs import due_stages
from vidcap.steps.experiment import PlannedExperiment
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import write_json
from vidcap.support.progress import note


def train_all_that_are_due() -> None:
    names = sorted(path.stem for path in layout.plan_file("train", "any").parent.glob("*.json"))
    if len(names) > 1 and len(due := due_stages("train", names)) > 1:
        _train(due)
    write_json(layout.TRAININGS, names)


def _train(names: Sequence[str]) -> None:
    """A failure is left to the experiment's own stage, which tries again."""
    from vidcap.steps.side_by_side import train_side_by_side
    from vidcap.steps.train import training_job

    jobs = {}
    for name in names:
        with suppress(VidcapError):
            jobs[name] = training_job(PlannedExperiment(name))
    if failed := train_side_by_side(jobs):
        note(f"warning: training failed for {some(failed)}. The others are finished, and kept")
