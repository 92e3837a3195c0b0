"""How far raters agree, beyond what chance would give."""

from collections.abc import Iterable, Sequence

import numpy as np


def ordinal_alpha(units: Iterable[Sequence[int]]) -> float | None:
    """Krippendorff's alpha for ranked answers. With two choices it equals the nominal alpha.

    A unit holds the answers that different raters gave to one question, however many did.
    Alpha is undefined, and None, unless the units that were answered twice hold two values.
    """
    pairable = [unit for unit in units if len(unit) > 1]
    values = sorted({answer for unit in pairable for answer in unit})
    if len(values) < 2:
        return None
    counts = np.array([[unit.count(value) for value in values] for unit in pairable])
    totals = counts.sum(axis=0)
    # The ordinal distance of two values is the squared difference of their mean ranks.
    ranks = totals.cumsum() - totals / 2
    distances = np.subtract.outer(ranks, ranks) ** 2
    # Both also pair each answer with itself, which adds nothing since that distance is zero.
    observed = counts.T @ (counts / (counts.sum(axis=1, keepdims=True) - 1))
    expected = np.outer(totals, totals) / (totals.sum() - 1)
    return float(1 - (observed * distances).sum() / (expected * distances).sum())
