"""Turn a dataset into the problem that the workers share."""

from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from foldwise.schemas.arrays import Array
from foldwise.schemas.dataset import Dataset
from foldwise.tasks.fitting.features import Features
from foldwise.tasks.fitting.problem import Problem
from foldwise.tasks.fitting.splits import Splits
from foldwise.tasks.stats.metrics import Target


def _as_number(column: pl.Series) -> Array:
    if column.dtype in (pl.Date, pl.Datetime):
        column = column.dt.epoch("s") / 86_400
    return column.to_physical().cast(pl.Float64).to_numpy()


def _as_codes(column: pl.Series) -> Array:
    ranks = column.rank("dense").cast(pl.Int32) - 1
    return ranks.fill_null(column.drop_nulls().n_unique()).to_numpy()


def encode_features(frame: pl.DataFrame) -> Features:
    columns = [column.rename("") for column in sorted(frame, key=lambda column: column.name)]
    numeric = [_as_number(column) for column in columns if column.dtype != pl.String]
    codes = [_as_codes(column) for column in columns if column.dtype == pl.String]
    numbers = np.array(numeric, dtype=np.float64).reshape(len(numeric), frame.height)
    return Features(
        numbers=numbers,
        gappy=np.flatnonzero(np.isnan(numbers).any(axis=1)),
        codes=np.array(codes, dtype=np.int32).reshape(len(codes), frame.height),
        levels=tuple(int(column.max()) + 1 for column in codes),
    )


def _own_frame(dataset: Dataset, kind: str, table: object) -> Any:
    """The features as read. A column of the user's own frame that reading left alone keeps its own dtype."""
    given: dict[str, Any] = {}
    if kind == "polars" and isinstance(table, pl.DataFrame):
        given = {column.name: column.gather(dataset.rows) for column in table}
    elif kind == "pandas" and isinstance(table, pd.DataFrame):
        given = {
            str(name): column.iloc[dataset.rows].reset_index(drop=True) for name, column in table.items()
        }
    columns = {
        read.name: given[read.name]
        if read.name in given and _is_intact(given[read.name], read, dataset)
        else read
        for read in dataset.features
    }
    if kind == "polars":
        return pl.DataFrame(columns)
    frame = pd.DataFrame(
        {name: c.to_numpy() if isinstance(c, pl.Series) else c for name, c in columns.items()}
    )
    return frame.where(frame.notna(), np.nan)  # scikit-learn's imputers look for NaN, not None


def _is_intact(given: Any, read: pl.Series, dataset: Dataset) -> bool:
    if isinstance(given, pl.Series):
        missing, is_text = given.null_count(), given.dtype in (pl.String, pl.Categorical, pl.Enum)
    else:
        missing, is_text = given.isna().sum(), given.dtype.kind == "O"
    same_kind = is_text == (read.dtype == pl.String)
    return bool(same_kind and missing == read.null_count() and read.name not in dataset.spec.merge)


def make_problem(
    dataset: Dataset, splits: Splits, target: Target, frame_kinds: set[str], table: object
) -> Problem:
    first_rows = np.unique(dataset.y, return_index=True)[1][: len(dataset.classes)]
    return Problem(
        features=encode_features(dataset.features),
        frames={kind: _own_frame(dataset, kind, table) for kind in frame_kinds},
        y=dataset.y,
        classes=dataset.classes,
        labels=dataset.target.to_numpy()[first_rows],
        target=target,
        splits=splits,
    )
