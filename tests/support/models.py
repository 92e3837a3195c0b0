"""Tiny models, and features for them."""

import numpy as np
import torch

from support.pretrained import tiny_language_model
from vidcap.catalog.models import MODELS, model_entry
from vidcap.config import params
from vidcap.config.sections import TrainParams
from vidcap.media.jobs import Features
from vidcap.models.building import build_model
from vidcap.models.streams import StreamShape
from vidcap.store.exchange import import_store
from vidcap.systems.clip import Clip
from vidcap.training.features import padded
from vidcap.training.job import TrainingJob

NEURAL = [name for name, entry in MODELS.items() if entry.settings.searches and "vlm" not in name]
# That one reads only its own tower's tokens: product/test_video_language_model.py has its tests.
SHAPES = [StreamShape(6, regions=4), StreamShape(5)]
SENTENCES = ["a dog runs", "a cat sits on a mat", "the man is singing", "a dog sits"]

_SMALL = {
    "hidden_size": 24,
    "embedding_size": 12,
    "embeddings": "learned",
    "dropout": 0,
    "attention_size": 8,
    "memory_size": 10,
    "multimodal_size": 20,
    "channels": 6,
    "segments": 2,
    "chunk": 2,
}


def architecture(name, **settings):
    kind = model_entry(name).settings
    small = {key: value for key, value in _SMALL.items() if key in kind.model_fields}
    if name == "language_model":
        small["checkpoint"] = tiny_language_model()
    return params.architecture(name, small | settings)


def tiny_model(name, words=9, shapes=SHAPES, sharpen=1, **settings):
    torch.manual_seed(0)
    model = build_model(architecture(name, **settings), shapes, words).eval().requires_grad_(False)
    for parameter in model.parameters():
        parameter *= sharpen
    return model


def random_video(seed, times=5, other_times=3):
    random = np.random.default_rng(seed)
    return [
        random.normal(size=shape).astype("f2") for shape in ((times, 2, 2, 6), (other_times, 5))
    ]


def batch(videos):
    """Padding is filled with NaN, which would spread if anything read it."""
    streams = [padded(arrays) for arrays in zip(*videos, strict=True)]
    for stream in streams:
        stream.values[~stream.mask] = torch.nan
    return streams


def as_clips(videos):
    named = (zip(("regions", "sound"), video, strict=False) for video in videos)
    return [Clip({name: Features(values, None) for name, values in video}) for video in named]


def training_clips(data):
    return as_clips([[store[id] for store in data.stores] for id in data.ids])


def tiny_job(folder, name, settings=None, videos=4, **train):
    """Each video has its own sentence. The second has no second stream."""
    stores = {}
    for place, stream in enumerate(("regions", "sound")):
        source = folder / f"{stream}-npy"
        source.mkdir(parents=True, exist_ok=True)
        for video in range(videos):
            np.save(
                source / f"v{video}.npy",
                random_video(video, 3 + video % 4, 3 * (video != 1))[place],
            )
        stores[stream] = folder / stream
        import_store(stores[stream], [source])
    captions = {f"v{video}": (SENTENCES[video % 4],) * 2 for video in range(videos)}
    quick = {"learning_rate": 0.02, "precision": "fp32"}
    return TrainingJob(
        model=architecture(name, **settings or {}),
        train=TrainParams(**{"epochs": 20, "patience": None} | quick | train),
        stores=stores,
        train_captions=captions,
        val_captions=captions,
        work=folder / "work",
    )
