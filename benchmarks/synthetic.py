"""Random features of the papers' sizes, beside real captions."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import real_data
from vidcap.config.params import architecture
from vidcap.config.sections import TrainParams
from vidcap.datasets import read_dataset
from vidcap.store.exchange import import_store
from vidcap.training.job import TrainingData, TrainingJob

MA_LSTM = {"hidden_size": 1024, "embedding_size": 1024}
MA_LSTM_STREAMS: list[tuple[int, ...]] = [(25, 1024), (25, 4096)]
EACH_CAPTION: dict[str, Any] = {"captions_per_video": 1, "precision": "fp32"}  # the baseline
ALL_CAPTIONS = 100  # as `captions_per_video`: no MSVD clip has more


def random_store(shape: tuple[int, ...], ids: list[str]) -> Path:
    """The first few clips have files of their own, which the rest share."""
    folder = Path("x".join(map(str, (ids[0], len(ids), *shape))))
    if not folder.exists():
        source = folder.with_suffix(".source")
        source.mkdir()
        for number, id in enumerate(ids):
            if number < 8:
                values = np.random.default_rng(number).standard_normal(shape, np.float32)
                np.save(source / f"{id}.npy", values.astype(np.float16))
            else:
                (source / f"{id}.npy").hardlink_to(source / f"{ids[number % 8]}.npy")
        import_store(folder, [source])
    return folder


def synthetic_job(
    model: str,
    settings: dict[str, Any],
    shapes: list[tuple[int, ...]],
    clips: int,
    data: str = "msvd",
    **train: Any,
) -> TrainingJob:
    """The vocabulary is that of the whole training split; only the first `clips` have features."""
    captions = {c.id: c.captions for c in read_dataset(data, real_data() / data).split("train")}
    ids = list(captions)[:clips]
    return TrainingJob(
        model=architecture(model, settings),
        train=TrainParams(**train),
        stores={f"stream{place}": random_store(shape, ids) for place, shape in enumerate(shapes)},
        train_captions=captions,
        val_captions={ids[0]: captions[ids[0]]},
        work=Path("work"),
    )


def training_data(job: TrainingJob) -> TrainingData:
    """Cut down to the clips that have features, once the vocabulary is made."""
    data = TrainingData(job)
    kept = [at for at, id in enumerate(data.ids) if id in data.stores[0]]
    data.ids, data.sentences = [data.ids[at] for at in kept], [data.sentences[at] for at in kept]
    return data
