"""What training records of each epoch. The report reads this too, so it needs no torch."""

from collections.abc import Sequence

from vidcap.support.strict import Strict


class Epoch(Strict):
    seed: int
    epoch: int
    loss: float | None = None  # for each word; None in the self-critical phase
    reward: float | None = None
    val_cider: float


def kept_epochs(curves: Sequence[Epoch]) -> list[Epoch]:
    """For each seed, the epoch whose weights were kept: the last of those that did best."""
    kept: dict[int, Epoch] = {}
    for epoch in curves:
        if epoch.val_cider >= kept.get(epoch.seed, epoch).val_cider:
            kept[epoch.seed] = epoch
    return list(kept.values())
