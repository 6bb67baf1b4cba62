"""Which levels of a category get a one-hot column of their own. Reading reports it, and fitting does it."""

import numpy as np

from foldwise.schemas.arrays import Array

MANY_LEVELS = 50


def most_levels(rows: int) -> int:
    """Each column is dense, so a longer table affords fewer."""
    return min(max(2_500_000 // rows, MANY_LEVELS), 250)


def kept_levels(counts: Array, rows: int) -> Array:
    """Of each level's count: the commonest that occur twice, with one column left for the rest to share."""
    kept, most = counts >= 2, most_levels(rows)
    if kept.sum() >= most:
        kept[np.argsort(counts, kind="stable")[: -(most - 1)]] = False
    return kept
