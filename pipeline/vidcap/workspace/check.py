"""`vidcap check`: what would stop a run, found before hours are spent."""

import math
import os
import shutil
import subprocess
from collections import Counter
from collections.abc import Collection, Container, Generator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vidcap.backbones.pretrained import local_folder
from vidcap.backbones.resolve import describe
from vidcap.backbones.weights import check_reachable, hub_source, local_copy, manually_downloaded
from vidcap.catalog.backbones import ManualDownload
from vidcap.catalog.published import DATASETS
from vidcap.config.params import Params, validated
from vidcap.config.sections import Feature
from vidcap.datasets.dataset import stored_id
from vidcap.evaluation.sentence_encoder import checkpoint_for, needs_sentence_model
from vidcap.media.finding import videos_under
from vidcap.planning.inventory import Inventory
from vidcap.planning.layout import LOCK, stores_on_disk
from vidcap.planning.outputs import require_free_outputs
from vidcap.planning.plans import make_plans
from vidcap.planning.prepare import (
    inventory_or_pulled,
    plans_for,
    stage_inputs,
    video_list,
    warnings,
)
from vidcap.reading.names import SPLITS
from vidcap.scoring.choosing import further_keys
from vidcap.scoring.java import java
from vidcap.scoring.language import Language
from vidcap.store.cache import WorkCache
from vidcap.store.writer import goes_in_a_shard
from vidcap.support.errors import VidcapError, some
from vidcap.support.paths import home, user_path
from vidcap.support.progress import size_text
from vidcap.systems.system import system_class
from vidcap.text.glove import GLOVE
from vidcap.workspace.creating import outdated_files
from vidcap.workspace.reruns import reruns
from vidcap.workspace.workload import (
    Workload,
    feature_shape,
    imported_clips,
    passes,
    published_workload,
    pulled_workload,
    stream_shape,
    workload_of,
)

_FILE_OVERHEAD = 4096  # bytes of HDF5 around each video's features
_UNITS = {"days": 86400, "h": 3600, "min": 60, "s": 1}

Level = Literal["ok", "warning", "error"]


@dataclass(frozen=True)
class Finding:
    level: Level
    topic: str
    text: str


def check(params: Params) -> Iterator[Finding]:
    if outdated := some(str(path) for path in outdated_files(Path()) if path.exists()):
        yield Finding("warning", "stages", f"not this vidcap's: {outdated}. Run vidcap upgrade")
    inventory, is_readable = None, True
    try:
        inventory = inventory_or_pulled(params)
        imported = imported_clips(params, inventory) if inventory else {}
        workload: Workload | None = (
            workload_of(params, inventory, imported) if inventory else pulled_workload()
        )
    except VidcapError as error:
        is_readable, workload = False, published_workload(params)
        yield Finding("error", "data", str(error))
    else:
        yield from _data(params, inventory, imported)
    yield from _published_videos(params, inventory, is_readable)
    has_videos = bool(inventory and inventory.videos)
    try:
        require_free_outputs(params)
        make_plans(params, has_videos, extra_text=inventory.extra_text if inventory else {})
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
        yield from _weights(params, inventory, will_extract=workload is None or workload.videos > 0)
        yield from _servers(params)
        stages = (yield from _reruns(params, inventory)) if is_readable else None
        if workload:
            model_bytes = yield from _time(params, workload, stages)
            yield from _disk(params, workload, model_bytes)
        else:
            yield Finding("warning", "time", "time and disk are estimated from the annotations")
    if params.report.java:
        yield _java()
    yield _device()


def _data(
    params: Params, inventory: Inventory | None, imported: Mapping[str, set[str]]
) -> Iterator[Finding]:
    if inventory is None:
        yield Finding("warning", "data", "not on this machine: only pulled features can be used")
        return
    yield from (Finding("ok", "data", line) for line in inventory.lines())
    yield from (Finding("ok", "clip", line) for line in _examples(inventory))
    if params.needs_videos and (missing := inventory.missing()):
        yield _lacking(params, inventory, inventory.checksums, "videos", missing)
    sets = {split: {clip.id for clip in inventory.dataset.split(split)} for split in SPLITS}
    for test_set, other in inventory.also_test.items():
        sets[test_set] = {stored_id(test_set, clip.id) for clip in other.clips}
    for name, ids in imported.items():
        counts = (f"{len(ids & clips)} of {len(clips)} {key}" for key, clips in sets.items())
        yield Finding("ok", "data", f"{name} has features for {', '.join(counts)} clips")
        if absent := [id for id in inventory.clips if id not in ids]:
            missing = f"{len(absent)} clips have no features in {name} ({some(absent, 3)})"
            yield _lacking(params, inventory, ids, "data", missing)


def _examples(inventory: Inventory) -> Iterator[str]:
    """The first, the middle and the last clip as they were read. `repr` keeps their text inert."""
    clips = inventory.dataset.clips
    for clip in dict.fromkeys([clips[0], clips[len(clips) // 2], clips[-1]]):
        path = inventory.videos.get(clip.id)
        file = repr(os.path.relpath(path)) if path else "no file here"
        span = f"{clip.start:g} to {clip.end:g} s" if clip.span else "whole"
        caption = repr(clip.captions[0]) if clip.captions else "no caption"
        yield f"{clip.id!r}: {file}, {span}, {clip.split}: {caption}"


def _lacking(
    params: Params, inventory: Inventory, usable: Container[str], topic: str, missing: str
) -> Finding:
    """The finding of missing clips: an error if a split that the run needs has none left."""
    splits = {clip.split for clip in inventory.dataset.clips if clip.id in usable}
    needed = SPLITS if params.needs_training else ("test",)
    lacking = " or ".join(split for split in needed if split not in splits)
    consequence = f"there is none for {lacking}" if lacking else "the run goes on without them"
    return Finding("error" if lacking else "warning", topic, f"{missing}: {consequence}")


def _published_videos(
    params: Params, inventory: Inventory | None, is_readable: bool
) -> Iterator[Finding]:
    """Which videos a published data set needs, and where."""
    published = DATASETS.get(params.dataset.format)
    folder = user_path(params.dataset.videos or ".", user_path(params.dataset.root))
    are_missing = inventory.missing() if inventory else not (is_readable or videos_under(folder))
    if published and params.needs_videos and are_missing:
        level: Level = "warning" if inventory else "error"
        yield Finding(level, "videos", f"put them anywhere below {folder}: {published.videos}")


def _weights(params: Params, inventory: Inventory | None, will_extract: bool) -> Iterator[Finding]:
    sources = {}
    by_download: dict[ManualDownload, list[str]] = {}
    for name, feature in params.features.items():
        if isinstance(feature, Feature):
            if feature.weights == "random":
                yield Finding("warning", "weights", f"{name} has random weights")
            elif feature.weights == "pretrained" and will_extract:
                backbone = describe(feature)
                if backbone.repacks and local_copy(backbone.repacks.original):
                    sources[backbone.repacks.original] = "weights"
                elif backbone.source:
                    sources[backbone.source] = "weights"
                if backbone.source or backbone.manual_download:
                    yield Finding("ok", "terms", f"{name}: {backbone.licence}")
                if backbone.manual_download:
                    by_download.setdefault(backbone.manual_download, []).append(name)
    for download, names in by_download.items():
        yield _manual_download(", ".join(names), download)
    for needs in (experiment.model.needs for experiment in params.experiments.values()):
        if needs.glove:
            sources[GLOVE] = "embeddings"
        for key, checkpoint in (("checkpoint", needs.checkpoint), ("speech", needs.speech)):
            if checkpoint and not local_folder(checkpoint):
                sources[hub_source(checkpoint)] = key
    if inventory and needs_sentence_model(further_keys(params.report.metrics)):
        texts = [text for clip in inventory.dataset.clips for text in clip.captions]
        language = Language.of(texts, params.dataset.language)
        sources[hub_source(checkpoint_for(language))] = "report.metrics"
    with ThreadPoolExecutor() as threads:
        asked = {
            source: threads.submit(check_reachable, source, key) for source, key in sources.items()
        }
    for source, answer in asked.items():
        error = answer.exception()
        yield Finding("error", "weights", str(error)) if error else Finding("ok", "weights", source)


def _servers(params: Params) -> Iterator[Finding]:
    for name, experiment in params.experiments.items():
        if not experiment.unstored:
            continue
        model = experiment.model
        settings = validated(type(model.typed_settings()), model.settings | experiment.unstored)
        try:
            doubts = "; ".join(system_class(model.name).check(settings))
        except VidcapError as error:
            yield Finding("error", "server", f"{name}: {error}")
        else:
            yield Finding("warning" if doubts else "ok", "server", f"{name}: {doubts or 'ready'}")


def _manual_download(features: str, download: ManualDownload) -> Finding:
    try:
        return Finding("ok", "weights", str(manually_downloaded(download)))
    except VidcapError as error:
        return Finding("error", "weights", f"{features}: {error}")


def _time(
    params: Params, workload: Workload, stages: Collection[str] | None
) -> Generator[Finding, None, int]:
    """The times of the `stages` that may run, or of all. It returns their models' bytes."""
    from vidcap.support.devices import devices
    from vidcap.workspace.timing import seconds_for_a_frame, training_cost

    def may_run(stage: str, names: Iterable[str]) -> list[str]:
        return [name for name in names if stages is None or f"{stage}@{name}" in stages]

    try:
        device = devices()[0]
    except VidcapError:  # the line on the device says why
        return 0
    extraction, training, model_bytes, left_out = 0.0, 0.0, 0, []
    for one_pass in passes(params, may_run("extract", params.features), workload):
        stage = f"extract@{', '.join(one_pass.features)}"
        features = list(one_pass.features.values())
        try:
            frame_seconds = seconds_for_a_frame(features, device)
        except Exception as error:  # a user's own network may raise any kind
            left_out.append(f"{stage} ({_first_line(error)})")
            continue
        if fps := features[0].fps:
            hourly = _duration(3600 * fps * frame_seconds)
            yield Finding("ok", "time", f"{stage}: about {hourly} for each hour of video")
            left_out.append(f"the whole of {stage} (it depends on the videos' lengths)")
            continue
        seconds = one_pass.frames * frame_seconds
        extraction += seconds
        text = f"{stage}: about {_duration(seconds)} for {one_pass.clips} clips"
        yield Finding("ok", "time", text)
    longest = 0.0
    for name in may_run("train", params.experiments):
        experiment = params.experiments[name]
        train = experiment.train
        if not (experiment.model.needs.training and experiment.model.typed_settings().searches):
            left_out.append(f"{name} (no epochs)")
            continue
        try:
            shapes = [stream_shape(stream, params) for stream in experiment.streams]
            cost = training_cost(experiment, shapes, workload.train_captions, device)
        except Exception as error:  # and so may a user's own model
            left_out.append(f"{name} ({_first_line(error)})")
            continue
        seed_seconds = cost.epoch_seconds * train.epochs
        most = seed_seconds * math.ceil(len(train.seeds) / cost.seeds_at_once)
        # The experiments share the machine too, but none ends sooner than it would alone.
        training += seed_seconds * len(train.seeds) / cost.seeds_at_once
        longest = max(longest, most)
        model_bytes += cost.model_bytes * len(train.seeds)
        if train.self_critical_epochs:
            left_out.append(f"{name}'s self-critical phase")
        yield Finding(
            "ok",
            "time",
            f"train@{name}: about {_duration(cost.epoch_seconds)} an epoch, so up to "
            f"{_duration(most)} for {train.epochs} epochs x {len(train.seeds)} "
            f"{'seeds' if len(train.seeds) > 1 else 'seed'}",
        )
    training = max(training, longest)
    if left_out:
        yield Finding("ok", "time", f"not estimated: {'; '.join(left_out)}")
    if extraction or training:
        parts = {"about {} of extraction": extraction, "up to about {} of training": training}
        total = " and ".join(text.format(_duration(time)) for text, time in parts.items() if time)
        yield Finding(
            "ok",
            "time",
            f"in all, on {device}, for {workload.scope}: {total}. Decoding the videos, captioning "
            "and scoring come on top",
        )
    return model_bytes


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:80]


def _duration(seconds: float) -> str:
    """The time in words, to two figures, which is more than an estimate deserves."""
    unit, length = next(
        (unit, length) for unit, length in _UNITS.items() if seconds >= 2 * length or length == 1
    )
    return f"{max(1, float(f'{seconds / length:.2g}')):g} {unit}"


def _disk(params: Params, workload: Workload, model_bytes: int) -> Iterator[Finding]:
    made = {store.folder.name: store.size for store in stores_on_disk()}
    to_come = in_shards = 0
    for name, feature in params.features.items():
        if isinstance(feature, Feature) and feature.fps and workload.videos:
            hourly = round(3600 * feature.fps * 2 * math.prod(feature_shape(feature)[1:]))
            yield Finding("ok", "store", f"{name}: {size_text(hourly)} for each hour of video")
        elif isinstance(feature, Feature) and workload.videos:
            shape = feature_shape(feature)
            size = workload.videos * (2 * math.prod(shape) + _FILE_OVERHEAD)
            to_come += (lacking := max(0, size - made.get(name, 0)))
            in_shards += lacking if goes_in_a_shard(shape, workload.videos) else 0
            yield Finding("ok", "store", f"{name}: up to {size_text(size)}")
    if model_bytes:
        yield Finding("ok", "store", f"the models' weights: about {size_text(model_bytes)}")
    cache = WorkCache().nearest_folder()
    same_disk = cache.stat().st_dev == home().stat().st_dev
    # Features lie in the work cache and in DVC's, and weights in a checkpoint and in DVC's cache.
    # Shards are a third copy, since they cannot be links.
    needs = Counter({home(): to_come + in_shards + 2 * model_bytes})
    needs[home() if same_disk else cache] += to_come
    for folder, needed in needs.items():
        free = shutil.disk_usage(folder).free
        text = f"{size_text(needed)} needed and {size_text(free)} free in {folder}"
        yield Finding("error" if needed > free else "ok", "disk", text)


def _reruns(
    params: Params, inventory: Inventory | None
) -> Generator[Finding, None, list[str] | None]:
    """Return the stages that may run, unless that is any."""
    if not LOCK.exists():
        yield Finding("ok", "rerun", "nothing has run here yet, so every stage will")
        return None
    try:
        hashes = video_list(params, inventory)
    except VidcapError as error:
        yield Finding("error", "videos", str(error))
        return None
    try:
        stages = reruns(params, stage_inputs(plans_for(params, inventory), hashes, inventory))
    except (VidcapError, OSError) as error:
        yield Finding("warning", "rerun", str(error))
        return None
    yield Finding("ok", "rerun", f"will run: {', '.join(stages.certain) or 'nothing'}")
    if stages.possible:
        yield Finding("ok", "rerun", f"then, if their inputs change: {', '.join(stages.possible)}")
    return [*stages.certain, *stages.possible]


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
