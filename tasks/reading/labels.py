"""The target: its task, its classes and the positive one. Also labels that are probably misspelt."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl

from foldwise.schemas.arrays import Array
from foldwise.schemas.data_spec import DataSpec, Task
from foldwise.schemas.errors import FoldwiseError, first_few, suggest
from foldwise.tasks.reading.markers import markers_in
from foldwise.tasks.reading.notes import Notes, quoted
from foldwise.tasks.reading.table import Column, loosely
from foldwise.tasks.stats.words import plural

FEW_VALUES = 10
MAX_CLASSES = 100
TINY_CLASS = 5
_NO_AND_YES = [("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t")]


@dataclass(frozen=True, eq=False)
class Target:
    y: Array
    classes: tuple[str, ...] = ()
    positive: int | None = None


def alike_labels(column: Column, spec: DataSpec) -> list[str]:
    """The first labels that differ only by case, spaces or a closing period and that the spec leaves open."""
    spellings = defaultdict(list)
    for label in column.present.unique().sort():
        spellings[loosely(label).rstrip(".")].append(label)
    settled = spec.merge.get(column.name, {}).keys()
    return next((same for same in spellings.values() if len(same) > 1 and not settled & set(same)), [])


def check_labels(target: Column, markers_elsewhere: set[str], spec: DataSpec) -> None:
    """Refuse a target whose classes are in doubt."""
    if target.values.dtype != pl.String or target.distinct > MAX_CLASSES:
        return
    if alike := alike_labels(target, spec):
        raise FoldwiseError(
            f'the target "{target.name}" has the labels {quoted(alike)}, which may be one class. Under '
            f'[data.merge], write "{target.name}" = {{ "{alike[1]}" = "{alike[0]}" }} to merge them, '
            "or map a label to itself to keep them apart."
        )
    labels = target.present.unique()
    for marker in markers_in(labels) if spec.missing is None else ():
        others = tuple(sorted(label.lower() for label in labels if label != marker))
        if marker.lower() != "none" and (marker in markers_elsewhere or others in _NO_AND_YES):
            raise FoldwiseError(
                f'"{marker}" in the target "{target.name}" may be a class or a missing value. '
                f'Set data.missing = ["{marker}"] to leave those rows out, or to [] to keep the class.'
            )


def read_target(column: Column, spec: DataSpec, notes: Notes) -> Target:
    if column.kind == "date" or column.values.dtype.is_nested():
        raise FoldwiseError(
            f'the target "{column.name}" must hold labels or numbers. Choose another data.target.'
        )
    if column.distinct < 2:
        raise FoldwiseError(
            f'the target "{column.name}" has the same value in every row, so there is nothing to predict.'
        )
    if (spec.task or _infer_task(column, notes)) == "classification":
        return _read_classes(column, spec, notes)
    if column.kind != "numeric":
        raise FoldwiseError(
            f'data.task is "regression", but the target "{column.name}" does not hold numbers.'
        )
    if spec.positive is not None:
        raise FoldwiseError(
            f'data.positive is set, but "{column.name}" is a regression target. '
            'Remove it, or set data.task = "classification".'
        )
    return Target(column.values.to_numpy().astype(np.float64))


def _infer_task(column: Column, notes: Notes) -> Task:
    task: Task = "classification"
    few = column.values.dtype == pl.Int64 and column.distinct <= min(FEW_VALUES, len(column.values) / 2)
    if column.kind != "numeric" or column.declared:
        reason = "the target holds labels"
    elif few or column.distinct == 2:
        reason = (
            f'the target has only {column.distinct} values; set data.task = "regression" if they are amounts'
        )
    else:
        task, reason = "regression", f"the target holds {column.distinct:,} different numbers"
        if column.values.dtype == pl.Int64 and column.distinct <= MAX_CLASSES:
            reason += '; set data.task = "classification" if they are labels'
    notes.choose("task", task, reason)
    return task


def _read_classes(column: Column, spec: DataSpec, notes: Notes) -> Target:
    if column.distinct > MAX_CLASSES:
        raise FoldwiseError(
            f'the target "{column.name}" has {column.distinct:,} classes, and the limit is {MAX_CLASSES}. '
            'Merge classes under data.merge or, for amounts, set data.task = "regression".'
        )
    classes = tuple(column.values.unique().sort().cast(pl.String))
    y = column.values.cast(pl.String).cast(pl.Enum(classes)).to_physical().to_numpy().astype(np.int64)
    counts = np.bincount(y)
    if counts.max() < 2 or (len(classes) == 2 and counts.min() < 2):
        raise FoldwiseError(
            f'class "{classes[counts.argmin()]}" of the target "{column.name}" has only one row, which '
            "cannot be both learned from and tested. Add rows of that class."
        )
    for label, count in zip(classes, counts, strict=True):
        if count < TINY_CLASS:
            message = f'Class "{label}" has only {plural(count)}, so its scores are unreliable.'
            notes.find("tiny_class", column.name, message)
    if len(classes) > 2:
        if spec.positive is not None:
            held = first_few([f'"{classes[at]}" ({plural(counts[at])})' for at in np.argsort(-counts)], 8)
            raise FoldwiseError(
                f'data.positive needs two classes, but "{column.name}" has {held}. List a stray label under '
                "data.missing, merge labels under data.merge or, to keep them all, remove data.positive."
            )
        return Target(y, classes)
    if spec.positive is not None:
        positive = _find_label(spec.positive, classes, column.name)
        notes.pinned["positive"] = classes[positive]
        return Target(y, classes, positive)
    lowered = [label.lower() for label in classes]
    if tuple(sorted(lowered)) in _NO_AND_YES:
        positive, reason = lowered.index(max(lowered)), "it is the label that means yes"
    elif counts[0] == counts[1]:
        positive, reason = 1, "the classes are equally common, and it sorts last"
    else:
        positive, reason = int(counts.argmin()), "it is the rarer class"
    notes.choose("positive", classes[positive], reason)
    return Target(y, classes, positive)


def _find_label(given: str | bool | int | float, classes: tuple[str, ...], name: str) -> int:
    """`true`, `1` and `1.0` in a spec name the labels that the table spells in its own way."""
    text = str(given)
    for spelling in (text, text.removesuffix(".0"), text.lower() if classes == ("false", "true") else text):
        if spelling in classes:
            return classes.index(spelling)
    raise FoldwiseError(
        f'data.positive is "{text}", but column "{name}" holds {quoted(classes)}. {suggest(text, classes)}'
    )
