"""Preprocessing for catalogue models, learned from a training set alone.

It gives the matrix of scikit-learn's SimpleImputer, StandardScaler and OneHotEncoder, as docs/models.md
spells out, without their cost for each call, which outweighs the whole fit of a cheap model.
"""

from dataclasses import dataclass

import numpy as np

from foldwise.schemas.arrays import Array, Floats, Ints
from foldwise.schemas.levels import kept_levels


@dataclass(frozen=True, eq=False)
class Features:
    """The whole table as numbers, with the columns sorted by name."""

    numbers: Floats  # numeric columns × rows; NaN is missing
    gappy: Ints  # the numeric columns that have missing values
    codes: Array  # categorical columns × rows: the level's sorted position, with missing last
    levels: tuple[int, ...]


def _level_columns(codes: Array, levels: int, rows: int) -> Ints:
    """Each level's one-hot column. Rare and unseen levels share the last one, or have none (-1)."""
    counts = np.bincount(codes, minlength=levels)
    common = kept_levels(counts, rows)
    shared = common.sum() if counts[~common].any() else -1
    return np.where(common, common.cumsum() - 1, shared)


class Preparation:
    """Call it with row positions for the matrix that a model sees."""

    def __init__(self, features: Features, train: Ints, inputs: str) -> None:
        self.features = features
        self.dtype = np.float32 if inputs == "float32" else np.float64
        gappy = [features.numbers[column].take(train) for column in features.gappy]
        known = [values[~np.isnan(values)] for values in gappy]
        self.medians = np.array([np.median(values) if len(values) else 0.0 for values in known])
        self.flagged = np.array([len(values) < len(train) for values in known], dtype=bool)
        self.columns = [
            _level_columns(codes.take(train), levels, len(codes))
            for codes, levels in zip(features.codes, features.levels, strict=True)
        ]
        self.scaling = None
        if inputs == "scaled":
            numbers = self._imputed(train)
            constant = numbers.min(axis=1, keepdims=True) == numbers.max(axis=1, keepdims=True)
            spread = np.where(constant, 1.0, numbers.std(axis=1, keepdims=True))
            self.scaling = numbers.mean(axis=1, keepdims=True), spread

    def _imputed(self, rows: Ints) -> Floats:
        numbers, gappy = np.asarray(self.features.numbers).take(rows, axis=1), self.features.gappy
        if not len(gappy):
            return numbers
        missing = np.isnan(numbers[gappy])
        numbers[gappy] = np.where(missing, self.medians[:, None], numbers[gappy])
        return np.vstack([numbers, missing[self.flagged]])

    def __call__(self, rows: Ints) -> Array:
        """Each column is contiguous, which suits trees: they read one column at a time."""
        numbers = self._imputed(rows)
        if self.scaling:
            numbers -= self.scaling[0]
            numbers /= self.scaling[1]
        start, widths = len(numbers), [columns.max() + 1 for columns in self.columns]
        matrix: Array = np.empty((start + sum(widths), len(rows)), self.dtype)
        matrix[:start] = numbers
        for codes, columns, width in zip(self.features.codes, self.columns, widths, strict=True):
            matrix[start : start + width] = columns.take(codes.take(rows)) == np.arange(width)[:, None]
            start += width
        return matrix.T
