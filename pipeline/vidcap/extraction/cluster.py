"""Ray nodes that see the same paths: sharing videos among them, and filling the work cache."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from vidcap.backbones.resolve import Extractable
from vidcap.extraction.extractor import Extractor, Video
from vidcap.extraction.local import Report, can_use_a_gpu, fill_cache
from vidcap.store.cache import WorkCache
from vidcap.support.errors import VidcapError
from vidcap.support.paths import home

try:
    import ray
except ImportError:
    raise VidcapError(
        "RAY_ADDRESS is set, which needs an extra: pip install 'vidcap[ray]'"
    ) from None

_VIDEOS_IN_A_TASK = 32
_CPUS_FOR_VIDEOS = 4

Result = TypeVar("Result")


def extract_on_ray(
    features: Sequence[Extractable], videos: Sequence[Video], cache: WorkCache, report: Report
) -> None:
    """A task that runs again skips what it had finished."""
    work = partial(_extract_chunk, tuple(features), cache.folder.absolute())
    with_gpus = can_use_a_gpu(features[0].recipe)
    share_on_ray(work, videos, len(videos), lambda outcome: report(*outcome), cache, with_gpus)


def share_on_ray(
    work: Callable[[Sequence[Video], int], Iterable[Result]],
    videos: Iterable[Video],
    count: int,
    report: Callable[[Result], None],
    cache: WorkCache,
    can_use_gpus: bool = True,
) -> None:
    """`work` takes some of the `count` videos, and its number of cores, and gives results.

    Each is reported as it comes. A task that dies with its node runs again elsewhere, and Ray then
    drops as many results as it had delivered, so `work` must always give them in the same order.
    """
    try:
        with connected(cache):
            cpus, gpus = task_resources(can_use_gpus, _CPUS_FOR_VIDEOS)
            task = ray.remote(num_cpus=cpus, num_gpus=gpus, max_retries=5, max_calls=0)(_results)
            size = max(1, min(_VIDEOS_IN_A_TASK, count // (4 * len(_nodes()))))
            waiting = iter(videos)
            chunks = iter(lambda: list(islice(waiting, size)), [])
            tasks = (task.remote(work, chunk, cpus) for chunk in chunks)
            # Only so many tasks are queued, so that memory does not grow with the number of videos.
            slots = int(sum(node.get("CPU", 0) for node in _nodes())) // cpus
            running = list(islice(tasks, 4 * max(1, slots)))
            while running:
                (ready,), running = ray.wait(running)
                if (result := next(ready, None)) is None:
                    running += islice(tasks, 1)
                else:
                    report(ray.get(result))
                    running.append(ready)
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", error)
        raise VidcapError(f"on the Ray cluster: {cause}. Finished videos are kept") from None


@contextmanager
def connected(cache: WorkCache, shows_output: bool = False) -> Iterator[ModuleType]:
    """Give `ray`, connected to the cluster at `RAY_ADDRESS`."""
    # A node finds a user's backbone in the workspace, and uses the GPU that Ray gives it.
    folder = cache.folder.absolute()
    variables = {"DVC_ROOT": str(home()), "VIDCAP_CACHE": str(folder), "VIDCAP_DEVICES": ""}
    environment = {"env_vars": variables}
    try:
        ray.init(logging_level=logging.ERROR, log_to_driver=shows_output, runtime_env=environment)
    except (ConnectionError, ValueError) as error:
        address = os.environ["RAY_ADDRESS"]
        raise VidcapError(
            f"cannot reach the Ray cluster at RAY_ADDRESS={address}: {error}"
        ) from None
    try:
        yield ray
    finally:
        ray.shutdown()


def task_resources(can_use_gpus: bool, most_cpus: int) -> tuple[int, int]:
    """The cores and GPUs that a task asks for, so that any node fits it. A GPU brings its cores."""
    with_gpus = [node for node in _nodes() if node.get("GPU") and can_use_gpus]
    beside_a_gpu = [node["CPU"] / node["GPU"] for node in with_gpus if node.get("CPU")]
    without = [min(node.get("CPU", most_cpus), most_cpus) for node in _nodes()]
    return max(1, int(min(beside_a_gpu or without))), 1 if with_gpus else 0


def _nodes() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def require_on_this_node(*paths: Path | None) -> None:
    for path in paths:
        if path and not path.exists():
            raise VidcapError(f"a node cannot see {path}: every node needs it at that path")


def _results(
    work: Callable[[Sequence[Video], int], Iterable[Result]], videos: Sequence[Video], cpus: int
) -> Iterator[Result]:
    """Ray streams what a generator function gives. It calls `send`, which a list does not have."""
    yield from (result for result in work(videos, cpus))


@lru_cache(maxsize=1)
def _extractor(features: tuple[Extractable, ...]) -> Extractor:
    """A Ray worker keeps its network from one task to the next."""
    return Extractor(features)


def _extract_chunk(
    features: tuple[Extractable, ...], folder: Path, videos: Sequence[Video], cpus: int
) -> list[tuple[str, str | None]]:
    require_on_this_node(folder, videos[0].path, features[0].weights)
    outcomes: dict[str, str | None] = {}
    fill_cache(
        _extractor(features), features, videos, WorkCache(folder), outcomes.__setitem__, cpus
    )
    return sorted(outcomes.items())
