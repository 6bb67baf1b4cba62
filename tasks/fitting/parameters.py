"""Refuse parameters that an estimator would reject, and those that would make its scores false."""

from dataclasses import replace
from importlib import import_module
from typing import Any

from foldwise.schemas.errors import FoldwiseError, suggest
from foldwise.tasks.fitting.catalogue import CATALOGUE
from foldwise.tasks.fitting.recipe import Recipe, build
from foldwise.tasks.stats.metrics import METRICS


def check_params(recipe: Recipe, classes: int, trained_elsewhere: bool) -> None:
    try:
        _check_names(recipe, build(replace(recipe, params={}), bool(classes), {}))
    except (ImportError, OSError) as error:  # LightGBM needs the system's OpenMP library
        raise FoldwiseError(f"cannot load it: {error}") from error
    needs_probabilities = recipe.tune_for and METRICS[recipe.tune_for].needs == "probabilities"
    if needs_probabilities and not recipe.own and not recipe.entries[0].probabilities:
        raise FoldwiseError(f"it gives no probabilities, so it cannot be tuned for {recipe.tune_for}.")
    for params in [{}, *({key: value} for key, values in recipe.tune.items() for value in values)]:
        if not recipe.own:
            _refuse_hidden_splits(recipe.use, recipe.params | params)
        try:
            estimator = build(recipe, bool(classes), params)
            for part in (estimator, *estimator.get_params().values()):
                _refuse_false_scores(part, classes, trained_elsewhere)
                if not recipe.own and hasattr(part, "_parameter_constraints"):
                    part._validate_params()
        except (ValueError, AttributeError) as error:
            raise FoldwiseError(str(error)) from error


def _check_names(recipe: Recipe, blank: Any) -> None:
    valid = set(blank.get_params())
    if recipe.use == "lightgbm":
        valid |= _native_names(recipe, valid)
    for key in [*recipe.params, *recipe.tune]:
        if key in ("estimator", "estimators") and not recipe.own:
            raise FoldwiseError(f"set base or members, not the parameter {key}.")
        if key.startswith("estimator__") and recipe.use in ("bagging", "adaboost") and not recipe.parts:
            raise FoldwiseError(f'{key} needs a base. Set base = "tree".')
        if key not in valid and recipe.use != "xgboost":  # XGBoost warns of a native parameter that it lacks
            nested = sorted(name for name in valid if name.endswith(f"__{key.rpartition('__')[2]}"))
            raise FoldwiseError(
                f'{type(blank).__name__} has no parameter "{key}". {suggest(key, nested or sorted(valid))}'
            )


def _native_names(recipe: Recipe, in_wrapper: set[str]) -> set[str]:
    """LightGBM takes these too. It ignores a misspelt one in silence, and an alias that the wrapper outranks."""
    families = import_module("lightgbm.basic")._ConfigAliases._get_all_param_aliases()
    for main, aliases in families.items():
        given = {*recipe.params, *recipe.tune} & set(aliases)
        if len(given) > 1:
            raise FoldwiseError(f'"{min(given)}" and "{max(given)}" are one parameter of LightGBM. Keep one.')
        if given - in_wrapper - {main} and (own := in_wrapper & set(aliases)):
            raise FoldwiseError(f'LightGBM may ignore "{min(given)}". Write it as "{min(own)}".')
    return {alias for aliases in families.values() for alias in aliases}


def _refuse_false_scores(part: object, classes: int, trained_elsewhere: bool) -> None:
    from sklearn.frozen import FrozenEstimator

    if isinstance(part, FrozenEstimator) and not trained_elsewhere:
        raise FoldwiseError(
            "it holds a FrozenEstimator, which is never refitted and may have learned the test rows. Unfreeze "
            "it or, if it learned from none of this table's rows, give the model trained_elsewhere = true."
        )
    if classes > 2 and getattr(part, "decision_function_shape", None) == "ovo":
        raise FoldwiseError(
            'decision_function_shape = "ovo" scores pairs of classes, which no metric can read. '
            'Leave it at "ovr": the labels are the same.'
        )


def _refuse_hidden_splits(use: str, params: dict[str, Any]) -> None:
    for key, value in params.items():
        name = key.rpartition("__")[2]
        splits = (
            name == "probability" or name.startswith("early_stopping") or key.endswith("__n_iter_no_change")
        )
        if value and splits and ("__" in key or CATALOGUE[use].ensemble != "boosting"):
            raise FoldwiseError(
                f"{key} would split the training set at random, across groups, time and bootstrap copies. "
                "Leave it out."
            )
