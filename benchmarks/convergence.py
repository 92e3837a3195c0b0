"""Seconds until a held-out loss, on the real MSVD clips.

The features are ResNet-18's at 8 frames, repeated to the papers' sizes: they cost what those do,
and can be learned from. The baseline trains for a fixed time, and its best loss is the mark.
The vocabulary is that of all MSVD's training clips, so the output layer has its real size.
"""

from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.common import Row, real_data, seconds
from benchmarks.synthetic import EACH_CAPTION, MA_LSTM, MA_LSTM_STREAMS, training_data
from vidcap.backbones.resolve import resolve
from vidcap.config.params import architecture
from vidcap.config.sections import Feature, TrainParams
from vidcap.datasets import read_dataset
from vidcap.extraction.extractor import Extractor, Video
from vidcap.reading.matching import find_videos
from vidcap.store.exchange import import_store
from vidcap.support.devices import devices
from vidcap.text.tokens import tokenize
from vidcap.training.batches import Group
from vidcap.training.features import load, moved
from vidcap.training.job import TrainingJob
from vidcap.training.loop import Trainer
from vidcap.training.objectives import CrossEntropy
from vidcap.training.ranks import Rank

_SECONDS = 120
_STEPS_BETWEEN_LOOKS = 4

CASES: list[Any] = [  # title, model, settings, shapes, min_count, the baseline's batch, ours
    ("MAM-RNN at 160x49x512", "mam_rnn", {}, [(160, 7, 7, 512)], 6, 16, (64, 32)),
    ("MA-LSTM at the paper's sizes", "ma_lstm", MA_LSTM, MA_LSTM_STREAMS, 1, 64, (64, 16)),
]


def rows(times: int) -> Iterator[Row]:
    dataset = read_dataset("msvd", real_data() / "msvd")
    splits = [dataset.split("train"), dataset.split("val")]
    files = find_videos([clip for split in splits for clip in split], real_data() / "msvd")
    train = {clip.id: clip.captions for clip in splits[0]}
    val = {clip.id: clip.captions for clip in splits[1] if clip.id in files}
    feature = resolve(Feature(backbone="resnet18.a1_in1k", layer="map", frames=8))
    extracted = Extractor([feature]).run(Video(id, path) for id, path in files.items())
    maps = {result.video.name: result.features[0].values for result in extracted}
    for title, model, settings, shapes, min_count, each_caption, (size, per_video) in CASES:
        job = partial(
            TrainingJob,
            model=architecture(model, settings),
            stores={f"stream{place}": _repeated(maps, shape) for place, shape in enumerate(shapes)},
            train_captions=train,
            val_captions=val,
            work=Path("work"),
        )
        params = partial(TrainParams, min_count=min_count)
        baseline = job(train=params(batch_size=each_caption, **EACH_CAPTION))
        ours = job(train=params(batch_size=size, captions_per_video=per_video))
        mark, slow = min(_losses(baseline, _SECONDS * times))
        fast = next((taken for loss, taken in _losses(ours, slow) if loss <= mark), None)
        yield Row(
            f"{title}, {size} captions a batch, {per_video} a video, to a loss of {mark:.2f}",
            f"{slow:.0f} s",
            f"{fast:.0f} s" if fast else "not in that time",
            f"{slow / fast:.1f}x" if fast else "",
        )


def _repeated(maps: dict[str, Any], shape: tuple[int, ...]) -> Path:
    folder = Path("x".join(map(str, shape)))
    source = folder.with_suffix(".source")
    source.mkdir()
    for id, values in maps.items():
        frames = values if len(shape) > 2 else np.tile(values.mean((1, 2)), shape[1] // 512)
        np.save(source / f"{id}.npy", frames[np.arange(shape[0]) * len(frames) // shape[0]])
    import_store(folder, [source])
    return folder


def _losses(job: TrainingJob, limit: float) -> Iterator[tuple[float, float]]:
    """Now and then: the loss for each held-out word, and the seconds of training so far."""
    data, device = training_data(job), devices()[0]
    trainer, objective = Trainer(data, 1, Rank(device)), CrossEntropy(data)
    trainer.begin({"model": trainer.best})
    streams = moved(load(data.stores, data.val_ids, device), device)
    encoded = ([data.tokenizer.encode(tokenize(c)) for c in v] for v in job.val_captions.values())
    held = [
        Group(at, sorted(captions, key=len, reverse=True)) for at, captions in enumerate(encoded)
    ]
    batches = (b for epoch in count() for b in objective.batches(np.random.default_rng(epoch)))
    taken = 0.0
    while taken < limit:
        some = [next(batches) for _ in range(_STEPS_BETWEEN_LOOKS)]
        taken += seconds(partial(trainer.epoch, objective, some, lambda _: None))
        with torch.no_grad():
            loss, _ = objective.loss(trainer.model.eval(), streams, held, 0)
        yield float(loss) / objective.size(held), taken
