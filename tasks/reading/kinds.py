"""What each column holds. Every source ends in the same few types, so the format changes no result."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from foldwise.schemas.data_spec import DataSpec
from foldwise.tasks.reading.dates import choose_order, may_be_dates, plain_dates, read_dates
from foldwise.tasks.reading.identifiers import named_like_id
from foldwise.tasks.reading.markers import MARKERS, MARKERS_IN_TEXT, blanked, markers_in, trimmed
from foldwise.tasks.reading.notes import Notes, quoted
from foldwise.tasks.reading.numerals import (
    NEARLY_ALL,
    find_decimal,
    fits_either_mark,
    is_code,
    read_numbers,
)
from foldwise.tasks.reading.table import Column, Table, where
from foldwise.tasks.stats.words import plural

FEW_LEVELS = 10
_MONTH, _YEAR = "(?P<month>0[1-9]|1[0-2])", "(?P<year>(?:19|20)[0-9]{2})"
_DOTTED_MONTHS = (rf"^{_MONTH}\.{_YEAR}$", rf"^{_YEAR}\.{_MONTH}$")


def type_columns(table: Table, spec: DataSpec, notes: Notes) -> dict[str, Column]:
    columns = {name: _prepared(name, values, table, spec) for name, values in table.columns.items()}
    decimal: str | None = spec.decimal
    if decimal is None:
        texts = [c.values for c in columns.values() if c.values.dtype == pl.String and not c.declared]
        decimal = find_decimal(texts, table.separator)
        if decimal == "," or (decimal and table.separator):
            notes.choose("decimal", decimal, "the numbers are written so")
    typist = _Typist(table, spec, decimal, notes)
    for column in columns.values():
        typist.settle(column)
    _report_markers([column for column in columns.values() if column.name not in spec.ignore], notes)
    return columns


def _prepared(name: str, values: pl.Series, table: Table, spec: DataSpec) -> Column:
    """The column in one of our types, with the spec's own missing values and merged labels applied."""
    dtype = values.dtype
    as_text = name in spec.categorical or (name in spec.checks and spec.checks[name].type == "text")
    column = Column(name, values, declared=as_text or isinstance(dtype, pl.Categorical | pl.Enum))
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        column.values = pl.Series(
            [None if cell is None else [str(cell)] for cell in values], dtype=pl.List(pl.String)
        )
        return column
    if dtype == pl.Float32 and (spec.missing or name in spec.checks or name in spec.merge):
        values = values.cast(pl.String)  # widened as it is, -99.9 would no longer equal the spec's -99.9
    if dtype == pl.Duration:
        values = values.dt.total_microseconds() / 1e6
    elif dtype == pl.Datetime:
        values = plain_dates(values)
    elif dtype.is_float() or dtype.is_decimal() or dtype == pl.Null:
        values = _whole_if_possible(_without_nan(values.cast(pl.Float64)))
    elif dtype.is_integer() and values.cast(pl.Int64, strict=False).null_count() == values.null_count():
        values = values.cast(pl.Int64)
    elif dtype not in (pl.Boolean, pl.Date) and not (dtype == pl.String and table.separator):
        [values] = trimmed([values.cast(pl.String)])
    if name in spec.merge:
        values = values.cast(pl.String).replace(spec.merge[name])
    column.values = values
    _blank_own_markers(column, spec)
    if values.dtype == pl.String and not column.declared and name != spec.target:
        column.values = _undotted_months(column.values)
    return column


def _undotted_months(text: pl.Series) -> pl.Series:
    """01.2024 and 2024.01 as 2024-01, or they would pass for numbers, and their dot for the decimal mark."""
    first = next((cell for cell in text.head(50) if cell and cell.lower() not in MARKERS), "")
    for form in _DOTTED_MONTHS:
        if re.match(form, first) and (text.str.contains(form) | text.is_in(markers_in(text))).all():
            return text.str.replace(form, "${year}-${month}")
    return text


def _blank_own_markers(column: Column, spec: DataSpec) -> None:
    values = column.values
    if spec.missing and (values.dtype == pl.String or values.dtype.is_numeric()):
        amounts = pl.Series(spec.missing).cast(pl.Float64, strict=False).drop_nulls().to_list()
        is_marker = values.cast(pl.Float64, strict=False).is_in(amounts) | values.cast(pl.String).is_in(
            spec.missing
        )
        column.markers += sorted(values.filter(is_marker).unique().cast(pl.String))
        values = blanked(values, is_marker)
        column.values = _whole_if_possible(values) if values.dtype == pl.Float64 else values


def _without_nan(numbers: pl.Series) -> pl.Series:
    return pl.Series(numbers.to_numpy(), nan_to_null=True)


def _whole_if_possible(numbers: pl.Series) -> pl.Series:
    array = numbers.drop_nulls().to_numpy()
    is_whole = (array == np.rint(array)).all() and (np.abs(array) <= 2**53).all()
    return numbers.cast(pl.Int64) if is_whole else numbers


@dataclass
class _Typist:
    table: Table
    spec: DataSpec
    decimal: str | None
    notes: Notes

    def settle(self, column: Column) -> None:
        if column.values.dtype == pl.String:
            self._read_text(column)
            if column.values.dtype.is_numeric():  # only now can -999,0 be seen to be -999
                _blank_own_markers(column, self.spec)
        if column.values.dtype == pl.Float64:
            self._drop_infinities(column)
        if column.values.dtype == pl.Int64 and re.search(r"(?i)(^|[\W_])(date|day)|date$", column.name):
            self._read_packed_dates(column)
        if column.declared and column.name != self.spec.target and not column.values.dtype.is_nested():
            column.values = column.values.cast(pl.String)

    def _find(self, code: str, column: Column, message: str) -> None:
        if column.name not in self.spec.ignore:
            self.notes.find(code, column.name, f'Column "{column.name}" {message}')

    def _read_text(self, column: Column) -> None:
        text = column.values
        if not text.count():
            return
        if (text[0] or "'").startswith("'") and text.str.contains("^'.*'$").all():
            [text] = trimmed([text.str.strip_chars("'")])
            column.values = text
        numbers = _without_nan(text.cast(pl.Float64, strict=False))
        unread = text.filter(numbers.is_null()) if numbers.null_count() > text.null_count() else None
        markers = [] if unread is None else markers_in(unread)
        text = blanked(text, text.is_in(markers)) if markers else text
        is_plain = numbers.null_count() == text.null_count()
        if is_plain and (self.decimal != "," or not text.str.contains(".", literal=True).any()):
            typed = self._as_numbers(column, text, numbers)
            if not column.declared:
                self._doubt_marks(column, text)
        elif column.declared:
            typed = None
        else:
            typed = self._read_spelled_out(column, text)
        if typed is None:
            markers = [marker for marker in markers if marker in MARKERS_IN_TEXT or is_plain]
            typed = blanked(column.values, column.values.is_in(markers))
        elif (
            typed.dtype.is_numeric()
            and self.table.columns[column.name].dtype == pl.String
            and not (self.table.separator or column.declared)
        ):
            self._find("retyped", column, "is stored as text, and was read as numbers.")
        column.values, column.markers = typed, column.markers + markers

    def _as_numbers(self, column: Column, digits: pl.Series, numbers: pl.Series) -> pl.Series | None:
        array = numbers.drop_nulls().to_numpy()
        if (array != np.rint(array)).any():
            return None if column.declared and column.name != self.spec.target else numbers
        if is_code(digits):
            if not column.declared:
                self._find(
                    "digits_as_text", column, "has leading zeros or very many digits, so it stays text."
                )
            return None
        exact = digits.cast(pl.Int64, strict=False)
        return exact if exact.null_count() == numbers.null_count() else _whole_if_possible(numbers)

    def _read_spelled_out(self, column: Column, text: pl.Series) -> pl.Series | None:
        """Booleans, dates, or numbers with separators and units; None for any other text."""
        top = text.drop_nulls().head(1000)
        if top.str.contains("(?i)^(true|false)$").all() and text.str.contains("(?i)^(true|false)$").all():
            return text.str.to_lowercase() == "true"
        if may_be_dates(text) and (dates := self._as_dates(column, text)) is not None:
            return dates
        if column.problem or top.str.contains(r"^\W{0,3}\d").sum() < len(top) / 2:
            return None
        digits = read_numbers(text, self.decimal or ".")
        if self._has_strays(column, text, digits, "numbers"):
            return None
        self._doubt_marks(column, text)
        if self.decimal != "," or text.str.contains("[^-0-9,]").any():
            self._find("retyped", column, "was read as numbers, without its separators, signs or unit.")
        return self._as_numbers(column, digits, digits.cast(pl.Float64))

    def _doubt_marks(self, column: Column, text: pl.Series) -> None:
        if self.decimal is not None:
            return
        rows = where(text.str.contains("[,.]"))
        if len(rows) and fits_either_mark(text):
            mark = "comma" if "," in text[int(rows[0])] else "dot"
            column.problem = (
                f'in column "{column.name}", the {mark} may mark decimals or thousands in '
                f'{self.table.examples(text, rows)}. Set data.decimal to "," or to ".".'
            )

    def _as_dates(self, column: Column, text: pl.Series) -> pl.Series | None:
        readings = read_dates(text)
        order, doubt = choose_order(readings, text.count(), self.spec.day_first, self.spec.year_first)
        dates = readings[order]
        if doubt != "year" and self._has_strays(column, text, dates, "dates"):
            return None
        if doubt and len(differing := where(dates.ne_missing(readings[doubt]))):
            column.problem = (
                f'in column "{column.name}", either the {order} or the {doubt} may come first in '
                f"{self.table.examples(text, differing)}. "
                f"Set data.{'year' if doubt == 'year' else 'day'}_first to true or false."
            )
        elif order == "year" or readings["day"].null_count() != readings["month"].null_count():
            self._find("retyped", column, f"was read as dates with the {order} first.")
        return plain_dates(dates)

    def _has_strays(self, column: Column, text: pl.Series, read: pl.Series, what: str) -> bool:
        """Whether some cells could not be read. A few among many are mistakes, and the user must decide."""
        strays = where(read.is_null() & text.is_not_null())
        share_read = 1 - len(strays) / max(text.count(), 1)
        if not len(strays) or share_read < 0.5 or named_like_id(column.name):
            return bool(len(strays))
        if share_read >= NEARLY_ALL and read.drop_nulls().n_unique() > FEW_LEVELS:
            column.problem = (
                f'column "{column.name}" holds {what}, except in {self.table.examples(text, strays)}. '
                "Mend those cells, list their texts under data.missing, or list the column under "
                "data.categorical or data.ignore."
            )
        else:
            self._find(
                "mixed_column",
                column,
                f'holds {what}, but other text in {plural(len(strays))}, such as "{text[int(strays[0])][:20]}", '
                "so it is read as text. "
                "List that text under data.missing if it stands for a missing value.",
            )
        return True

    def _drop_infinities(self, column: Column) -> None:
        infinite = pl.Series(np.isinf(column.values.to_numpy()))
        if count := int(infinite.sum()):
            column.values = _whole_if_possible(blanked(column.values, infinite))
            self._find("infinite_values", column, f"is infinite in {plural(count)}, which count as missing.")

    def _read_packed_dates(self, column: Column) -> None:
        if (
            column.declared
            or not column.values.count()
            or not column.values.is_between(19000101, 21001231).all()
        ):
            return
        dates = column.values.cast(pl.String).str.to_date("%Y%m%d", strict=False)
        if dates.null_count() == column.values.null_count():
            column.values = dates
            self._find("retyped", column, "was read as dates, with year, month and day run together.")


def _report_markers(columns: list[Column], notes: Notes) -> None:
    for marker in sorted({marker for column in columns for marker in column.markers}):
        names = [column.name for column in columns if marker in column.markers]
        notes.find(
            "missing_markers",
            names[0] if len(names) == 1 else None,
            f'The text "{marker}" counted as missing in {quoted(names)}.',
        )
