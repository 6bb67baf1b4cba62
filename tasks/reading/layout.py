"""Where the table lies in a text file or a sheet: below a title, under a header, between empty rows."""

import re
from collections.abc import Sequence
from math import isclose

import numpy as np
import polars as pl

from foldwise.schemas.arrays import Floats, Ints
from foldwise.schemas.data_spec import DataSpec
from foldwise.schemas.errors import FoldwiseError
from foldwise.tasks.reading.markers import MARKERS
from foldwise.tasks.reading.notes import Notes
from foldwise.tasks.reading.numerals import read_numbers
from foldwise.tasks.reading.table import loosely, where
from foldwise.tasks.stats.words import plural

TOP_ROWS = 60  # the header is looked for among these
Rows = Sequence[Sequence[str]]

_NUMBER = re.compile(r"'?[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?'?")
_AMOUNT = re.compile(r"\W*\d[\d.,' ]*\W*")
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


def names_target(row: Sequence[str], spec: DataSpec) -> bool:
    return f"\0{loosely(spec.target)}\0" in loosely("\0".join(["", *row, ""]))


def find_table(top: Rows, spec: DataSpec, notes: Notes) -> tuple[int, bool]:
    """The table's first row among the top rows, and whether it is a header."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in top]
    if not any(filled):
        raise FoldwiseError("there are no rows.")
    usual = np.median([count for count in filled if count][-10:])
    start = next(at for at, count in enumerate(filled) if count >= min(usual, 2))
    header, reason = False, "the first row looks like the others"
    if spec.header is not False:
        wide = [at for at, count in enumerate(filled) if count > usual / 2]
        naming = [at for at in wide if names_target(top[at], spec)]
        # A word that recurs down the table is a value, unless the whole header recurs with it.
        if naming and (spec.header or all(top[at] == top[naming[-1]] for at in naming[1:])):
            start, header, reason = naming[0], True, "a row names the target"
        elif spec.header or _looks_like_names(top[wide[0]], top[wide[0] + 1 :], spec):
            start, header, reason = wide[0], True, "the first row looks like names"
    if spec.header is None:
        notes.choose("header", header, reason)
    if above := np.count_nonzero(filled[:start]):
        notes.find(
            "lines_above_table", None, f"Reading skipped {plural(int(above), 'line')} above the table."
        )
    return start, header


def _looks_like_names(first: Sequence[str], below: Rows, spec: DataSpec) -> bool:
    for position, cell in enumerate(map(str.strip, first)):
        if cell and cell.lower() not in MARKERS and not _NUMBER.fullmatch(cell):
            under = [row[position].strip() for row in below if position < len(row)]
            if sum(bool(_NUMBER.fullmatch(value)) for value in under) > 0.8 * len(under):
                return True
    numbered_target = re.fullmatch(r"column\d+", loosely(spec.target))
    return not numbered_target and not any(_NUMBER.fullmatch(cell.strip()) for cell in first)


def data_rows(columns: list[pl.Series], names: Sequence[str], notes: Notes) -> Ints:
    """The positions of the rows that are not empty, a repeat of the header, or a closing total."""
    is_data = np.zeros(len(columns[0]), dtype=bool)
    for values in columns:
        is_data |= values.is_not_null().to_numpy()
        if is_data.all():
            break
    headers = where(pl.Series(is_data))
    for name, values in zip(names, columns, strict=True):
        if len(headers):
            headers = headers[where(values.gather(headers).cast(pl.String).fill_null("") == name.strip())]
    if len(headers):
        is_data[headers] = False
        notes.find("rows_skipped", None, f"Reading skipped {plural(len(headers))} repeating the header.")
    rows = np.flatnonzero(is_data)
    if len(rows) > 2 and (_is_total(columns, int(rows[-1])) or _holds_sums(columns, rows)):
        notes.find("rows_skipped", None, "The last row is a total, so it was skipped.")
        return rows[:-1]
    return rows


def _is_total(columns: list[pl.Series], row: int) -> bool:
    cells = ((values, values[row]) for values in columns)
    return any(
        isinstance(cell, str) and _TOTAL.fullmatch(cell) and (values == cell).sum() == 1
        for values, cell in cells
    )


def _holds_sums(columns: list[pl.Series], rows: Ints) -> bool:
    """Whether the last row is a total by its numbers: one is clearly a sum, and most are a sum or a mean."""
    amounts = [values for values in columns if values.dtype.is_numeric() or values.dtype == pl.String]
    amounts = [values for values in amounts if _AMOUNT.fullmatch(str(values[int(rows[-1])]))]
    if not any(_clearly_ends_in_its_sum(values, rows) for values in amounts):
        return False
    summaries = 0
    for values in amounts:
        every = _numbers(values.gather(rows))
        filled = int(np.isfinite(every[:-1]).sum()) or 1  # a spreadsheet's mean skips blanks
        summaries += any(isclose(np.nansum(every[:-1]) / n, every[-1], rel_tol=1e-2) for n in (1, filled))
    return summaries > len(amounts) / 2


def _clearly_ends_in_its_sum(values: pl.Series, rows: Ints) -> bool:
    tail = np.nan_to_num(_numbers(values.gather(rows[-100:])))
    if np.abs(tail).argmax() != len(tail) - 1:  # which also spares a large table
        return False
    every = np.nan_to_num(_numbers(values.gather(rows)))
    return int(np.count_nonzero(every)) > 4 and isclose(every[:-1].sum(), every[-1], rel_tol=1e-3)


def _numbers(values: pl.Series) -> Floats:
    text = values.cast(pl.String)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        numbers = read_numbers(text, ".").cast(pl.Float64)
    return numbers.to_numpy()
