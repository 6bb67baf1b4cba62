"""Early stopping on a holdout of ours. The libraries draw theirs at random, across groups, time and copies."""

from collections.abc import Callable
from typing import Any

import numpy as np

from foldwise.schemas.arrays import Array, Ints
from foldwise.schemas.errors import ModelFailed
from foldwise.tasks.fitting.inner import inner_splits
from foldwise.tasks.fitting.prefixes import prefix
from foldwise.tasks.fitting.problem import Attempt
from foldwise.tasks.fitting.rounds import loss_by_round

_AUTOMATIC_ABOVE = 10_000  # rows; scikit-learn's rule for early_stopping="auto"


def stops_early(estimator: Any, rows: int) -> bool:
    name = type(estimator).__name__
    if name.startswith("HistGradientBoosting"):
        wanted = rows > _AUTOMATIC_ABOVE if estimator.early_stopping == "auto" else estimator.early_stopping
        return bool(wanted) and estimator.validation_fraction is not None
    if name.startswith("GradientBoosting"):
        return estimator.n_iter_no_change is not None
    patience = ("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change")
    return name.startswith(("XGB", "LGBM")) and any(map(estimator.get_params().get, patience))


def fit_stopping_early(
    attempt: Attempt, estimator: Any, inputs: Callable[[Ints], Array], y: Array, train: Ints, known: Ints
) -> Any:
    share = getattr(estimator, "validation_fraction", 0.1)
    splits = inner_splits(attempt, train, share if share < 1 else share / len(train))
    if not splits:
        raise ModelFailed("the training set is too small to hold out rows for early stopping.")
    inner, held = splits[0]
    if len(known):  # a class that only the holdout has must be learned all the same
        unlearned = ~np.isin(y[held], y[inner])
        inner, held = np.r_[inner, held[unlearned]], held[~unlearned]
    matrix, held_matrix = inputs(inner), inputs(held)
    with attempt.timed():
        if attempt.recipe.use == "hist_gradient_boosting":
            estimator.set_params(early_stopping=True)
            return estimator.fit(matrix, y[inner], X_val=held_matrix, y_val=y[held])
        if attempt.recipe.use == "xgboost":
            return estimator.fit(matrix, y[inner], eval_set=[(held_matrix, y[held])], verbose=False)
        if attempt.recipe.use == "lightgbm":
            return estimator.fit(matrix, y[inner], eval_X=held_matrix, eval_y=y[held])
        # Plain gradient boosting takes no holdout, so it runs to the end and is cut where it would have stopped.
        patience = estimator.n_iter_no_change
        estimator.set_params(n_iter_no_change=None).fit(matrix, y[inner])
        _, losses = loss_by_round(estimator, held_matrix, y[held], len(known))
    stalled = (
        i + 1
        for i in range(patience, len(losses))
        if losses[i] + estimator.tol >= losses[i - patience : i].max()
    )
    return prefix(estimator, next(stalled, len(losses)))
