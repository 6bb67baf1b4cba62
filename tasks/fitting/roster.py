"""From the spec's models to recipes, refusing whatever can be seen to be wrong before a fit."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any

from foldwise.schemas.dataset import Dataset
from foldwise.schemas.errors import FoldwiseError, WrongTask, suggest
from foldwise.schemas.spec import ModelSpec, Spec
from foldwise.tasks.fitting.catalogue import CATALOGUE, default_members
from foldwise.tasks.fitting.defaults import SMOOTHING
from foldwise.tasks.fitting.own import pickle_estimator
from foldwise.tasks.fitting.recipe import Recipe, build
from foldwise.tasks.stats.metrics import METRICS

# Precision, recall or specificity alone is best at a threshold that flags everything or nothing.
_THRESHOLD_METRICS = ("accuracy", "balanced_accuracy", "f1", "f2", "mcc", "cost")
_NO_PROBABILITIES = ("perceptron", "linear_svm", "soft_margin_svm", "rbf_svm")


def make_recipe(name: str, spec: Spec, dataset: Dataset, estimators: Mapping[str, object]) -> Recipe:
    try:
        return _make_recipe(name, spec, dataset, estimators.get(name))
    except FoldwiseError as error:
        raise type(error)(f"models.{name}: {error}") from error


def _make_recipe(name: str, spec: Spec, dataset: Dataset, estimator: object) -> Recipe:
    model, classification = spec.models[name], bool(dataset.classes)
    use = model.use or name
    is_own = estimator is not None or ":" in use
    if is_own:
        own = pickle_estimator(use if estimator is None else estimator, spec.folder, classification)
    else:
        own = None
        _check_name(use, classification, WrongTask)
    recipe = Recipe(
        use=use,
        params={key: _param(key, value, dataset, is_own) for key, value in model.params.items()},
        parts=_parts(use, model, classification),
        tune={key: [_param(key, v, dataset, is_own) for v in values] for key, values in model.tune.items()},
        tune_for=spec.score.metrics[0] if model.tune else None,
        threshold=model.threshold,
        threshold_for=threshold_metric(spec) if model.threshold == "tune" else None,
        own=own,
        frame=(model.frame or "pandas") if is_own else None,
    )
    for part in recipe.parts:
        _check_name(part, classification, WrongTask if model.base else FoldwiseError)
    _check_threshold(recipe, dataset)
    # This loads scikit-learn, which `check` would rather not wait for when the only parameter is ours.
    if recipe.tune or any(v != SMOOTHING or not k.endswith("var_smoothing") for k, v in model.params.items()):
        _check_params(recipe, classification)
    return recipe


def threshold_metric(spec: Spec) -> str:
    """The ranking metric if a threshold can serve it, else the cost if costs are given, else F1."""
    ranking = spec.score.metrics[0]
    return ranking if ranking in _THRESHOLD_METRICS else "cost" if spec.score.costs else "f1"


def _param(key: str, value: Any, dataset: Dataset, is_own: bool) -> Any:
    if isinstance(value, str) and value.lower() == "none":  # TOML has no null
        return None
    if not (key.endswith("class_weight") and isinstance(value, dict)):
        return value
    weights = {str(k).lower() if isinstance(k, bool) else str(k): weight for k, weight in value.items()}
    for label in weights.keys() - set(dataset.classes):
        raise FoldwiseError(f'{key} names the class "{label}". {suggest(label, dataset.classes)}')
    if is_own:  # TOML keys are text, and the user's estimator sees the labels in their own type
        return {
            dataset.target[int((dataset.y == dataset.classes.index(k)).argmax())]: w
            for k, w in weights.items()
        }
    if key != "class_weight":
        raise FoldwiseError(f'{key} can only be "balanced" inside an ensemble.')
    return weights


def _parts(use: str, model: ModelSpec, classification: bool) -> tuple[str, ...]:
    if model.base and use not in ("bagging", "adaboost"):
        raise FoldwiseError('only use = "bagging" and "adaboost" take a base.')
    if model.members and use != "voting":
        raise FoldwiseError('only use = "voting" takes members.')
    parts = (
        model.members or default_members(classification)
        if use == "voting"
        else [model.base] * bool(model.base)
    )
    if "voting" in parts or len(set(parts)) < len(parts):
        raise FoldwiseError("a base or a member can be any catalogue model but voting, and stands only once.")
    soft = use == "voting" and classification and model.params.get("voting", "soft") == "soft"
    if soft and (lacking := [part for part in parts if part in _NO_PROBABILITIES]):
        raise FoldwiseError(
            f'voting averages probabilities, and "{lacking[0]}" gives none. '
            'Drop it, or count votes with params = { voting = "hard" }.'
        )
    return tuple(map(str, parts))


def _check_name(name: str, classification: bool, wrong_task: type[FoldwiseError] = FoldwiseError) -> None:
    if name not in CATALOGUE:
        raise FoldwiseError(
            f'there is no model "{name}". {suggest(name, CATALOGUE)} For your own, write use = "module:attribute".'
        )
    if not CATALOGUE[name].estimator(classification):
        task = "classification" if classification else "regression"
        raise wrong_task(f'"{name}" does not do {task}. `foldwise models` lists those that do.')
    if not CATALOGUE[name].installed:
        raise FoldwiseError(f'{name} is not installed. Install foldwise with its "{name}" extra.')


def _check_threshold(recipe: Recipe, dataset: Dataset) -> None:
    if recipe.threshold is None:
        return
    if recipe.threshold == "tune" and "threshold" in recipe.tune:
        raise FoldwiseError('threshold = "tune" and tune.threshold would both set the threshold. Keep one.')
    if dataset.positive is None:
        raise FoldwiseError("a threshold needs a target with two classes.")
    on_probability = not recipe.own and recipe.use not in _NO_PROBABILITIES
    if on_probability and recipe.threshold != "tune" and not 0 <= recipe.threshold <= 1:
        raise FoldwiseError(f"threshold is a probability, from 0 to 1, not {recipe.threshold:g}.")


def _check_params(recipe: Recipe, classification: bool) -> None:
    try:
        blank = build(replace(recipe, params={}), classification, {})
    except (ImportError, OSError) as error:  # LightGBM needs the system's OpenMP library
        raise FoldwiseError(f"cannot load it: {error}") from error
    valid = set(blank.get_params())
    if recipe.use == "lightgbm":  # it takes its native parameters too, and ignores a misspelt one in silence
        valid.update(*import_module("lightgbm.basic")._ConfigAliases._get_all_param_aliases().values())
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
    if recipe.own:
        return
    if (
        recipe.tune
        and METRICS[recipe.tune_for or ""].needs == "probabilities"
        and recipe.use in _NO_PROBABILITIES
    ):
        raise FoldwiseError(f"it gives no probabilities, so it cannot be tuned for {recipe.tune_for}.")
    for params in [{}, *({key: value} for key, values in recipe.tune.items() for value in values)]:
        _refuse_hidden_splits(recipe.use, recipe.params | params)
        estimator = build(recipe, classification, params)
        for part in (estimator, *estimator.get_params().values()):
            try:
                if hasattr(part, "_parameter_constraints"):
                    part._validate_params()
            except ValueError as error:
                raise FoldwiseError(str(error)) from error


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
