"""From the spec's models to recipes, refusing whatever can be seen to be wrong before a fit."""

from collections.abc import Mapping
from typing import Any

from foldwise.schemas.dataset import Dataset
from foldwise.schemas.errors import FoldwiseError, WrongTask, suggest
from foldwise.schemas.spec import ModelSpec, Spec
from foldwise.tasks.fitting.catalogue import CATALOGUE, default_members
from foldwise.tasks.fitting.defaults import SMOOTHING
from foldwise.tasks.fitting.own import pickle_estimator
from foldwise.tasks.fitting.parameters import check_params
from foldwise.tasks.fitting.recipe import Recipe, build

# Precision, recall or specificity alone is best at a threshold that flags everything or nothing.
_THRESHOLD_METRICS = ("accuracy", "balanced_accuracy", "f1", "f2", "mcc", "cost")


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
    # This loads scikit-learn, which `check` would rather not wait for when the only parameter is ours.
    only_ours = all(k.endswith("var_smoothing") and v == SMOOTHING for k, v in model.params.items())
    if is_own or recipe.tune or not only_ours:
        check_params(recipe, len(dataset.classes), bool(model.trained_elsewhere))
    _check_threshold(recipe, dataset)
    return recipe


def threshold_metric(spec: Spec) -> str:
    """The ranking metric if a threshold can serve it, else the cost if costs are given, else F1."""
    ranking = spec.score.metrics[0]
    return ranking if ranking in _THRESHOLD_METRICS else "cost" if spec.score.costs else "f1"


def _param(key: str, value: Any, dataset: Dataset, is_own: bool) -> Any:
    if isinstance(value, str) and value.lower() == "none":  # TOML has no null
        return None
    if key.endswith("monotone_constraints") and isinstance(value, list):  # nor tuples, which XGBoost needs
        return tuple(value)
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
    if soft and (
        lacking := [part for part in parts if part in CATALOGUE and not CATALOGUE[part].probabilities]
    ):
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
    on_probability = (
        hasattr(build(recipe, True, {}), "predict_proba") if recipe.own else recipe.entries[0].probabilities
    )
    if on_probability and recipe.threshold != "tune" and not 0 <= recipe.threshold <= 1:
        raise FoldwiseError(f"threshold is a probability, from 0 to 1, not {recipe.threshold:g}.")
