"""Turn a dataset into the problem that the workers share."""

from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from foldwise.schemas.arrays import Array
from foldwise.schemas.dataset import Dataset
from foldwise.schemas.spec import Costs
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
    if kind == "polars":
        return dataset.features
    if isinstance(
        table, pd.DataFrame
    ):  # its own dtypes, such as categoricals, are what the estimator expects
        wanted = set(dataset.features.columns)
        positions = [i for i, name in enumerate(table.columns) if str(name).strip() in wanted]
        if len(positions) == len(wanted):
            return table.iloc[dataset.rows, positions]
    frame = pd.DataFrame({column.name: column.to_numpy() for column in dataset.features})
    return frame.where(frame.notna(), np.nan)  # scikit-learn's imputers look for NaN, not None


def make_problem(
    dataset: Dataset, splits: Splits, costs: Costs | None, frame_kinds: set[str], table: object
) -> Problem:
    first_rows = np.unique(dataset.y, return_index=True)[1][: len(dataset.classes)]
    return Problem(
        features=encode_features(dataset.features),
        frames={kind: _own_frame(dataset, kind, table) for kind in frame_kinds},
        y=dataset.y,
        classes=dataset.classes,
        labels=dataset.target.to_numpy()[first_rows],
        target=Target(len(dataset.classes), dataset.positive, costs),
        splits=splits,
    )
