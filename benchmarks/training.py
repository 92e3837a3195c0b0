"""Captions a second in training, on random features of the papers' sizes with real captions.

The baseline is the same model in float32, with the features loaded and encoded for each caption.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.common import Row, gpu_busy, seconds
from benchmarks.synthetic import (
    EACH_CAPTION,
    MA_LSTM,
    MA_LSTM_STREAMS,
    synthetic_job,
    training_data,
)
from vidcap.devices import devices
from vidcap.training.features import load
from vidcap.training.job import TrainingJob
from vidcap.training.loop import Trainer
from vidcap.training.objectives import CrossEntropy, SelfCritical
from vidcap.training.ranks import Rank


def rows(times: int) -> Iterator[Row]:
    for width, data, per_video in ((512, "msvd", 40), (1024, "msvd", 40), (1024, "charades", 40)):
        common: Any = ("mam_rnn", {}, [(160, 7, 7, width)], 32, data)
        size = 160 if data == "msvd" else 24
        baseline = synthetic_job(*common, min_count=6, batch_size=16, **EACH_CAPTION)
        ours = synthetic_job(*common, min_count=6, batch_size=size, captions_per_video=per_video)
        yield _row(f"MAM-RNN at 160x49x{width}, {data} captions", baseline, ours, times)
    common = ("ma_lstm", MA_LSTM, MA_LSTM_STREAMS, 64)
    baseline = synthetic_job(*common, min_count=1, batch_size=64, **EACH_CAPTION)
    ours = synthetic_job(*common, min_count=1, batch_size=160, captions_per_video=20)
    yield _row("MA-LSTM at the paper's sizes", baseline, ours, times)

    job = synthetic_job("mean_pool", {}, [(25, 1024)], 64, self_critical_epochs=1, max_words=9)
    plain, critical = (_rate(job, times, kind)[0] for kind in (CrossEntropy, SelfCritical))
    yield Row(
        "Self-critical phase of mean_pool, samples of 9 words, against cross-entropy",
        f"{plain:.0f} captions/s",
        f"{critical:.0f} samples/s",
        f"{critical / plain:.2f}x",
    )


def _row(work: str, baseline: TrainingJob, ours: TrainingJob, times: int) -> Row:
    slow, _ = _rate(baseline, times)
    with gpu_busy() as busy:
        fast, loading = _rate(ours, times)
    result = f"{fast / slow:.1f}x; loading, before any overlap, is {loading:.0%} of a step{busy()}"
    return Row(work, f"{slow:.1f} captions/s", f"{fast:.0f} captions/s", result)


def _rate(
    job: TrainingJob, times: int, kind: type[CrossEntropy] = CrossEntropy
) -> tuple[float, float]:
    """Captions a second after a first step, and the share of that time that loading alone takes."""
    data, device = training_data(job), devices()[0]
    trainer, objective = Trainer(data, 1, Rank(device)), kind(data)
    trainer.begin({"model": trainer.best})
    random = np.random.default_rng(0)
    first, *batches = [b for _ in range(3 * times) for b in objective.batches(random)][
        : 1 + 3 * times
    ]
    trainer.epoch(objective, [first], lambda _: None)
    taken = seconds(lambda: trainer.epoch(objective, batches, lambda _: None))
    groups = [[data.ids[group.video] for group in batch] for batch in batches]
    loading = seconds(lambda: [len(load(data.stores, ids, device)) for ids in groups])
    each = job.train.self_critical_samples
    return sum(len(g.captions) or each for batch in batches for g in batch) / taken, loading / taken
