"""`vidcap check`: what would stop a run, found before hours are spent."""

import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

from vidcap.backbones.pretrained import local_folder
from vidcap.backbones.resolve import describe
from vidcap.backbones.weights import check_reachable, hub_source, local_copy, manually_downloaded
from vidcap.catalog.backbones import ManualDownload
from vidcap.config.params import Params
from vidcap.config.sections import Feature
from vidcap.datasets.dataset import SPLITS
from vidcap.planning.inventory import Inventory
from vidcap.planning.layout import LOCK
from vidcap.planning.outputs import require_free_outputs
from vidcap.planning.plans import make_plans
from vidcap.planning.prepare import (
    inventory_or_pulled,
    plans_for,
    stage_inputs,
    video_list,
    warnings,
)
from vidcap.planning.safeguard import stores_on_disk
from vidcap.scoring.java import java
from vidcap.store.cache import WorkCache
from vidcap.support.errors import VidcapError
from vidcap.support.paths import home
from vidcap.support.progress import size_text
from vidcap.text.glove import GLOVE
from vidcap.workspace.reruns import reruns

_FILE_OVERHEAD = 4096  # bytes of HDF5 around each video's features


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "error"]
    topic: str
    text: str


def check(params: Params) -> Iterator[Finding]:
    inventory, is_readable = None, True
    try:
        inventory = inventory_or_pulled(params)
    except VidcapError as error:
        is_readable = False
        yield Finding("error", "data", str(error))
    else:
        yield from _data(params, inventory)
    videos = len(inventory.videos) if inventory else 0
    try:
        require_free_outputs(params)
        make_plans(params, videos > 0, extra_text=inventory.extra_text if inventory else {})
    except VidcapError as error:
        yield Finding("error", "params", str(error))
    else:
        yield Finding(
            "ok",
            "params",
            f"{len(params.features)} features, {len(params.experiments)} experiments",
        )
        yield from (
            Finding("warning", "params", warning) for warning in warnings(params, inventory)
        )
        yield from _weights(params, videos)
        yield from _disk(params, videos)
        if is_readable:
            yield from _reruns(params, inventory)
    if params.report.java:
        yield _java()
    yield _device()


def store_size(feature: Feature, videos: int) -> int:
    """At most: a clip with fewer frames takes less."""
    backbone = describe(feature)
    layer = backbone.layer(feature.layer)
    row = (
        backbone.maps[layer] * feature.grid**2
        if layer in backbone.maps
        else backbone.vectors[layer]
    )
    return videos * (2 * feature.frames * row + _FILE_OVERHEAD)


def _data(params: Params, inventory: Inventory | None) -> Iterator[Finding]:
    if inventory is None:
        yield Finding("warning", "data", "not on this machine: only pulled features can be used")
        return
    yield from (Finding("ok", "data", line) for line in inventory.lines())
    if params.needs_videos and (missing := inventory.missing()):
        splits = {clip.split for clip in inventory.dataset.clips if clip.id in inventory.checksums}
        needed = SPLITS if params.needs_training else ("test",)
        lacking = " or ".join(split for split in needed if split not in splits)
        consequence = f"there is none for {lacking}" if lacking else "the run goes on without them"
        yield Finding("error" if lacking else "warning", "videos", f"{missing}: {consequence}")


def _weights(params: Params, videos: int) -> Iterator[Finding]:
    sources = {}
    for name, feature in params.features.items():
        if isinstance(feature, Feature):
            if feature.weights == "random":
                yield Finding("warning", "weights", f"{name} has random weights")
            elif feature.weights == "pretrained" and videos:
                backbone = describe(feature)
                if backbone.repacks and local_copy(backbone.repacks.original):
                    sources[backbone.repacks.original] = "weights"
                elif backbone.source:
                    sources[backbone.source] = "weights"
                if backbone.source or backbone.manual_download:
                    yield Finding("ok", "terms", f"{name}: {backbone.licence}")
                if backbone.manual_download:
                    yield _manual_download(name, backbone.manual_download)
    for needs in (experiment.model.needs for experiment in params.experiments.values()):
        if needs.glove:
            sources[GLOVE] = "embeddings"
        if needs.checkpoint and not local_folder(needs.checkpoint):
            sources[hub_source(needs.checkpoint)] = "checkpoint"
    with ThreadPoolExecutor() as threads:
        asked = {
            source: threads.submit(check_reachable, source, key) for source, key in sources.items()
        }
    for source, answer in asked.items():
        error = answer.exception()
        yield Finding("error", "weights", str(error)) if error else Finding("ok", "weights", source)


def _manual_download(feature: str, download: ManualDownload) -> Finding:
    try:
        return Finding("ok", "weights", str(manually_downloaded(download)))
    except VidcapError as error:
        return Finding("error", "weights", f"{feature}: {error}")


def _disk(params: Params, videos: int) -> Iterator[Finding]:
    made = {store.folder.name: store.size for store in stores_on_disk()}
    to_come = 0
    for name, feature in params.features.items():
        if isinstance(feature, Feature) and videos:
            size = store_size(feature, videos)
            to_come += max(0, size - made.get(name, 0))
            yield Finding("ok", "store", f"{name}: up to {size_text(size)}")
    cache = WorkCache().nearest_folder()
    same_disk = cache.stat().st_dev == home().stat().st_dev
    # Features lie once in the work cache and once in DVC's.
    for folder, needed in (
        {home(): 2 * to_come}.items() if same_disk else {home(): to_come, cache: to_come}.items()
    ):
        free = shutil.disk_usage(folder).free
        text = f"{size_text(needed)} needed and {size_text(free)} free in {folder}"
        yield Finding("error" if needed > free else "ok", "disk", text)


def _reruns(params: Params, inventory: Inventory | None) -> Iterator[Finding]:
    if not LOCK.exists():
        yield Finding("ok", "rerun", "nothing has run here yet, so every stage will")
        return
    try:
        hashes = video_list(params, inventory)
    except VidcapError as error:
        yield Finding("error", "videos", str(error))
        return
    try:
        stages = reruns(params, stage_inputs(plans_for(params, inventory), hashes, inventory))
    except (VidcapError, OSError) as error:
        yield Finding("warning", "rerun", str(error))
        return
    yield Finding("ok", "rerun", f"will run: {', '.join(stages.certain) or 'nothing'}")
    if stages.possible:
        yield Finding("ok", "rerun", f"then, if their inputs change: {', '.join(stages.possible)}")


def _java() -> Finding:
    try:
        command = java()
    except VidcapError as error:
        return Finding("error", "java", str(error))
    done = subprocess.run([*command, "-version"], capture_output=True, text=True)
    said = done.stderr.strip().partition("\n")[0]
    return Finding("error" if done.returncode else "ok", "java", f"{command[0]}: {said}")


def _device() -> Finding:
    from vidcap.support.devices import devices, number_type

    try:
        return Finding(
            "ok", "device", ", ".join(f"{d} in {number_type(d, 'auto')}" for d in devices())
        )
    except VidcapError as error:
        return Finding("error", "device", str(error))
