"""Filling the work cache from a Ray cluster whose nodes see the same paths."""

import logging
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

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


def extract_on_ray(
    features: Sequence[Extractable], videos: Sequence[Video], cache: WorkCache, report: Report
) -> None:
    """A task that dies with its node runs again elsewhere, and skips what it had finished."""
    # A node finds a user's backbone in the workspace, and uses the GPU that Ray gives it.
    folder = cache.folder.absolute()
    variables = {"DVC_ROOT": str(home()), "VIDCAP_CACHE": str(folder), "VIDCAP_DEVICES": ""}
    environment = {"env_vars": variables}
    try:
        ray.init(logging_level=logging.ERROR, log_to_driver=False, runtime_env=environment)
    except (ConnectionError, ValueError) as error:
        address = os.environ["RAY_ADDRESS"]
        raise VidcapError(
            f"cannot reach the Ray cluster at RAY_ADDRESS={address}: {error}"
        ) from None
    try:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        with_gpus = [
            node for node in nodes if node.get("GPU") and can_use_a_gpu(features[0].recipe)
        ]
        cores = [node["CPU"] / node["GPU"] for node in with_gpus if node.get("CPU")]
        cpus = max(1, int(min(cores or [min(node.get("CPU", 4), 4) for node in nodes])))
        task = ray.remote(num_cpus=cpus, num_gpus=int(bool(with_gpus)), max_retries=5, max_calls=0)(
            _extract_chunk
        )
        size = max(1, min(_VIDEOS_IN_A_TASK, len(videos) // (4 * len(nodes))))
        running = [
            task.remote(tuple(features), videos[at : at + size], folder, cpus)
            for at in range(0, len(videos), size)
        ]
        while running:
            (done,), running = ray.wait(running)
            for outcome in ray.get(done).items():
                report(*outcome)
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", error)
        raise VidcapError(f"on the Ray cluster: {cause}. Finished videos are kept") from None
    finally:
        ray.shutdown()


@lru_cache(maxsize=1)
def _extractor(features: tuple[Extractable, ...]) -> Extractor:
    """A Ray worker keeps its network from one task to the next."""
    return Extractor(features)


def _extract_chunk(
    features: tuple[Extractable, ...], videos: Sequence[Video], folder: Path, cpus: int
) -> dict[str, str | None]:
    for path in (folder, videos[0].path, features[0].weights):
        if path and not path.exists():
            raise VidcapError(f"a node cannot see {path}: every node needs it at that path")
    outcomes: dict[str, str | None] = {}
    fill_cache(
        _extractor(features), features, videos, WorkCache(folder), outcomes.__setitem__, cpus
    )
    return outcomes
