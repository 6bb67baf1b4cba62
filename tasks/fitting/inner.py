"""Splits made inside a training set. They respect groups, time order and bootstrap copies."""

import numpy as np

from foldwise.schemas.arrays import Ints
from foldwise.tasks.fitting.problem import Attempt
from foldwise.tasks.fitting.splits import SPLITTERS, train_and_test

INNER_FOLDS = 5


def inner_splits(attempt: Attempt, train: Ints, test_size: float | None = None) -> list[tuple[Ints, Ints]]:
    """Folds of the training rows or, given `test_size`, one holdout. None, if the rows cannot be split."""
    layout = attempt.problem.splits.layout.take(train)
    in_time_order = layout.times is not None
    splitter = SPLITTERS["holdout" if test_size else "time" if in_time_order else "stratified_kfold"]
    fold_of_row = splitter(layout, INNER_FOLDS, test_size or 0, np.random.default_rng(attempt.seed))
    pairs = [train_and_test(fold_of_row, fold, in_time_order) for fold in range(fold_of_row.max() + 1)]
    return [(train[inner], train[held]) for inner, held in pairs if len(inner) and len(held)]
