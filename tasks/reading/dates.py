"""Dates and times as people write them."""

import numpy as np
import polars as pl

_CLOCK = (
    r"(?i)[T ]+(?<hour>[01]?[0-9]|2[0-4]):(?<minute>[0-5][0-9])(?::(?<second>[0-6][0-9](?:\.[0-9]+)?))?"
    r" ?(?<half>[AP]M)? ?(?:Z|UTC|GMT|(?<sign>[-+])(?<ahead>[0-9]{2}):?(?<ahead_minutes>[0-9]{2})?)?$"
)
_DAY_AND_MONTH = "[0-9]{1,2}-[0-9]{1,2}"
# The shape of a date, once its separators are hyphens; its format if the day comes first; and if the month does.
_SPELLINGS = [
    (f"[0-9]{{4}}-{_DAY_AND_MONTH}", "%Y-%m-%d", "%Y-%m-%d"),
    (f"{_DAY_AND_MONTH}-[0-9]{{4}}", "%d-%m-%Y", "%m-%d-%Y"),
    (f"{_DAY_AND_MONTH}-[0-9]{{2}}", "%d-%m-%y", "%m-%d-%y"),
    ("[0-9]{1,2}-[A-Za-z]{3,9}-[0-9]{4}", "%d-%B-%Y", "%d-%B-%Y"),
    ("[0-9]{1,2}-[A-Za-z]{3,9}-[0-9]{2}", "%d-%B-%y", "%d-%B-%y"),
    ("[A-Za-z]{3,9}-[0-9]{1,2}-[0-9]{4}", "%B-%d-%Y", "%B-%d-%Y"),
]
_MOST = 0.9  # of the cells, so that one mistyped date does not decide the order
_STARTS_LIKE_A_DATE = r"^(?:[0-9]{1,4}|[A-Za-z]{3,9})[-/., ]+(?:[0-9]{1,4}|[A-Za-z]{3,9}[-/., ]+[0-9])"
_QUARTER = r"^(?:19|20)[0-9]{2}[-/ ]?Q[1-4]$|^Q[1-4][-/ ]?(?:19|20)[0-9]{2}$"
_QUARTERS = {"Q1": "-01", "Q2": "-04", "Q3": "-07", "Q4": "-10"}
_VERSION = r"^[0-9]{1,2}\.[0-9]\.[0-9]{2}$|^[0-9]\.[0-9]{1,2}\.[0-9]{2}$"


def may_be_dates(text: pl.Series) -> bool:
    top = text.drop_nulls().head(100)
    dated = top.str.contains(f"{_STARTS_LIKE_A_DATE}|{_QUARTER}")
    return dated.sum() > len(top) / 2 and not top.str.contains(_VERSION).any()


def read_dates(text: pl.Series) -> dict[str, pl.Series]:
    """Each cell as a time in UTC, or null: with the "day", the "month" or a two-digit "year" first."""
    cell = pl.col("cell")
    day = (
        cell.str.replace(_CLOCK, "")
        .str.replace(r"^Q([1-4])[-/ ]?([0-9]{4})$", "${2}Q$1")
        .str.replace(r"^([0-9]{4})[-/ ]Q", "${1}Q")
        .str.replace_many(_QUARTERS)
        .str.replace(r"^((?:19|20)[0-9]{2})[-/]([01][0-9])$", "$1-$2-01")
        .str.replace(r"^([A-Za-z]{3,9})[- ]([0-9]{4})$", "$1-01-$2")
        .str.replace_all("[-/., ]+", "-")
        .str.strip_suffix("-")
    )
    cells = text.to_frame("cell")
    parts = cells.unique().with_columns(day=day, clock=cell.str.extract_groups(_CLOCK)).unnest("clock")
    hour, minute, second, ahead, ahead_minutes = (
        pl.col(name).cast(pl.Float64).fill_null(0)
        for name in ("hour", "minute", "second", "ahead", "ahead_minutes")
    )
    half = pl.col("half").str.to_uppercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "PM"))
    offset = pl.when(pl.col("sign") == "-").then(-1).otherwise(1) * (60 * ahead + ahead_minutes)
    clock = pl.duration(
        microseconds=(((60 * hour + minute - offset) * 60 + second) * 1e6).round().cast(pl.Int64)
    )

    def moment(spellings: list[tuple[str, str]]) -> pl.Expr:
        days = (
            pl.col("day").str.extract(f"^({shape})$").str.to_date(form, strict=False)
            for shape, form in spellings
        )
        return pl.coalesce(days).cast(pl.Datetime("us")) + clock

    moments = parts.select(
        day=moment([(shape, form) for shape, form, _ in _SPELLINGS]),
        month=moment([(shape, form) for shape, _, form in _SPELLINGS]),
        year=moment([(f"[0-9]{{2}}-{_DAY_AND_MONTH}", "%y-%m-%d")]),
    )
    if not parts["day"].str.contains("[0-9]{4}").any():
        moments = pl.DataFrame([_closest_centuries(reading) for reading in moments])
    read = cells.join(moments.with_columns(parts["cell"]), on="cell", how="left", maintain_order="left")
    return {order: read[order].alias("") for order in moments.columns}


def _closest_centuries(moments: pl.Series) -> pl.Series:
    """Two-digit years arrive as 1970 to 2069. Cut the century at their widest gap, so that 60 precedes 85."""
    years = moments.dt.year().drop_nulls().unique().sort().to_numpy()
    if not len(years):
        return moments
    last = years[np.diff(years, append=years[0] + 100).argmax()]
    return moments.dt.offset_by("-100y").zip_with(moments.dt.year() > last, moments)


def choose_order(
    readings: dict[str, pl.Series], cells: int, day_first: bool | None, year_first: bool | None
) -> tuple[str, str | None]:
    """The reading to use, and one that the user must still rule out."""
    day, month, year = (readings[order].count() for order in ("day", "month", "year"))
    usual = "month" if month > day or (month == day and day_first is False) else "day"
    if day_first is not None and (day if day_first else month) >= _MOST * cells:
        usual = "day" if day_first else "month"
    if year >= _MOST * cells and year_first is not False:
        if year_first or max(day, month) < _MOST * cells:
            return "year", None
        # Most dates such as 31/01/24 could be read year first, but the wrong order scatters them over 31 years.
        if _days_spanned(readings["year"]) < _days_spanned(readings[usual]):
            return usual, "year"
    return usual, "month" if day == month and day_first is None else None


def _days_spanned(moments: pl.Series) -> int:
    return int(np.ptp(moments.drop_nulls().cast(pl.Date).to_physical().to_numpy()))


def plain_dates(moments: pl.Series) -> pl.Series:
    """UTC without a zone, in microseconds; or days, when no value has a time of day."""
    moments = moments.dt.cast_time_unit("us").cast(pl.Int64).cast(pl.Datetime("us"))
    days = moments.cast(pl.Date)
    return days if (days.cast(pl.Datetime("us")) == moments).all() else moments
