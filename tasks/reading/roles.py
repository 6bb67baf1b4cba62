"""Which columns are features, which one is the group or the time, and why the others are left out."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from foldwise.schemas.data_spec import DataSpec
from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.levels import MANY_LEVELS, kept_levels
from foldwise.tasks.reading.copies import first_of_each
from foldwise.tasks.reading.groups import as_groups, as_ids, find_group, suggest_group
from foldwise.tasks.reading.identifiers import Identifier, identify, named_like_id
from foldwise.tasks.reading.labels import Target, alike_labels
from foldwise.tasks.reading.markers import markers_in
from foldwise.tasks.reading.moments import moments_of
from foldwise.tasks.reading.notes import Notes, quoted
from foldwise.tasks.reading.series import find_time
from foldwise.tasks.reading.table import Column
from foldwise.tasks.stats.words import plural

# With more repeats or fewer distinct rows, the table is more likely coarse, or an experiment with replicates.
MOST_LOADS, FEWEST_RECORDS = 5, 100
_FEATURE = ("feature", None)  # the role, and the reason, of a column that has no other


@dataclass(frozen=True, eq=False)
class Roles:
    features: list[Column]
    group: Column | None
    time: Column | None
    summary: list[dict[str, Any]]  # the rows of the `columns` frame


def assign_roles(
    columns: dict[str, Column], target: Target, spec: DataSpec, has_own_order: bool, notes: Notes
) -> Roles:
    roles: dict[str, tuple[str, str | None]] = dict.fromkeys(
        spec.ignore, ("ignored", "listed under data.ignore")
    )
    roles[spec.target] = ("target", None)
    identifiers = _identifiers(columns, has_own_order)
    ids: list[str] = []
    for name, column in columns.items():
        if name in roles or name in (spec.group, spec.time):
            continue
        if not column.values.count():
            roles[name] = ("ignored", "has no values")
            notes.find("empty_column", name, f'Column "{name}" has no values, so it is not a feature.')
        elif column.values.dtype.is_nested():
            roles[name] = ("ignored", "holds lists or objects")
            notes.find(
                "nested_column", name, f'Column "{name}" holds lists or objects, so it is not a feature.'
            )
        elif name not in spec.keep + spec.categorical and name in identifiers:
            ids.append(name)

    free = [column for name, column in columns.items() if name not in roles]
    # An id or a date that is no feature still says which rows belong together.
    ignored = [columns[name] for name in spec.ignore if name not in (spec.group, spec.time)]
    ignored_ids = [column.name for column in ignored if column.name in identifiers]
    free += [column for column in ignored if column.values.count() and not column.values.dtype.is_nested()]
    group, time = _group_and_time(
        columns, free, ids + ignored_ids, identifiers, target, spec, has_own_order, notes
    )
    if group:
        roles[group.name] = ("group", "rows that share a value stay on one side of every split")
    if time:
        order = "models train on the past and are tested on the future"
        roles[time.name] = (
            ("feature", f"it is also the time: {order}") if time.name in spec.keep else ("time", order)
        )
    if left_out := [name for name in ids if name not in roles]:
        for name in left_out:
            roles[name] = ("ignored", identifiers[name].reason)
            message = (
                f'Column "{name}" {identifiers[name].reason}, so it is no feature unless data.keep lists it.'
            )
            notes.find(identifiers[name].code, name, message)
        reasons = "; ".join(f'"{name}" {identifiers[name].reason}' for name in left_out[:8])
        notes.choose("ignore", spec.ignore + left_out, reasons)

    features = [column for name, column in columns.items() if roles.get(name, _FEATURE)[0] == "feature"]
    if all(_is_constant(column) for column in features):
        why = "".join(f' "{name}" {reason}.' for name, (_, reason) in list(roles.items())[:8] if name in ids)
        advice = " List a column under data.keep to use it anyway." if why else ""
        raise FoldwiseError(f"no column that varies is left as a feature.{why}{advice}")
    for column in features:
        _report_oddities(column, spec, notes)
    return Roles(
        features,
        group,
        time,
        [_describe(column, roles, column.name in identifiers) for column in columns.values()],
    )


def _identifiers(columns: dict[str, Column], has_own_order: bool) -> dict[str, Identifier]:
    """An export that was loaded twice repeats its ids too, so a row's exact copies are set aside."""
    rows = first_of_each(column for column in columns.values() if not column.values.dtype.is_nested())
    count = len(next(iter(columns.values())).values)
    few_copies = max(count / MOST_LOADS, FEWEST_RECORDS) <= len(rows) < count
    found = {}
    for name, column in columns.items():
        identifier = identify(column, has_own_order)
        if few_copies and not identifier:
            identifier = identify(replace(column, values=column.values.gather(rows)), has_own_order)
        if identifier:
            found[name] = identifier
    return found


def _group_and_time(
    columns: dict[str, Column],
    free: list[Column],
    ids: list[str],
    identifiers: dict[str, Identifier],
    target: Target,
    spec: DataSpec,
    has_own_order: bool,
    notes: Notes,
) -> tuple[Column | None, Column | None]:
    group, time = (columns[name] if name else None for name in (spec.group, spec.time))
    group = group and as_groups(group, spec)
    if group and (group.values.dtype.is_nested() or group.distinct < 2):
        raise FoldwiseError(
            f'data.group needs at least two groups, but "{group.name}" does not hold two labels.'
        )
    if time and (
        time.kind == "categorical"
        or not time.distinct
        or moments_of(time, columns.values(), has_own_order).followed.max() < 1
    ):
        raise FoldwiseError(
            f'data.time needs at least two dates or numbers, but "{time.name}" does not hold them. '
            "Name a column that orders the rows by itself."
        )
    if spec.time is None:
        time = find_time(free, columns.values(), target, spec, has_own_order, notes)
        if time:
            notes.choose("time", time.name, "the target is autocorrelated along it")
        elif not notes.has("possible_time_series"):
            notes.found_none("time", "no date column makes the rows a time series")
    if time and time.problem:
        raise FoldwiseError(time.problem)
    if time and (gaps := time.values.null_count()):
        raise FoldwiseError(
            f'the rows are to be split by "{time.name}", which is missing in {plural(gaps)}. '
            "Fill or remove those rows, or set data.time = false for shuffled splits."
        )
    if spec.group is None:
        reason = "the rows are split by time" if time else "no id repeats in small groups"
        if not time:
            group = _infer_group(columns, free, ids, identifiers, spec, notes)
        if group:
            notes.choose("group", group.name, "it is an id that repeats")
        elif not notes.has("possible_group"):
            notes.found_none("group", reason)
    return group, time


def _infer_group(
    columns: dict[str, Column],
    free: list[Column],
    ids: list[str],
    identifiers: dict[str, Identifier],
    spec: DataSpec,
    notes: Notes,
) -> Column | None:
    """Only one of the `ids`, which are no features, can become the group. Any other id that repeats is named."""
    is_id = {name for name, identifier in identifiers.items() if identifier.code == "id_column"}
    group = find_group([as_ids(columns[name], spec) for name in ids if name in is_id], notes)
    for column in free:
        looks_like_id = column.name not in ids and (column.name in is_id or named_like_id(column.name))
        if looks_like_id and 5 <= (spelled := as_ids(column, spec)).distinct < len(spelled.present):
            suggest_group(column, notes)
    return group and as_groups(columns[group.name], spec)


def _is_constant(column: Column) -> bool:
    return column.distinct == 1 and not column.values.null_count()


def _report_oddities(column: Column, spec: DataSpec, notes: Notes) -> None:
    name = column.name
    if _is_constant(column):
        notes.find("constant_column", name, f'Column "{name}" never varies, so no model can learn from it.')
    if column.values.dtype != pl.String:
        return
    has = f'Column "{name}" has {column.distinct:,} levels'
    kept, merged = _kept_and_merged(column) if column.distinct > MANY_LEVELS else (0, 0.0)
    if merged >= 0.01:
        message = (
            f"{has}. Catalogue models keep at most the {kept} commonest and merge the rest, which hold "
            f"{merged:.0%} of its filled cells. To use them all, encode it in a pipeline of your own."
        )
        notes.find("merged_levels", name, message)
    elif column.distinct > MANY_LEVELS:
        notes.find("many_levels", name, f"{has}, and catalogue models give {kept} of them a column each.")
    elif alike := alike_labels(column, spec):
        message = (
            f'Column "{name}" has the levels {quoted(alike)}, which stay apart unless data.merge joins them.'
        )
        notes.find("similar_levels", name, message)
    if spec.missing is None and (markers := markers_in(column.present)):
        message = f'In column "{name}", {quoted(markers)} counts as a category, unless data.missing lists it.'
        notes.find("marker_kept", name, message)


def _kept_and_merged(column: Column) -> tuple[int, float]:
    """How many levels get a column of their own, and the share of the filled cells that the others hold."""
    counts = column.present.unique_counts().to_numpy()
    kept = kept_levels(counts, len(column.values))
    return int(kept.sum()), float(counts[~kept].sum() / counts.sum())


def _describe(column: Column, roles: dict[str, tuple[str, str | None]], is_id: bool) -> dict[str, Any]:
    role, reason = roles.get(column.name, _FEATURE)
    is_text = column.values.dtype.is_nested() or (
        column.values.dtype == pl.String and role != "target" and not column.declared and is_id
    )
    return {
        "column": column.name,
        "role": role,
        "kind": "text" if is_text else column.kind,
        "missing": column.values.null_count(),
        "distinct": column.distinct,
        "reason": reason,
    }
