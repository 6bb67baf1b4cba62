"""What fitting hands on: predictions as arrays, from which every later number is computed."""

from collections.abc import Iterable
from dataclasses import dataclass

from foldwise.schemas.arrays import Array, Floats, Ints
from foldwise.schemas.frames import DataFrame, Fits, Tuning


@dataclass(frozen=True, eq=False)
class Predicted:
    """One model's predictions on one or more splits of a scheme, sorted by fold and then by row.

    All models share their splits, so `fold` and `row` are the same for every model.
    """

    fold: Ints  # counts through all repeats, so the repeat is fold // design.folds
    row: Ints  # positions in Dataset.y
    prediction: Array  # positions in Dataset.classes, or floats
    scores: Floats | None  # rows × classes; None for regression and for a model that gives only labels
    probabilistic: bool  # the scores are probabilities, not decision values


@dataclass(frozen=True, eq=False)
class Round:
    """One bootstrap round's out-of-bag predictions, and what an ensemble shows of its members."""

    predicted: Predicted
    traces: dict[str, Array]


@dataclass(frozen=True, eq=False)
class FittedModel:
    name: str
    fits: DataFrame[Fits]
    tuning: DataFrame[Tuning]
    error: str | None = None  # when set, there are no predictions
    cv: Predicted | None = None
    apparent: Round | None = None  # the fit on all rows; None when the bootstrap is off
    rounds: Iterable[Round] = ()  # each pass streams them from disk, in order
    warnings: tuple[str, ...] = ()
