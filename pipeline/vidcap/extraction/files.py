"""`vidcap.extract`: any videos' features into a store, outside a workspace."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from vidcap.backbones.resolve import resolve
from vidcap.catalog.reading import ReadParams
from vidcap.config.params import validated
from vidcap.config.sections import Feature
from vidcap.extraction.stores import extract_store, hash_videos
from vidcap.media.finding import named_videos
from vidcap.store.reader import FeatureStore
from vidcap.support.errors import VidcapError
from vidcap.support.files import PathLike


def extract(
    paths: PathLike | Iterable[PathLike],
    *,
    out: PathLike,
    frame_rate: float | None = None,
    **settings: Any,
) -> FeatureStore:
    """Add videos, or those in folders, to the store `out`, and open it.

    `settings` are a feature's keys in `params.yaml`, such as `backbone`, `layer` and `frames`.
    `frame_rate` is that of folders of frames.
    """
    if "frames" in settings and settings.get("fps") is not None:
        raise VidcapError("give frames or fps, not both")
    if (weights := settings.get("weights", "pretrained")) not in ("pretrained", "random"):
        settings["weights"] = str(Path(weights).absolute())
    feature = validated(Feature, settings)
    files = named_videos(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
    rate = validated(ReadParams, {"frame_rate": frame_rate}).frame_rate
    videos = hash_videos(files, frame_rates=dict.fromkeys(files.values(), rate))
    extract_store(Path(out), resolve(feature), videos, skip_errors=feature.on_error == "skip")
    return FeatureStore(out)
