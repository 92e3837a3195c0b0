"""One reader for each annotation layout, and the generator of the demo data."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from vidcap.config.params import validated
from vidcap.config.sections import DatasetParams
from vidcap.datasets.activitynet import read_activitynet
from vidcap.datasets.charades import read_charades
from vidcap.datasets.coco import read_coco
from vidcap.datasets.dataset import Dataset
from vidcap.datasets.exclusion import without_excluded
from vidcap.datasets.msrvtt import read_msrvtt
from vidcap.datasets.msvd import read_msvd
from vidcap.datasets.splits import with_splits
from vidcap.datasets.vatex import read_vatex
from vidcap.datasets.youcook2 import read_youcook2
from vidcap.reading.clips import Collector
from vidcap.reading.folders import read_subtitles, read_videos
from vidcap.reading.source import Source
from vidcap.reading.tables import read_table
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import PathLike

READERS: dict[str, Callable[[Source, Collector], None]] = {
    "demo": read_table,
    "msvd": read_msvd,
    "msrvtt": read_msrvtt,
    "charades": read_charades,
    "vatex": read_vatex,
    "coco": read_coco,
    "activitynet": read_activitynet,
    "youcook2": read_youcook2,
    "table": read_table,
    "subtitles": read_subtitles,
    "videos": read_videos,
}


def read_dataset(format: str, root: PathLike, **options: Any) -> Dataset:
    """The annotations below `root`. `options` are the other keys of `dataset` in `params.yaml`."""
    params = validated(DatasetParams, {"format": format, "root": str(root), **options})
    return without_excluded(read_source(Source(Path(root), params)), params.exclude)


def read_source(source: Source) -> Dataset:
    params, collector = source.params, Collector()
    if params.columns and params.format not in ("table", "vatex"):
        raise VidcapError(f"dataset.columns is for format: table or vatex, and not {params.format}")
    READERS[params.format](source, collector)
    every_clip, files = (
        Dataset(collector.clips(), dict(collector.dropped), collector.chosen_splits),
        some(map(str, source.read)),
    )
    if not every_clip.clips and not every_clip.dropped:
        raise VidcapError(
            f"{files}: empty, with no {'cues' if params.format == 'subtitles' else 'rows'}"
        )
    dataset = with_splits(every_clip, source)
    if not dataset.clips:
        why = ", ".join(f"{count} {what}" for what, count in dataset.dropped.items())
        raise VidcapError(f"{files}: every clip was dropped ({why})")
    return dataset
