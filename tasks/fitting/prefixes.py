"""The first members of a fitted ensemble are the smaller ensemble that the same seed would have given."""

from copy import copy
from typing import Any

from foldwise.tasks.fitting.recipe import Recipe


def by_prefix(recipe: Recipe, parameter: str) -> bool:
    """Whether one fit serves every value that is tried for this parameter."""
    return parameter == "n_estimators" and not (recipe.own or recipe.parts) and recipe.entries[0].prefixes


def prefix(ensemble: Any, size: int) -> Any:
    smaller = copy(ensemble)
    smaller.n_estimators = size
    for members in ("estimators_", "estimators_features_", "estimator_weights_", "estimator_errors_"):
        if members in vars(ensemble):
            setattr(smaller, members, getattr(ensemble, members)[:size])
    return smaller
