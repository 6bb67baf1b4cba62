"""From a `[data]` table to a Dataset: read, type, check, give each column its role, and stop leaks."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from foldwise.schemas.arrays import Ints
from foldwise.schemas.data_spec import DataSpec
from foldwise.schemas.dataset import Dataset
from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.frames import Columns, Findings, build
from foldwise.tasks.reading.checks import failed_checks, failed_own_schema
from foldwise.tasks.reading.copies import report_copies, whole_copies
from foldwise.tasks.reading.groups import tie_rows
from foldwise.tasks.reading.kinds import type_columns
from foldwise.tasks.reading.labels import Target, check_labels, read_target
from foldwise.tasks.reading.leaks import stop_leaks
from foldwise.tasks.reading.notes import Notes
from foldwise.tasks.reading.roles import assign_roles
from foldwise.tasks.reading.series import order_rows
from foldwise.tasks.reading.sources import read_source
from foldwise.tasks.reading.table import Column, Table, as_frame, real_name, where
from foldwise.tasks.stats.words import plural

MOST_PROBLEMS_SHOWN = 30


def load_dataset(spec: DataSpec, *, name: str, folder: Path, table: object | None = None) -> Dataset:
    """Read `table`, a Polars or pandas frame, or else the spec's file or query."""
    try:
        return _load(spec, name, folder, table)
    except FoldwiseError as error:
        source = Path(spec.path).name if spec.path and table is None else name
        error.args = (f"{source}: {error}",)
        raise


def _load(spec: DataSpec, name: str, folder: Path, frame: object | None) -> Dataset:
    if spec.group and spec.time:
        raise FoldwiseError(
            "data.group and data.time are both set, but a split can follow only one. Choose one."
        )
    notes = Notes()
    table = read_source(spec, frame, notes)
    if not len(table.places):
        raise FoldwiseError("there are no rows.")
    spec = _with_real_names(spec, table.columns)
    columns = type_columns(table, spec, notes)
    _validate(columns, table, spec, folder)
    rows = _rows_with_target(columns[spec.target], notes)
    if len(rows) < len(table.places):
        columns = {key: replace(column, values=column.values.gather(rows)) for key, column in columns.items()}
    labels = columns[spec.target]
    target = read_target(labels, spec, notes)
    has_own_order = frame is not None or spec.query is None
    roles = assign_roles(columns, target, spec, has_own_order, notes)
    groups = times = None
    if roles.time:
        times = order_rows(roles.time, columns.values(), has_own_order, notes)
        if spec.copies is not False:
            consequence = "They share their time, so they leak nothing, but each one counts in the scores."
            record = {column.name: column for column in (*roles.features, roles.time, labels)}
            report_copies(whole_copies(record.values()), "are copies of another row", consequence, notes)
    else:
        groups = tie_rows(columns.values(), roles.features, labels, roles.group, spec.copies, notes)
    stop_leaks(roles.features, labels, target, groups, times, spec.keep, notes)
    return Dataset(
        name=name,
        spec=spec.model_copy(update=notes.pinned),
        features=as_frame({column.name: column.values for column in roles.features}),
        target=labels.values.alias(spec.target),
        y=target.y,
        classes=target.classes,
        positive=target.positive,
        rows=rows,
        groups=groups,
        times=times,
        columns=build(Columns, roles.summary, dataset=name),
        findings=build(Findings, notes.findings, dataset=name),
        choices=tuple(notes.choices.values()),
        digest=_digest(roles.features, target, groups, times),
    )


def _with_real_names(spec: DataSpec, names: Collection[str]) -> DataSpec:
    """The spec with each column spelled as the table spells it, and in one role only."""
    update: dict[str, Any] = {}
    for key in ("target", "group", "time"):
        if key == "target" or getattr(spec, key):
            update[key] = real_name(getattr(spec, key), names, key)
    for key in ("ignore", "keep", "categorical"):
        update[key] = [real_name(given, names, key) for given in getattr(spec, key)]
    for key in ("checks", "merge"):
        update[key] = {real_name(given, names, key): value for given, value in getattr(spec, key).items()}
    spec = spec.model_copy(update=update)
    if both := set(spec.ignore) & set(spec.keep):
        raise FoldwiseError(f'"{min(both)}" is under both data.ignore and data.keep. Choose one.')
    if spec.group in spec.keep:
        raise FoldwiseError(
            f'"{spec.group}" is data.group, so no model is tested on a value of it that it has seen. '
            "Take it out of data.keep."
        )
    for key, taken in (("ignore", spec.ignore), ("group", [spec.group]), ("time", [spec.time])):
        if spec.target in taken:
            raise FoldwiseError(f'"{spec.target}" is the target, so data.{key} cannot name it too.')
    return spec


def _validate(columns: dict[str, Column], table: Table, spec: DataSpec, folder: Path) -> None:
    unused = set(spec.ignore) - {spec.group, spec.time}
    problems = [column.problem for name, column in columns.items() if column.problem and name not in unused]
    problems += failed_checks(columns, spec.checks, table)
    if spec.own_schema:
        problems += failed_own_schema(columns, spec.own_schema, folder, table)
    if len(problems) == 1:
        raise FoldwiseError(problems[0])
    if problems:
        lines = "".join(f"\n- {problem}" for problem in problems[:MOST_PROBLEMS_SHOWN])
        more = "\n- ..." if len(problems) > MOST_PROBLEMS_SHOWN else ""
        raise FoldwiseError(f"the table has {len(problems)} problems.{lines}{more}")
    check_labels(columns[spec.target], {marker for c in columns.values() for marker in c.markers}, spec)


def _rows_with_target(target: Column, notes: Notes) -> Ints:
    if not target.values.count():
        raise FoldwiseError(f'the target "{target.name}" has no values. Choose another data.target.')
    if gaps := target.values.null_count():
        message = f'The target "{target.name}" is missing in {plural(gaps)}, which every score leaves out.'
        notes.find("missing_target", target.name, message)
    return where(target.values.is_not_null())


def _digest(features: list[Column], target: Target, groups: Ints | None, times: Ints | None) -> str:
    """Made from the values themselves, because Polars' own hashes change between its versions."""
    digest = hashlib.sha256(
        json.dumps([len(target.y), target.classes, groups is None, times is None]).encode()
    )
    for array in (target.y, groups, times):
        digest.update(b"" if array is None else (array + 0).tobytes())
    for column in sorted(features, key=lambda column: column.name):
        digest.update(json.dumps([column.name, str(column.values.dtype)]).encode())
        if column.values.null_count():
            digest.update(np.packbits(column.values.is_null().to_numpy()).tobytes())
        if column.values.dtype == pl.String:
            digest.update(column.present.str.len_bytes().to_numpy().tobytes())
            digest.update(column.present.str.join("").item().encode())
        else:
            digest.update((column.present.to_physical().to_numpy() + 0).tobytes())  # -0.0 + 0 is 0.0
    return digest.hexdigest()
