"""The long frames that tasks exchange and that a run folder stores. A column that does not apply is null."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Annotated, Any, TypeVar

import pandera.polars as pa
import polars as pl
from pandera.typing.polars import DataFrame as DataFrame

SCHEMES = ["cv", "bootstrap", "apparent"]
VERDICTS = ["winner", "contender", "beaten", "untested", "failed"]


def optional(**checks: Any) -> Any:
    return pa.Field(nullable=True, **checks)


class Frame(pa.DataFrameModel):
    class Config:
        strict = True


class DatasetFrame(Frame):
    dataset: str


class Columns(DatasetFrame):
    column: str
    role: str = pa.Field(isin=["feature", "target", "group", "time", "ignored"])
    kind: str = pa.Field(isin=["numeric", "categorical", "date", "text"])
    missing: int
    distinct: int
    reason: str = optional()


class Findings(DatasetFrame):
    code: str
    severity: str = pa.Field(isin=["info", "warning", "serious"])  # serious ones stand beside the verdict
    column: str = optional()
    message: str


class Fits(DatasetFrame):
    model: str
    scheme: str = pa.Field(isin=SCHEMES)
    fold: int
    repeat: int
    n_train: int
    n_test: int
    seconds: float = optional(ge=0)
    cached: bool
    error: str = optional()


class Predictions(DatasetFrame):
    model: str
    scheme: str = pa.Field(isin=SCHEMES)
    fold: int
    row: int
    truth: str  # the user's own labels
    prediction: str
    class_scores: Annotated[pl.List, pl.Float64()] = optional()  # in the order of the run's classes


class RegressionPredictions(Predictions):
    truth: float  # type: ignore[assignment]
    prediction: float  # type: ignore[assignment]


class Scores(DatasetFrame):
    model: str
    scheme: str = pa.Field(isin=SCHEMES)
    fold: int
    metric: str
    repeat: int
    value: float = optional()


class Confusion(DatasetFrame):
    model: str
    truth: str
    prediction: str
    count: float = pa.Field(ge=0)


class Comparisons(DatasetFrame):
    metric: str
    model_a: str
    model_b: str
    test: str
    difference: float = optional()
    ci_low: float = optional()
    ci_high: float = optional()
    statistic: float = optional()
    df: float = optional()
    p_value: float = optional(gt=0, le=1)
    p_adjusted: float = optional(gt=0, le=1)
    decides: bool
    p_a_better: float = optional()  # these three need `compare.negligible`
    p_equivalent: float = optional()
    p_b_better: float = optional()
    note: str = optional()


class Diagnostics(DatasetFrame):
    model: str
    diagnostic: str = pa.Field(isin=["squared_loss", "zero_one_loss", "ensemble", "boosting"])
    quantity: str
    step: int = optional()  # the number of members, or the boosting round
    value: float = optional()


class Tuning(DatasetFrame):
    """What the search inside each training set chose. A tuned threshold is the parameter `threshold`."""

    model: str
    scheme: str = pa.Field(isin=SCHEMES)
    fold: int
    parameter: str
    value: str


class Estimates(DatasetFrame):
    model: str
    metric: str
    estimate: float = optional()
    std: float = optional()
    ci_low: float = optional()
    ci_high: float = optional()
    pooled: float = optional()
    apparent: float = optional()
    oob: float = optional()
    oob_std: float = optional()
    boot632: float = optional()
    boot632plus: float = optional()
    note: str = optional()


class Report(DatasetFrame):
    model: str
    metric: str
    rank: int = optional()
    estimate: float = optional()
    std: float = optional()
    ci_low: float = optional()
    ci_high: float = optional()
    pooled: float = optional()
    apparent: float = optional()
    oob: float = optional()
    oob_std: float = optional()
    boot632: float = optional()
    boot632plus: float = optional()
    difference: float = optional()
    p_adjusted: float = optional()
    verdict: str = pa.Field(isin=VERDICTS)
    note: str = optional()


class History(DatasetFrame):
    """Report rows of this run and of the comparable ones before it, oldest first."""

    run_id: str
    model: str
    metric: str
    estimate: float = optional()
    ci_low: float = optional()
    ci_high: float = optional()
    verdict: str = pa.Field(isin=VERDICTS)


class Ranks(Frame):
    metric: str
    model: str
    mean_rank: float
    statistic: float = optional()
    p_value: float = optional(gt=0, le=1)
    critical_difference: float = optional()
    iman_davenport: float = optional()
    p_iman_davenport: float = optional(gt=0, le=1)


F = TypeVar("F", bound=Frame)


@cache
def _dtypes(model: type[Frame]) -> dict[str, Any]:
    return {name: column.dtype.type for name, column in model.to_schema().columns.items()}


def build(model: type[F], rows: pl.DataFrame | Sequence[Mapping[str, Any]], /, **same: Any) -> DataFrame[F]:
    """A checked frame. `same` fills whole columns; columns left out, NaN and infinities become null."""
    dtypes = _dtypes(model)
    if not isinstance(rows, pl.DataFrame):
        rows = pl.DataFrame(rows, schema=dtypes)
    columns = []
    for name, dtype in dtypes.items():
        column = pl.col(name) if name in rows.columns and name not in same else pl.lit(same.get(name))
        column = column.cast(dtype)
        if dtype == pl.Float64:
            column = pl.when(column.is_finite()).then(column)
        columns.append(column.alias(name))
    return model.validate(rows.with_columns(columns).select(*dtypes))
