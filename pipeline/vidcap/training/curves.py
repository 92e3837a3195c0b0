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


def improving(epochs: Sequence[Epoch], patience: int) -> list[str]:
    """Of CIDEr-D and the loss, those that were best in one of a seed's last `patience` epochs.

    CIDEr-D alone would mislead: it is noisy, and stays flat while a model that is still learning
    writes one caption for every video.
    """
    scores = [epoch.val_cider for epoch in epochs]
    fits = [-epoch.val_loss for epoch in epochs if epoch.val_loss is not None]
    return [
        name
        for name, values in {"CIDEr-D": scores, "loss": fits}.items()
        if len(values) == len(epochs)
        and max(values[-patience:]) > max(values[:-patience], default=-math.inf)
    ]


def improving_at_the_cap(curves: Sequence[Epoch], train: TrainParams) -> list[str]:
    """What still improved in a seed that reached `train.epochs` and kept one of its last two."""
    first_phase = [epoch for epoch in curves if epoch.loss is not None]
    by_seed = ([epoch for epoch in first_phase if epoch.seed == seed] for seed in train.seeds)
    last = min(2, train.epochs - 1)  # the first epoch improves on nothing
    capped = [epochs for epochs in by_seed if last and len(epochs) == train.epochs]
    late = [epochs for epochs in capped if kept_epochs(epochs)[0] in epochs[-last:]]
    return sorted({name for epochs in late for name in improving(epochs, last)})
