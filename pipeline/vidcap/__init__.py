"""From videos and captions to cached features, trained captioners and a results table.

Names are imported on first use, so that decode workers and quick commands never load torch.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from vidcap.support.errors import VidcapError
from vidcap.support.version import __version__

if TYPE_CHECKING:
    from vidcap.caption_dataset import CaptionDataset
    from vidcap.captioning.captioner import Captioner, PretrainedCaptioner
    from vidcap.datasets import read_dataset
    from vidcap.evaluation.files import score
    from vidcap.extraction.files import extract
    from vidcap.media.frames import Frames, read_frames
    from vidcap.store.reader import FeatureStore
    from vidcap.systems.clip import ClipError
    from vidcap.systems.system import System

__all__ = [
    "CaptionDataset",
    "Captioner",
    "ClipError",
    "FeatureStore",
    "Frames",
    "PretrainedCaptioner",
    "System",
    "VidcapError",
    "__version__",
    "extract",
    "read_dataset",
    "read_frames",
    "score",
]

_MODULES = {
    "Captioner": "vidcap.captioning.captioner",
    "FeatureStore": "vidcap.store.reader",
    "Frames": "vidcap.media.frames",
    "PretrainedCaptioner": "vidcap.captioning.captioner",
    "System": "vidcap.systems.system",
    "ClipError": "vidcap.systems.clip",
    "CaptionDataset": "vidcap.caption_dataset",
    "extract": "vidcap.extraction.files",
    "read_dataset": "vidcap.datasets",
    "read_frames": "vidcap.media.frames",
    "score": "vidcap.evaluation.files",
}

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
# On Linux, torch then puts large tensors in huge pages: page faults took up to 30% of a step.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# torch's threads spin for milliseconds between operations, and two trainings that do so on the
# same cores all but stop. Sleeping at once slows one alone, so they first spin for microseconds.
if os.environ.keys().isdisjoint(("OMP_WAIT_POLICY", "GOMP_SPINCOUNT")):
    os.environ |= {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "800"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'vidcap' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
