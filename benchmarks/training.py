"""Captions a second in training, on random features of the papers' sizes with real captions.

The baseline is the same model in float32, with the features loaded and encoded for each caption.
It has vidcap's other savings, such as keeping padding from the vocabulary layer.
A second baseline computes the padding, as public code does.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from statistics import median

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from benchmarks.common import Row, gpu_busy, seconds
from benchmarks.synthetic import (
    ALL_CAPTIONS,
    EACH_CAPTION,
    MA_LSTM,
    MA_LSTM_STREAMS,
    synthetic_job,
    training_data,
)
from vidcap.models.base import CaptionModel
from vidcap.models.streams import Stream
from vidcap.support.devices import devices
from vidcap.text.vocabulary import PAD, START
from vidcap.training.batches import Group, padded_captions
from vidcap.training.features import load
from vidcap.training.job import TrainingJob
from vidcap.training.loop import Trainer
from vidcap.training.objectives import CrossEntropy, SelfCritical
from vidcap.training.ranks import Rank

_STEPS = 4
_ROUNDS = 5


class Padded(CrossEntropy):
    """Every caption is stepped to the length of the batch's longest, and the padding is masked."""

    def loss(
        self, model: CaptionModel, streams: Sequence[Stream], groups: Sequence[Group], done: float
    ) -> tuple[Tensor, Tensor]:
        encoding, words = (
            model.encode_features(streams),
            padded_captions(groups, streams[0].mask.device).words,
        )
        state, outputs = model.start_rows(encoding, words.shape[1]), []
        for previous in F.pad(words[..., :-1], (1, 0), value=START).unbind(-1):
            output, state, _ = model.step(encoding, state, previous)
            outputs.append(output)
        logits = model.logits(torch.stack(outputs, 2)).flatten(0, 2)
        loss = F.cross_entropy(logits, words.flatten(), ignore_index=PAD, reduction="sum")
        return loss, loss.detach()


def rows(times: int) -> Iterator[Row]:
    for width in (512, 1024):
        job = partial(synthetic_job, "mam_rnn", {}, [(160, 7, 7, width)], 32, min_count=6)
        yield from compared(
            f"MAM-RNN at 160x49x{width}", job, 16, [(160, ALL_CAPTIONS), (120, 20)], times
        )
    job = partial(job, data="charades", min_count=4, max_words=50)
    yield from compared("MAM-RNN at 160x49x1024, Charades' captions", job, 16, [(16, 8)], times)
    job = partial(synthetic_job, "ma_lstm", MA_LSTM, MA_LSTM_STREAMS, 64, min_count=1)
    ours = [(512, ALL_CAPTIONS), (128, ALL_CAPTIONS), (128, 8)]
    yield from compared("MA-LSTM at the paper's sizes", job, 128, ours, times)

    small = synthetic_job("mean_pool", {}, [(25, 1024)], 64, self_critical_epochs=1, max_words=9)
    plain, critical = (_rate(small, times, kind)[0] for kind in (CrossEntropy, SelfCritical))
    yield Row(
        "Self-critical phase of mean_pool, samples of 9 words, against cross-entropy",
        f"{plain:.0f} captions/s",
        f"{critical:.0f} samples/s",
        f"{critical / plain:.2f}x",
    )


def compared(
    work: str, job: Callable[..., TrainingJob], batch: int, ours: list[tuple[int, int]], times: int
) -> Iterator[Row]:
    """`batch` is the baseline's. `ours` are pairs of a batch size and captions for each video."""
    baseline = job(batch_size=batch, **EACH_CAPTION)
    jobs = [job(batch_size=size, captions_per_video=per_video) for size, per_video in ours]
    padded = _rate(baseline, times, Padded)[0]
    # A shared machine's speed drifts, so the jobs take turns and each round gives a ratio.
    rounds = [[_rate(turn, times) for turn in (baseline, *jobs)] for _ in range(_ROUNDS)]
    slow, *others = ([rate for rate, _ in turns] for turns in zip(*rounds, strict=True))
    for (size, per_video), fast, (_, remarks) in zip(ours, others, rounds[-1][1:], strict=True):
        ratios = np.divide(fast, slow)
        yield Row(
            f"{work}, up to {per_video} captions a video",
            f"{median(slow):.1f} captions/s in batches of {batch}; padded, {padded:.1f}",
            f"{median(fast):.1f} in batches of {size}",
            f"{median(ratios):.1f}x ({min(ratios):.1f} to {max(ratios):.1f}); {remarks}",
        )


def _rate(
    job: TrainingJob, times: int, kind: type[CrossEntropy] = CrossEntropy
) -> tuple[float, str]:
    """Captions a second after a first step, and where the time goes."""
    data, device = training_data(job), devices()[0]
    trainer, objective = Trainer(data, 1, Rank(device)), kind(data)
    trainer.begin({"model": trainer.best})
    random = np.random.default_rng(0)
    every = (batch for _ in range(_STEPS * times) for batch in objective.batches(random))
    first, *batches = islice(every, 1 + _STEPS * times)
    trainer.epoch(objective, [first], lambda _: None)
    with gpu_busy() as busy:
        taken = seconds(lambda: trainer.epoch(objective, batches, lambda _: None))
    groups = [[data.ids[group.video] for group in batch] for batch in batches]
    loading = seconds(lambda: [len(load(data.stores, ids, device)) for ids in groups])
    samples = job.train.self_critical_samples
    captions = sum(len(group.captions) or samples for batch in batches for group in batch)
    return captions / taken, f"loading, before any overlap, is {loading / taken:.0%}{busy()}"
