"""Choose the splits that suit a table, where the spec leaves them open."""

from dataclasses import replace
from math import inf

import numpy as np

from foldwise.schemas.dataset import Choice, Dataset
from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.spec import Method, Spec, SplitSpec
from foldwise.tasks.fitting.splits import OWN_FOLD_COUNT, Layout, Splits, draw_splits

# Up to this many rows: folds, repeats, bootstrap rounds. A larger table has steadier scores and dearer fits.
# 3 folds × 2 trains on as many rows as 5 × 1, and tests better. A single pass finds too many false winners.
PLAN_BY_ROWS = [(10_000, 5, 5, 50), (50_000, 5, 2, 20), (100_000, 3, 2, 10), (inf, 3, 2, 0)]
TEST_SIZE = 0.25
MAX_LEAVE_ONE_OUT = 20_000
MAX_FITS = 1_000_000


def choose_splits(spec: Spec, dataset: Dataset) -> tuple[Splits, SplitSpec, list[Choice]]:
    """The splits, the `[split]` that draws them again, and what was inferred or overruled."""
    n, asked = len(dataset.y), spec.split
    units = np.arange(n) if dataset.groups is None else dataset.groups
    layout = Layout(units, dataset.y if dataset.classes else None, dataset.times)
    method, choices = _method(asked, dataset)
    folds, repeats, rounds = next(plan[1:] for plan in PLAN_BY_ROWS if n <= plan[0])
    why = dict.fromkeys(["split.folds", "split.repeats", "bootstrap.rounds"], f"the default for {n:,} rows")

    folds = asked.folds or (5 if method == "time" else folds)
    repeats = asked.repeats or (1 if method == "holdout" else repeats)
    rounds = rounds if spec.bootstrap.rounds is None else spec.bootstrap.rounds
    most, limit = _most_folds(layout, dataset)
    if method not in OWN_FOLD_COUNT and folds > most:
        folds, why["split.folds"] = most, limit
    if method == "five_by_two":
        folds, repeats, why["split.repeats"] = 2, 5, "5×2 has five repeats"
    one_group_a_fold = method in ("kfold", "stratified_kfold") and folds > units.max()
    if method == "loocv" or dataset.times is not None or one_group_a_fold:
        repeats, why["split.repeats"] = 1, "these splits have no randomness to repeat"
    if dataset.times is not None:
        rounds, why["bootstrap.rounds"] = 0, "the bootstrap would mix the past with the future"
    _check_size(method, int(units.max()) + 1, folds * repeats + rounds, repeats * n)

    test_size = asked.test_size or TEST_SIZE
    splits = draw_splits(
        layout, method, folds=folds, repeats=repeats, test_size=test_size, rounds=rounds, seed=spec.seed
    )
    if splits.design.folds == 0:
        raise FoldwiseError(f"{dataset.name}: there are too few rows, groups or dates to hold any out.")
    if splits.design.grouped and not dataset.spec.group:
        splits = replace(splits, design=splits.design.model_copy(update={"copies_only": True}))
    pinned = SplitSpec(
        method=method,
        folds=folds if method not in OWN_FOLD_COUNT else None,
        repeats=repeats,
        test_size=test_size if method == "holdout" else None,
    )
    if is_short := method == "time" and splits.design.folds < folds:
        why["split.folds"] = (
            f"at most: the rows of one moment stay together, which leaves {splits.design.folds}"
        )
    for key, value, given in [
        ("split.folds", pinned.folds, asked.folds),
        ("split.repeats", repeats, asked.repeats),
        ("split.test_size", pinned.test_size, asked.test_size),
        ("bootstrap.rounds", rounds, spec.bootstrap.rounds),
    ]:
        if value is None and given is not None:
            choices.append(Choice(key=key, value="unused", reason=f"{method} has no such setting"))
        elif value != given or (is_short and key == "split.folds"):
            choices.append(Choice(key=key, value=str(value), reason=why.get(key, "the default")))
    return splits, pinned, choices


def _method(asked: SplitSpec, dataset: Dataset) -> tuple[Method, list[Choice]]:
    in_time_order = dataset.times is not None
    if in_time_order and asked.method not in (None, "time", "holdout"):
        raise FoldwiseError(
            f'split.method is "{asked.method}", which would train on the future, but the rows are ordered by '
            f'"{dataset.spec.time}". Use "time" or "holdout", or set data.time = false.'
        )
    if asked.folds and asked.test_size and not asked.method:
        raise FoldwiseError(
            "split.folds is for cross-validation and split.test_size for a holdout. Set only one."
        )
    if asked.method == "time" and not in_time_order:
        raise FoldwiseError(
            'split.method is "time", so name the column that orders the rows in data.time. '
            "For shuffled splits, remove [split] and [bootstrap]."
        )
    if asked.method and (dataset.classes or asked.method != "stratified_kfold"):
        return asked.method, []
    method: Method
    if asked.test_size and not asked.method:
        method, reason = "holdout", "split.test_size is set"
    elif in_time_order:
        method, reason = "time", "train on the past, test on the future"
    elif dataset.classes and dataset.spec.group:
        method, reason = "stratified_kfold", "the groups of each class are dealt evenly to the folds"
    elif dataset.classes:
        method, reason = "stratified_kfold", "every fold keeps the class shares"
    else:
        method, reason = "kfold", "a numeric target has no classes to stratify"
    return method, [Choice(key="split.method", value=method, reason=reason)]


def _most_folds(layout: Layout, dataset: Dataset) -> tuple[int, str]:
    """How many folds the table can fill, and why no more."""
    noun = "rows" if dataset.groups is None else "groups"
    most = int(layout.units.max()) + 1
    limit = f"there are only {most} {noun}"
    if dataset.positive is not None:
        most, label = min((layout.units_of(i), label) for i, label in enumerate(dataset.classes))
        limit = f'class "{label}" is in only {most} of the {noun}'
    if most < 2:
        raise FoldwiseError(f"{dataset.name}: {limit}, and it takes one to train on and one to test on.")
    return most, limit


def _check_size(method: Method, units: int, splits: int, predictions: int) -> None:
    if method == "loocv" and units > MAX_LEAVE_ONE_OUT:
        raise FoldwiseError(
            f"Leave-one-out would fit each model {units:,} times, and the limit is {MAX_LEAVE_ONE_OUT:,}. Use folds."
        )
    if splits > MAX_FITS or predictions > 200_000_000:
        raise FoldwiseError("The plan is past the limits on size. Lower split.repeats or bootstrap.rounds.")
