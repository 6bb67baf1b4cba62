"""Time series: tables whose shuffled splits would let a model learn from the future."""

import re
from collections.abc import Collection

import numpy as np

from foldwise.schemas.arrays import Floats, Ints
from foldwise.schemas.data_spec import DataSpec
from foldwise.tasks.reading.labels import Target
from foldwise.tasks.reading.moments import in_order, moments_of, tells_time
from foldwise.tasks.reading.notes import Notes
from foldwise.tasks.reading.table import Column

CLEAR_IN_THE_MEANS = 0.5
CLEAR_CORRELATION = 0.1
MOSTLY_DATED = 0.9  # of the rows
IN_ORDER = 0.95  # of the steps from one row to the next go the same way
FEWEST_MOMENTS = 10
# The target may well follow a date of birth, but that is age, not the passing of time.
_BIRTH = re.compile(r"birth|born|(^|[\W_])dob($|[\W_])", re.IGNORECASE)


def find_time(
    free: list[Column],
    columns: Collection[Column],
    target: Target,
    spec: DataSpec,
    has_own_order: bool,
    notes: Notes,
) -> Column | None:
    """Which of the `free` columns to split by. A query has no row order, so there the autocorrelation alone decides."""

    def obstacle(column: Column, moments: Ints) -> str | None:
        dated = moments[column.values.is_not_null().to_numpy()]
        unordered = has_own_order and not in_order(dated, IN_ORDER)
        if len(dated) < MOSTLY_DATED * len(moments) or unordered or not moments.any():
            return "the rows are not all in that order"
        if spec.group:
            return "data.group is set"
        # It may be ignored because it records the outcome, and no row order speaks for it.
        return "it is listed under data.ignore" if column.name in spec.ignore and not has_own_order else None

    found = []
    for column in free:
        if _BIRTH.search(column.name) or not column.distinct or not tells_time(column, has_own_order):
            continue
        moments = moments_of(column, columns, has_own_order)
        correlation = autocorrelation(moments.followed, target)
        if not correlation and moments.are_coarse:
            correlation = autocorrelation(moments.finest, target)
        if correlation:
            found.append((obstacle(column, moments.followed), correlation, column.name, column))
    if not found:
        return None
    why_not, correlation, name, column = max(
        found, key=lambda one: (not one[0], one[3].kind == "date", *one[1:3])
    )
    evidence = f'The target is autocorrelated along "{name}" ({correlation:.2f} from one moment to the next)'
    if not why_not:
        advice = "Set data.time = false for shuffled splits."
        notes.find(
            "time_series",
            name,
            f"{evidence}, so models train on the past and are tested on the future. {advice}",
        )
        return column
    setting = (
        f'set data.time = "{name}"' if column.distinct > 1 else "name a column of whole dates in data.time"
    )
    advice = (
        "If that date is known before the outcome and the models are to predict the future, "
        f"{setting}, with no data.group; if not, set data.time = false."
    )
    notes.find("possible_time_series", name, f"{evidence}, but {why_not}, so splits are shuffled. {advice}")
    return None


def order_rows(time: Column, columns: Collection[Column], has_own_order: bool, notes: Notes) -> Ints:
    moments = moments_of(time, columns, has_own_order)
    if moments.are_coarse:
        notes.find(
            "coarse_time",
            time.name,
            f'The rows do not follow their finer date columns within every "{time.name}", so splits fall only '
            f"between {moments.followed.max() + 1:,} periods. "
            "For finer splits, name a column of whole dates in data.time.",
        )
    return moments.followed


def autocorrelation(moments: Ints, target: Target) -> float:
    """The target's correlation between a row and a row of the next moment, or 0 unless it is clear.

    Rows of one moment enter only through their mean, so their order among themselves cannot matter.
    """
    known = moments >= 0
    moments, y = moments[known], target.y[known]
    sizes = np.bincount(moments)
    if len(sizes) < FEWEST_MOMENTS:
        return 0.0
    signals: list[Floats]
    if target.classes:
        signals = [(y == label).astype(np.float64) for label in np.flatnonzero(np.bincount(y) >= 5)]
    else:  # ranks, so that one outlier neither makes nor hides a series
        signals = [np.searchsorted(np.sort(y), y).astype(np.float64)]
    lagged = between = total = 0.0
    for signal in signals:
        signal -= signal.mean()
        # Weighted by their rows, as the total is.
        means = np.bincount(moments, signal) / np.sqrt(sizes * sizes.mean())
        lagged += (means[1:] * means[:-1]).mean()
        between += (means**2).mean()
        total += signal.var()
    # A dozen months can never pass the strict bar. Where moments plainly differ, shuffling them is suspect anyway.
    moments_differ = between > 3 * total / sizes.mean()
    if lagged <= (2 if moments_differ else 3.3) * between / np.sqrt(len(sizes)):  # within chance
        return 0.0
    if lagged > CLEAR_CORRELATION * total:
        return min(lagged / total, 1.0)
    # In a table of shops by week, the gaps between the shops swamp the drift that their mean shows plainly.
    return min(lagged / between, 1.0) if lagged > CLEAR_IN_THE_MEANS * between else 0.0
