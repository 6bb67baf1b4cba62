"""Which columns tell the time, and each row's place in it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from foldwise.schemas.arrays import Ints
from foldwise.tasks.reading.identifiers import words_of
from foldwise.tasks.reading.table import Column, ranks

IN_RUNS = 0.75  # of the steps from one row to the next go the same way, in a table of countries by year
_PERIOD = "year|yr|quarter|month|week|day|period"
_TIME_NAME = re.compile(rf"(^| )({_PERIOD}|date|time|datetime|timestamp|ts|yearmonth)( |$)| at$")
_CALENDAR = [(1800, 2100), (180_000, 210_100)]  # 2024 and 2024.25; 202401
_STAMP_NAME = re.compile(r"(^| )(date|datetime|timestamp|ts)( |$)| at$")
_FAR_FROM_1970 = 3e8  # ten years of Unix seconds
# A column called a time may hold durations, so all of it must lie between 1979 and 2096.
_UNIX = [(_FAR_FROM_1970 * per_second, 4e9 * per_second) for per_second in (1, 1e3, 1e6, 1e9)]
_DAY_NAME = re.compile(r"(^| )date( |$)|^day$")
_SPREADSHEET_DAYS = [(20_000, 60_000)]
_PARTS = ("quarter", "month", "week", "day", "hour")
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTHS = {name: str(at) for at, name in enumerate(_MONTH_NAMES, start=1)}


class Moments(NamedTuple):
    followed: Ints  # the finest ranks that the rows follow within every year, and so are safe to split by
    finest: Ints

    @property
    def are_coarse(self) -> bool:
        return bool(self.followed.max() < self.finest.max())


def _lies_within(column: Column, spans: Sequence[tuple[float, float]]) -> bool:
    return any(column.present.is_between(*span).all() for span in spans)


def tells_time(column: Column, has_own_order: bool) -> bool:
    """A date, or a number that stands for one. A year may only describe a row, so the rows' order must agree."""
    name = words_of(column.name)
    if column.kind != "numeric" or not _TIME_NAME.search(name) or " to date" in name:  # as in spend to date
        return column.kind == "date"
    if _STAMP_NAME.search(name) and np.median(column.present.abs().to_numpy()) > _FAR_FROM_1970:
        return True
    if "time" in name.split() and _lies_within(column, _UNIX):
        return True
    if _DAY_NAME.search(name) and _lies_within(column, _SPREADSHEET_DAYS):
        return True
    if not has_own_order:
        return False
    if _lies_within(column, _CALENDAR):
        return in_order(ranks(column.present), IN_RUNS)
    # A count that starts again, such as the day of the month, is no order in time.
    return bool(re.fullmatch(f"{_PERIOD}|date", name)) and in_order(ranks(column.present), 1)


def in_order(moments: Ints, share: float) -> bool:
    steps = np.diff(moments)
    return bool(max((steps > 0).sum(), (steps < 0).sum()) >= share * np.count_nonzero(steps))


def _refinements(time: Column, columns: Iterable[Column]) -> list[Ints]:
    """Ranks in time, coarsest first: for a year, with one more of its month, day and hour each time."""
    if words_of(time.name) != "year":
        return [ranks(time.values)]
    named = {words_of(column.name): column.values for column in columns}
    found = {name: part for name in _PARTS if name in named and (part := _as_numbers(named[name])).count()}
    names: list[str] = (
        ["month"] if "month" in found else [name for name in ("quarter", "week") if name in found]
    )
    # A day of the month without its month, or an hour without its day, is no order in time.
    if "day" in found and ({"month", "week"} & found.keys() or (found["day"] > 31).any()):
        names += [name for name in ("day", "hour") if name in found]
    parts = [part.forward_fill().backward_fill() for part in (time.values, *(found[name] for name in names))]
    return [ranks(pl.DataFrame(list(map(ranks, parts[:n]))).to_struct()) for n in range(1, len(parts) + 1)]


def _as_numbers(part: pl.Series) -> pl.Series:
    if part.dtype == pl.String:  # "March", or "03"
        part = part.str.head(3).str.to_lowercase().replace(_MONTHS).cast(pl.Int64, strict=False)
    return part if part.dtype.is_numeric() else part.clear()


def moments_of(time: Column, columns: Iterable[Column], has_own_order: bool) -> Moments:
    """Where the rows disagree with a date's parts, those may be of a fiscal year, an ISO week or a weekday."""
    coarsest, *finer = every = _refinements(time, columns)
    may_fall = coarsest[-1] <= coarsest[0]
    for moments in reversed(finer) if has_own_order else ():
        steps = np.diff(moments)[np.diff(coarsest) == 0]
        if (steps >= 0).all() or (may_fall and (steps <= 0).all()):
            return Moments(moments, every[-1])
    return Moments(coarsest, every[-1])
