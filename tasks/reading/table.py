"""A table as its source gave it, and a column once its meaning is known.

Polars reads a name such as `*` or `^a.*$` as a pattern, so every Series in this package is nameless and
its name is kept beside it.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from foldwise.schemas.arrays import Ints
from foldwise.schemas.errors import FoldwiseError, suggest
from foldwise.tasks.reading.notes import Notes
from foldwise.tasks.stats.words import plural

MAX_COLUMNS = 20_000

Kind = Literal["numeric", "categorical", "date", "text"]


@dataclass(frozen=True, eq=False)
class Table:
    columns: dict[str, pl.Series]
    places: Ints  # where a user finds each row, counting from 1
    unit: str = "row"  # what `places` counts
    separator: str | None = None  # of delimited text, in which every cell arrives as text

    def examples(self, values: pl.Series, rows: Ints) -> str:
        """Such as "3 rows (line 17: 455, line 90: 130, line 212: 999)"."""
        shown = [f"{self.unit} {self.places[row]}: {_cell(values[int(row)])}" for row in rows[:3]]
        return f"{plural(len(rows))} ({', '.join(shown)}{', ...' if len(rows) > 3 else ''})"


def _cell(value: object) -> str:
    if isinstance(value, str):
        return f'"{value[:40]}"'
    return "empty" if value is None else str(value)


@dataclass(eq=False)
class Column:
    name: str
    values: pl.Series  # Int64, Float64, Boolean, String, Date or Datetime; anything else is nested
    declared: bool = False  # as categorical, by the source or the spec
    markers: list[str] = field(default_factory=list)  # the texts that counted as missing
    problem: str | None = None  # why it cannot be used as it is; harmless if the column is ignored

    @cached_property
    def present(self) -> pl.Series:
        return self.values.drop_nulls()

    @cached_property
    def distinct(self) -> int:
        return self.present.n_unique()

    @property
    def kind(self) -> Kind:
        if self.values.dtype.is_numeric():
            return "numeric"
        return "date" if self.values.dtype.is_temporal() else "categorical"


def ranks(values: pl.Series) -> Ints:
    """Dense ranks from 0, and -1 for a missing value."""
    return values.rank("dense").fill_null(strategy="zero").to_numpy().astype(np.int64) - 1


def where(mask: pl.Series) -> Ints:
    return mask.arg_true().to_numpy().astype(np.int64)


def as_frame(columns: Mapping[str, pl.Series]) -> pl.DataFrame:
    return pl.DataFrame([values.alias(name) for name, values in columns.items()])


def name_columns(names: Iterable[object], columns: list[pl.Series], notes: Notes) -> dict[str, pl.Series]:
    """Give each column a name of its own. One with neither a name nor a value is a stray separator."""
    if len(columns) > MAX_COLUMNS:
        raise FoldwiseError(
            f"the table has {len(columns):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Select the columns that matter first."
        )
    named: dict[str, pl.Series] = {}
    for position, (given, values) in enumerate(zip(names, columns, strict=True), start=1):
        name = str(given).strip()
        if not name and values.null_count() == len(values):
            continue
        unique = name = name or f"column_{position}"
        while unique in named:
            unique = f"{unique}_{position}"
        if unique != name:
            notes.find("renamed_column", unique, f'A second column "{name}" was renamed to "{unique}".')
        named[unique] = values.alias("")
    return named


def loosely(name: str) -> str:
    """A name without its letter case, spaces and underscores."""
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name).casefold())


def real_name(given: str, names: Collection[str], key: str) -> str:
    """The column that a spec key means."""
    if given in names:
        return given
    alike = [name for name in names if loosely(name) == loosely(given)]
    if len(alike) == 1:
        return alike[0]
    gone = " If the table no longer has it, remove it there." * (key == "ignore")
    raise FoldwiseError(
        f'data.{key} names "{given}", but there is no such column. {suggest(given, names)}{gone}'
    )
