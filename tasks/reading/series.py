"""Time series: tables whose shuffled splits would let a model learn from the future."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from foldwise.schemas.arrays import Floats, Ints
from foldwise.schemas.data_spec import DataSpec
from foldwise.tasks.reading.identifiers import words_of
from foldwise.tasks.reading.labels import Target
from foldwise.tasks.reading.notes import Notes
from foldwise.tasks.reading.table import Column, ranks

CLEAR_IN_THE_MEANS = 0.5
CLEAR_CORRELATION = 0.1
MOSTLY_DATED = 0.9  # of the rows
IN_ORDER = 0.95  # of the steps from one row to the next go the same way
IN_RUNS = 0.75  # the same, in a table of countries by year
FEWEST_MOMENTS = 10
# The target may well follow a date of birth, but that is age, not the passing of time.
_BIRTH = re.compile(r"birth|born|(^|[\W_])dob($|[\W_])", re.IGNORECASE)

_PERIOD = "year|yr|quarter|month|week|day|period"
_TIME_NAME = re.compile(rf"(^| )({_PERIOD}|date|time|datetime|timestamp|ts|yearmonth)( |$)| at$")
_CALENDAR = [(1800, 2100), (180_000, 210_100)]  # 2024 and 2024.25; 202401
_STAMP_NAME = re.compile(r"(^| )(date|time|datetime|timestamp|ts)( |$)| at$")
_UNIX = [(3e8 * per_second, 4e9 * per_second) for per_second in (1, 1e3, 1e6, 1e9)]
_DAY_NAME = re.compile(r"(^| )date( |$)|^day$")
_SPREADSHEET_DAYS = [(20_000, 60_000)]
# What completes a year, finest first. With a link missing, January's days would mingle with February's.
_CHAINS = [("month", "day", "hour"), ("month", "day"), ("month",), ("week",), ("quarter",)]
_MONTHS = {
    name: str(at) for at, name in enumerate(re.findall("...", "janfebmaraprmayjunjulaugsepoctnovdec"), 1)
}


def _lies_within(column: Column, spans: Sequence[tuple[float, float]]) -> bool:
    return any(column.present.is_between(*span).all() for span in spans)


def _tells_time(column: Column, has_own_order: bool) -> bool:
    """A date, or a number that stands for one. A year may only describe a row, so the rows' order must agree."""
    if column.kind != "numeric" or not _TIME_NAME.search(name := words_of(column.name)):
        return column.kind == "date"
    if _STAMP_NAME.search(name) and _lies_within(column, _UNIX):
        return True
    if _DAY_NAME.search(name) and _lies_within(column, _SPREADSHEET_DAYS):
        return True
    if not has_own_order:
        return False
    if _lies_within(column, _CALENDAR):
        return _in_order(ranks(column.present), IN_RUNS)
    # A count that starts again, such as the day of the month, is no order in time.
    return bool(re.fullmatch(_PERIOD, name)) and _in_order(ranks(column.present), 1)


def find_time(
    free: list[Column],
    columns: Collection[Column],
    target: Target,
    spec: DataSpec,
    has_own_order: bool,
    notes: Notes,
) -> Column | None:
    """Which of the `free` columns to split by. A query has no row order, so there the autocorrelation alone decides."""

    def obstacle(column: Column, dated: Ints) -> str | None:
        if len(dated) < MOSTLY_DATED * len(column.values) or (
            has_own_order and not _in_order(dated, IN_ORDER)
        ):
            return "the rows are not all in that order"
        if spec.group:
            return "data.group is set"
        # It may be ignored because it records the outcome, and no row order speaks for it.
        return "it is listed under data.ignore" if column.name in spec.ignore and not has_own_order else None

    found = []
    for column in free:
        if _BIRTH.search(column.name) or not _tells_time(column, has_own_order):
            continue
        moments = moments_of(column, columns, has_own_order)
        if correlation := autocorrelation(moments, target):
            found.append((obstacle(column, moments[moments >= 0]), correlation, column.name, column))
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
    advice = (
        "If that date is known before the outcome and the models are to predict the future, "
        f'set data.time = "{name}", with no data.group; if not, set data.time = false.'
    )
    notes.find("possible_time_series", name, f"{evidence}, but {why_not}, so splits are shuffled. {advice}")
    return None


def moments_of(time: Column, columns: Iterable[Column], has_own_order: bool) -> Ints:
    """Ranks in time. A year is refined by the columns that complete its date, if the rows' order bears them out."""
    moments = ranks(time.values)
    if words_of(time.name) != "year" or time.values.has_nulls() or not has_own_order:
        return moments
    parts = dict(_date_parts(columns))
    for chain in _CHAINS:
        if parts.keys() >= set(chain):
            finer = ranks(pl.DataFrame([moments, *(parts[name] for name in chain)]).to_struct())
            if _in_order(finer, IN_ORDER):
                return finer
    return moments


def _date_parts(columns: Iterable[Column]) -> Iterator[tuple[str, Ints]]:
    for column in columns:
        name, values = words_of(column.name), column.values
        if name == "month" and values.dtype == pl.String:
            named = values.str.head(3).str.to_lowercase().replace(_MONTHS)
            values = named.cast(pl.Int64, strict=False)
        if any(name in chain for chain in _CHAINS) and values.dtype.is_numeric() and not values.has_nulls():
            is_weekday = name == "day" and (values <= 7).all()
            if not is_weekday:
                yield name, ranks(values)


def _in_order(moments: Ints, share: float) -> bool:
    steps = np.diff(moments)
    return bool(max((steps > 0).sum(), (steps < 0).sum()) >= share * np.count_nonzero(steps))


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
    if lagged <= 3.3 * between / np.sqrt(len(sizes)):  # within chance
        return 0.0
    if lagged > CLEAR_CORRELATION * total:
        return min(lagged / total, 1.0)
    # In a table of shops by week, the gaps between the shops swamp the drift that their mean shows plainly.
    return min(lagged / between, 1.0) if lagged > CLEAR_IN_THE_MEANS * between else 0.0
