"""Sharing trainings among a machine's GPUs or cores, or among the nodes of a Ray cluster.

Each seed of each experiment gets a process of its own, and leaves its result in its work folder.
"""

import os
import signal
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass
from multiprocessing import get_context, parent_process
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

import torch

from vidcap.store.cache import WorkCache
from vidcap.store.reader import FeatureStore
from vidcap.support.devices import devices
from vidcap.support.errors import at, exit_on_error
from vidcap.support.progress import label_output, note
from vidcap.training.checkpoint import finished_file
from vidcap.training.job import TrainingData, TrainingJob
from vidcap.training.ranks import Rank
from vidcap.training.seed import train_seed

_LONGEST_FOLDER_OF_A_SOCKET = 70  # bytes. The server that forks listens in the temporary folder


@dataclass(frozen=True, eq=False)
class _Training:
    experiment: str
    job: TrainingJob
    seed: int

    def __str__(self) -> str:
        return f"{self.experiment} (seed {self.seed})"

    @property
    def is_finished(self) -> bool:
        return finished_file(self.job.work, self.seed).exists()

    def run(self) -> None:
        label_output(self.experiment)
        train_seed(TrainingData(self.job), self.seed, Rank(devices()[0]))


def train_side_by_side(jobs: Mapping[str, TrainingJob]) -> list[str]:
    """Train the seeds that these experiments lack, and name those that failed.

    What has nothing to run beside is left to `train_experiment`: a single seed on this machine,
    and seeds that take all the devices under `VIDCAP_TORCHRUN`.
    """
    trainings = [
        _Training(name, job, seed)
        for name, job in sorted(jobs.items(), key=lambda item: _cost(item[1]), reverse=True)
        if "train" in job.model.typed_settings().sections
        for seed in job.train.seeds
    ]
    waiting = [training for training in trainings if not training.is_finished]
    has_cluster = bool(os.environ.get("RAY_ADDRESS"))
    if os.environ.get("VIDCAP_TORCHRUN") or (len(waiting) == 1 and not has_cluster):
        return []
    failed = []
    while waiting:
        # Experiments may share a first phase, or all their training. Only one of them trains it.
        by_first_phase: dict[tuple[Path, int], _Training] = {}
        for training in waiting:
            by_first_phase.setdefault((training.job.first_work, training.seed), training)
        now = list(by_first_phase.values())
        for count, (training, has_failed) in enumerate(
            _on_ray(now) if has_cluster else _on_this_machine(now), 1
        ):
            note(f"{training} has {'failed' if has_failed else 'finished'}: {count} of {len(now)}")
            if has_failed:
                failed.append(str(training))
        waiting = [t for t in waiting if t not in now and not t.is_finished]
    return failed


def _cost(job: TrainingJob) -> tuple[int, int]:
    """A guess by which the longest start first, so that none is left to run alone at the end."""
    return job.threads, sum(FeatureStore(folder).size for folder in job.stores.values())


def _on_this_machine(trainings: Sequence[_Training]) -> Iterator[tuple[_Training, bool]]:
    """Each training as it ends, and whether it failed. A GPU takes one, and a CPU all that fit."""
    os.environ["PYTHONSAFEPATH"] = "1"  # no file in the workspace may stand in for a library
    can_fork = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_FOLDER_OF_A_SOCKET
    context = get_context("forkserver") if can_fork else get_context("spawn")
    context.set_forkserver_preload([__name__, "torch._dynamo"])  # seconds that each would take
    names, cores = [str(device) for device in devices()], torch.get_num_threads()
    free_threads = [cores] * len(names)
    running: dict[int, tuple[BaseProcess, _Training, int]] = {}  # by the process's sentinel
    waiting, most_at_once = list(trainings), len(trainings)
    alone = set[_Training]()  # those that have had all the memory

    def threads_taken(training: _Training, place: int) -> int:
        return min(training.job.threads, cores) if names[place] == "cpu" else cores

    try:
        while waiting or running:
            for training in waiting.copy():
                place = free_threads.index(max(free_threads))
                fits = threads_taken(training, place) <= free_threads[place]
                if fits and len(running) < most_at_once:
                    started = context.Process(target=_run_here, args=(training, names[place]))
                    started.start()
                    running[started.sentinel] = started, training, place
                    free_threads[place] -= threads_taken(training, place)
                    waiting.remove(training)
                    if most_at_once == 1:
                        alone.add(training)
            ended = wait(list(running))
            for sentinel in running.keys() & ended:
                process, training, place = running.pop(sentinel)
                process.join()
                free_threads[place] += threads_taken(training, place)
                if process.exitcode == -signal.SIGKILL and training not in alone:
                    most_at_once = max(1, min(most_at_once - 1, len(running)))
                    note(f"{training} was killed, as when memory runs out: {most_at_once} at once")
                    waiting.append(training)
                else:
                    yield training, process.exitcode != 0
    finally:
        for process, _, _ in running.values():
            process.kill()


def _run_here(training: _Training, device: str) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ["VIDCAP_DEVICES"] = device
    with exit_on_error(), at(str(training)):
        training.run()


def _end_with_parent() -> None:
    """A stage that is killed cannot stop its processes."""
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _on_ray(trainings: Sequence[_Training]) -> Iterator[tuple[_Training, bool]]:
    """As `_on_this_machine`. A training whose node dies goes on elsewhere, from its last epoch."""
    from vidcap.extraction.cluster import connected, task_resources

    with connected(WorkCache(), shows_output=True) as ray:
        remote, tasks = ray.remote(max_retries=5, max_calls=1)(_run_on_a_node), {}
        for training in trainings:
            cpus, gpus = task_resources(can_use_gpus=True, most_cpus=training.job.threads)
            task = remote.options(num_cpus=cpus, num_gpus=gpus).remote(training, Path.cwd(), cpus)
            tasks[task] = training
        while tasks:
            (task,), _ = ray.wait(list(tasks))
            training = tasks.pop(task)
            try:
                ray.get(task)
            except ray.exceptions.RayError as error:
                note(f"error: {training}: {getattr(error, 'cause', error)}")
                yield training, True
            else:
                yield training, False


def _run_on_a_node(training: _Training, workspace: Path, cpus: int) -> None:
    from vidcap.extraction.cluster import require_on_this_node

    require_on_this_node(workspace / "params.yaml")
    torch.set_num_threads(min(cpus, training.job.threads))
    with chdir(workspace):
        training.run()
