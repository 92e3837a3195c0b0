"""One reader for each annotation layout, and the generator of the demo data."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from vidcap.config.params import validated
from vidcap.config.sections import DatasetParams
from vidcap.datasets import published
from vidcap.datasets.dataset import Dataset
from vidcap.datasets.exclusion import without_excluded
from vidcap.datasets.msvd import read_msvd
from vidcap.datasets.splits import with_splits
from vidcap.reading.clips import Collector
from vidcap.reading.folders import read_subtitles, read_videos
from vidcap.reading.source import Source
from vidcap.reading.tables import read_table
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import PathLike

READERS: dict[str, Callable[[Source, Collector], None]] = {
    "demo": read_table,
    "msvd": read_msvd,
    "msrvtt": published.read_msrvtt,
    "charades": published.read_charades,
    "vatex": published.read_vatex,
    "coco": published.read_coco,
    "activitynet": published.read_activitynet,
    "youcook2": published.read_youcook2,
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
    clips, files = collector.clips(), some(map(str, source.read))
    if not clips and not collector.dropped:
        rows = "cues" if params.format == "subtitles" else "rows"
        raise VidcapError(f"{files}: empty, with no {rows}")
    dataset = with_splits(Dataset(clips, dict(collector.dropped), collector.chosen_splits), source)
    if not dataset.clips:
        why = ", ".join(f"{count} {what}" for what, count in dataset.dropped.items())
        raise VidcapError(f"{files}: every clip was dropped ({why})")
    return dataset
