"""A table that has been read and checked, and is ready to be split."""

from dataclasses import dataclass

import polars as pl
from pydantic import BaseModel

from foldwise.schemas.arrays import Array, Ints
from foldwise.schemas.data_spec import DataSpec
from foldwise.schemas.frames import Columns, DataFrame, Findings


class Choice(BaseModel, frozen=True):
    """Something that foldwise inferred, under the spec key that overrides it."""

    key: str
    value: str
    reason: str


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows without a target are gone; the others keep the source's order."""

    name: str
    spec: DataSpec  # with what was inferred pinned, but for a group, time or copies not found
    features: pl.DataFrame  # original names and order; categories and text are String; missing is null
    target: pl.Series  # in its own type, for the user's own estimators
    y: Array  # positions in `classes`, or floats for regression
    classes: tuple[str, ...]  # sorted (numbers by value); empty for regression
    positive: int | None  # a position in `classes`, when there are two
    rows: Ints  # each row's position among the source's data rows
    groups: Ints | None  # 0, 1, ... by first appearance: rows that stay together (a group, or copies)
    times: Ints | None  # dense ranks 0, 1, ... of the time column; never set together with `groups`
    columns: DataFrame[Columns]
    findings: DataFrame[Findings]
    choices: tuple[Choice, ...]
    digest: str  # of the features, the target, the groups and the times, whatever the file's format

    @property
    def positive_label(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    @property
    def class_counts(self) -> dict[str, int]:
        return {label: int((self.y == i).sum()) for i, label in enumerate(self.classes)}
