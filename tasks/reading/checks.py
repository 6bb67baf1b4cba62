"""`[data.checks]` as a Pandera schema, and the user's own schema. Each returns all of its failures."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandera.polars as pa
import polars as pl
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaErrors

from foldwise.schemas.data_spec import Check
from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.user_code import load_object
from foldwise.tasks.reading.dates import read_dates
from foldwise.tasks.reading.notes import quoted
from foldwise.tasks.reading.table import Column, Table, as_frame


class _Rule(NamedTuple):
    demand: str  # continues 'column "x" must ...'
    values: pl.Series  # the column, in the form that the check needs
    check: pa.Check


def _in_full() -> AbstractContextManager[None]:
    """Whatever Pandera's environment variables say, which may be set for another pipeline."""
    return config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA)


def failed_checks(columns: dict[str, Column], checks: dict[str, Check], table: Table) -> list[str]:
    rules = [
        (columns[name], rule)
        for name, check in checks.items()
        for rule in _rules(columns[name], check, table)
    ]
    if not rules:
        return []
    schema = pa.DataFrameSchema(
        {str(at): pa.Column(checks=rule.check, nullable=True) for at, (_, rule) in enumerate(rules)}
    )
    try:
        with _in_full():
            schema.validate(as_frame({str(at): rule.values for at, (_, rule) in enumerate(rules)}), lazy=True)
    except SchemaErrors as errors:
        failed = {int(str(at)): cases for (at,), cases in errors.failure_cases.group_by("column")}
        return [
            f'column "{column.name}" must {rule.demand}, but fails in '
            f"{table.examples(column.values, np.sort(failed[at]['index'].to_numpy()))}."
            for at, (column, rule) in enumerate(rules)
            if at in failed
        ]
    return []


def _rules(column: Column, check: Check, table: Table) -> Iterator[_Rule]:
    values, holds = column.values, pa.Check.equal_to(True)
    if values.dtype.is_nested():
        raise FoldwiseError(f'column "{column.name}" holds lists or objects, so data.checks cannot test it.')
    text, absent = values.cast(pl.String), values.is_null()
    numbers = values if column.kind == "numeric" else text.cast(pl.Float64, strict=False)
    if check.type == "date" and column.kind != "date":
        day, month, year = (reading.is_not_null() for reading in read_dates(text).values())
        yield _Rule("hold dates", absent | day | month | year, holds)
    if check.type == "integer":
        yield _Rule("hold whole numbers", absent | (numbers % 1 == 0).fill_null(False), holds)
    elif check.type == "number" or check.min is not None or check.max is not None:
        yield _Rule("hold numbers", absent | numbers.is_not_null(), holds)
    if check.min is not None:
        yield _Rule(f"be at least {check.min:.15g}", numbers, pa.Check.greater_than_or_equal_to(check.min))
    if check.max is not None:
        yield _Rule(f"be at most {check.max:.15g}", numbers, pa.Check.less_than_or_equal_to(check.max))
    if check.allowed is not None:
        labels = [str(label).lower() if isinstance(label, bool) else str(label) for label in check.allowed]
        is_allowed = text.is_in(labels)
        if column.kind == "numeric":
            amounts = pl.Series(labels, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
            is_allowed = numbers.cast(pl.Float64).is_in(amounts.to_list())
        if (written := table.columns[column.name]).dtype == pl.String:  # "36 months" has become 36
            is_allowed |= written.is_in(labels)
        yield _Rule(f"hold only {quoted(labels) or 'missing values'}", is_allowed, holds)
    if check.unique:
        yield _Rule("never repeat a value", absent | values.is_first_distinct(), holds)
    if check.max_missing is not None:
        few_enough = values.null_count() / len(values) <= check.max_missing
        yield _Rule(
            f"be missing in at most {check.max_missing * 100:g}% of the rows", ~absent | few_enough, holds
        )


def failed_own_schema(columns: dict[str, Column], reference: str, folder: Path, table: Table) -> list[str]:
    """Validate every row and column, as typed by us. What the schema coerces or filters is not kept."""
    schema: Any = load_object(reference, folder)
    schema = schema.to_schema() if hasattr(schema, "to_schema") else schema
    if not (hasattr(schema, "validate") and hasattr(schema, "columns")):
        raise FoldwiseError(
            f'data.schema is "{reference}", which is no Pandera DataFrameSchema or DataFrameModel.'
        )
    typed = {name: column.values for name, column in columns.items()}
    for name, wanted in schema.columns.items():
        # A file does not say whether 12 is an integer or a float.
        if name in typed and typed[name].dtype == pl.Int64 and "float" in str(wanted.dtype).lower():
            typed[name] = typed[name].cast(pl.Float64)
    frame: Any = as_frame(typed)
    if not isinstance(schema, pa.DataFrameSchema):
        import pandas as pd

        frame = pd.DataFrame({name: values.to_numpy() for name, values in typed.items()})
    try:
        with _in_full():
            schema.validate(frame, lazy=True)
    except SchemaErrors as errors:
        return list(_summarise(errors.failure_cases, typed, reference, table))
    except Exception as error:  # the user's own code
        raise FoldwiseError(f'data.schema "{reference}" raised {type(error).__name__}: {error}') from error
    return []


def _summarise(cases: Any, typed: dict[str, pl.Series], reference: str, table: Table) -> Iterator[str]:
    failures: dict[tuple[str, str], list[tuple[Any, Any]]] = {}
    for name, check, row, case in zip(
        *(cases[key] for key in ("column", "check", "index", "failure_case")), strict=True
    ):
        failures.setdefault((name, check), []).append((row, case))
    for (name, check), found in failures.items():
        subject = f'column "{name}"' if name in typed else "the table"
        rows = np.unique([int(row) for row, _ in found if isinstance(row, int | float) and row >= 0])
        detail = (
            f" in {table.examples(typed[name], rows)}" if name in typed and len(rows) else f": {found[0][1]}"
        )
        yield f"{subject} fails {check} of {reference}{detail}."
