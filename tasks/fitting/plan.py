"""Settle everything that the spec leaves open, and refuse what cannot work, before any fit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import prod

import polars as pl
import psutil

from foldwise.schemas.dataset import Choice, Dataset
from foldwise.schemas.errors import FoldwiseError, WrongTask, suggest
from foldwise.schemas.levels import most_levels
from foldwise.schemas.spec import BootstrapSpec, Gate, Spec
from foldwise.tasks.fitting.defaults import choose_models
from foldwise.tasks.fitting.inner import INNER_FOLDS
from foldwise.tasks.fitting.mixed import without_foreign_metrics, without_models, without_thresholds
from foldwise.tasks.fitting.prefixes import by_prefix
from foldwise.tasks.fitting.recipe import Recipe
from foldwise.tasks.fitting.resampling import MAX_FITS, choose_splits
from foldwise.tasks.fitting.roster import make_recipe
from foldwise.tasks.fitting.splits import Splits
from foldwise.tasks.stats.designs import check_margin, check_test
from foldwise.tasks.stats.metrics import METRICS, Metric, metrics_for
from foldwise.tasks.stats.samples import target_of


@dataclass(frozen=True, eq=False)
class Plan:
    spec: Spec  # resolved
    given: Spec
    splits: Splits
    recipes: dict[str, Recipe]
    too_slow: dict[str, str]  # models that will not be started, and why
    choices: list[Choice]
    warnings: list[str]  # about gates that are probably not what was meant
    fits: int  # those of inner searches included


def make_plan(spec: Spec, dataset: Dataset, estimators: Mapping[str, object]) -> Plan:
    given = spec
    splits, split_spec, choices = choose_splits(spec, dataset)
    design = splits.design
    if spec.is_table_of_a_batch:
        for without in (without_foreign_metrics, without_thresholds):
            spec, unsuited = without(spec, dataset)
            choices += unsuited
    metrics = _metrics(spec, dataset, design.method == "loocv")
    if not spec.score.metrics:
        choices.append(Choice(key="score.metrics", value=metrics[0], reason="the default to rank by"))
    models, model_choices = choose_models(spec.models, dataset)
    choices += model_choices
    spec = spec.model_copy(
        update={
            "data": dataset.spec,
            "split": split_spec,
            "bootstrap": BootstrapSpec(rounds=design.rounds),
            "score": spec.score.model_copy(update={"metrics": metrics}),
            "models": models,
        }
    )
    recipes = dict(_recipes(spec, dataset, estimators))
    if spec.is_table_of_a_batch:
        spec, unsuited = without_models(spec, [name for name in models if name not in recipes], dataset)
        choices += unsuited
    choices += [
        Choice(
            key=f"models.{name}.threshold",
            value=f"tuned for {aim}",
            reason="it follows from score.metrics and any score.costs",
        )
        for name, recipe in recipes.items()
        if (aim := recipe.threshold_for)
    ]
    _check_references(spec, dataset)
    check_test(spec.compare.test, design, metrics[0])
    check_margin(spec.compare, metrics[0])
    too_slow = _too_slow(spec, recipes, len(dataset.y))
    per_model = design.splits + design.rounds + bool(design.rounds)
    fits = per_model * sum(fits_per_split(recipe) for name, recipe in recipes.items() if name not in too_slow)
    _check_size(dataset, fits)
    return Plan(
        spec, given, splits, recipes, too_slow, [*dataset.choices, *choices], list(_gate_warnings(spec)), fits
    )


def _recipes(spec: Spec, dataset: Dataset, estimators: Mapping[str, object]) -> Iterator[tuple[str, Recipe]]:
    for name in spec.models:
        try:
            yield name, make_recipe(name, spec, dataset, estimators)
        except WrongTask:
            if not spec.is_table_of_a_batch:
                raise


def _check_metric(key: str, name: str, spec: Spec, dataset: Dataset) -> None:
    valid = metrics_for(target_of(dataset, spec))
    if name == "cost" and dataset.positive is not None and not spec.score.costs:
        raise FoldwiseError(
            f'{key}: "cost" needs score.costs = {{ false_positive = 1, false_negative = 5 }} or such.'
        )
    if name in METRICS and name not in valid:
        raise FoldwiseError(
            f'{key}: "{name}" does not suit the target "{dataset.spec.target}". {suggest("", valid)}'
        )
    if name not in valid:
        raise FoldwiseError(f'{key}: there is no metric "{name}". {suggest(name, valid)}')


def _metrics(spec: Spec, dataset: Dataset, leave_one_out: bool) -> list[str]:
    """The ranking metric, the others asked for, and those that are always shown."""
    for name in spec.score.metrics:
        _check_metric("score.metrics", name, spec, dataset)
    if spec.score.costs and dataset.positive is None:
        raise FoldwiseError("score.costs needs a target with two classes.")
    if not dataset.classes:
        return list(dict.fromkeys([*spec.score.metrics, "rmse", "mae", "r2"]))
    asked = spec.score.metrics or ["balanced_accuracy" if leave_one_out else "roc_auc"]
    return list(
        dict.fromkeys([*asked, *["cost"] * bool(spec.score.costs), "accuracy", "precision", "recall", "f1"])
    )


def _check_references(spec: Spec, dataset: Dataset) -> None:
    named = [
        ("compare.reference", spec.compare.reference, "compare={}"),
        *(("gates.model", gate.model, "gates=[]") for gate in spec.gates),
    ]
    for key, name, without in named:
        if name is not None and name not in spec.models:
            raise FoldwiseError(
                f'{key} is "{name}", which is not among the models. {suggest(name, spec.models)} '
                f"To run without it, add --set '{without}'."
            )
    for gate in spec.gates:
        if gate.metric:
            _check_metric("gates.metric", gate.metric, spec, dataset)
        # It may be meant for the ranking metric of a task that the data no longer has.
        elif doubt := _wrong_way(gate, METRICS[spec.score.metrics[0]]):
            raise FoldwiseError(f"{doubt} If not, name the gate's metric.")
        if gate.unbeaten and gate.metric not in (None, spec.score.metrics[0]):
            raise FoldwiseError(
                f'gates: unbeaten is judged on the ranking metric, "{spec.score.metrics[0]}". '
                f'For {gate.model}, give it a gate of its own without metric = "{gate.metric}".'
            )


def _wrong_way(gate: Gate, metric: Metric) -> str | None:
    usual, odd = ("at_least", "at_most") if metric.higher_is_better else ("at_most", "at_least")
    if getattr(gate, odd) is None or getattr(gate, usual) is not None:
        return None
    return (
        f"The gate on {gate.model}'s {metric.label} has {odd}, but {'higher' if metric.higher_is_better else 'lower'} "
        f"is better, so a worse model passes. Did you mean {usual}?"
    )


def _gate_warnings(spec: Spec) -> Iterator[str]:
    for gate in spec.gates:
        metric = METRICS[gate.metric or spec.score.metrics[0]]
        (low, high), whose = metric.bounds, f"The gate on {gate.model}'s {metric.label}"
        if any(bound is not None and not low <= bound <= high for bound in (gate.at_least, gate.at_most)):
            yield f"{whose} has a bound outside the metric's range, which is {low:g} to {high:g}."
        if doubt := _wrong_way(gate, metric):
            yield doubt
        if gate.max_drop is not None and gate.max_drop >= high - low:
            yield f"{whose} has a max_drop that no score can exceed: the metric runs from {low:g} to {high:g}."


def _too_slow(spec: Spec, recipes: dict[str, Recipe], rows: int) -> dict[str, str]:
    return {
        name: f"not started: above {entry.max_rows:,} rows it would run for hours. To try it, give it a timeout."
        for name, recipe in recipes.items()
        for entry in recipe.entries
        if entry.max_rows and rows > entry.max_rows and not spec.models[name].timeout
    }


def fits_per_split(recipe: Recipe) -> int:
    candidates = prod(len(values) for key, values in recipe.tune.items() if not by_prefix(recipe, key))
    return 1 + recipe.searches * INNER_FOLDS * candidates


def _check_size(dataset: Dataset, fits: int) -> None:
    if fits > MAX_FITS:
        raise FoldwiseError(
            f"The plan needs {fits:,} fits, and the limit is {MAX_FITS:,}. Use fewer repeats, rounds or candidates."
        )
    width = sum(
        min(c.n_unique(), most_levels(len(c))) if c.dtype == pl.String else 1 for c in dataset.features
    )
    needed, memory = 2 * 8 * width * len(dataset.y), psutil.virtual_memory().total
    if needed > memory:
        raise FoldwiseError(
            f"{dataset.name}: one fit on {len(dataset.y):,} rows × {width:,} encoded columns needs about "
            f"{needed / 1e9:.0f} GB, and this machine has {memory / 1e9:.0f} GB. Sample the rows, or ignore columns."
        )
