"""What training records of each epoch. The report reads this too, so it needs no torch."""

import math
from collections.abc import Sequence

from vidcap.config.sections import TrainParams
from vidcap.support.strict import Strict


class Epoch(Strict):
    seed: int
    epoch: int
    loss: float | None = None  # for each word; None in the self-critical phase
    reward: float | None = None
    val_cider: float
    val_loss: float | None = None  # for each word; it is measured only for `patience`


def kept_epochs(curves: Sequence[Epoch]) -> list[Epoch]:
    """For each seed, the epoch whose weights were kept: the last of those that did best."""
    kept: dict[int, Epoch] = {}
    for epoch in curves:
        if epoch.val_cider >= kept.get(epoch.seed, epoch).val_cider:
            kept[epoch.seed] = epoch
    return list(kept.values())


def is_improving(epochs: Sequence[Epoch], patience: int) -> bool:
    """Whether one of a seed's last `patience` epochs had the best CIDEr-D or loss so far.

    CIDEr-D alone would mislead: it is noisy, and stays flat while a model that is still learning
    writes one caption for every video.
    """
    scores = [epoch.val_cider for epoch in epochs]
    fits = [-epoch.val_loss for epoch in epochs if epoch.val_loss is not None]
    return any(
        max(values[-patience:]) > max(values[:-patience], default=-math.inf)
        for values in (scores, fits)
        if len(values) == len(epochs)
    )


def was_cut_short(curves: Sequence[Epoch], train: TrainParams) -> bool:
    """Whether a seed reached `train.epochs`, and one of its last two epochs was its best."""
    first_phase = [epoch for epoch in curves if epoch.loss is not None]
    by_seed = ([epoch for epoch in first_phase if epoch.seed == seed] for seed in train.seeds)
    last = min(2, train.epochs - 1)  # the first epoch improves on nothing
    return last > 0 and any(
        len(epochs) == train.epochs and is_improving(epochs, last) for epochs in by_seed
    )
