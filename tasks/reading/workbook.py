"""One sheet of a workbook."""

import logging
from functools import partial
from pathlib import Path

import fastexcel
import polars as pl

from foldwise.schemas.data_spec import DataSpec
from foldwise.schemas.errors import FoldwiseError, suggest
from foldwise.tasks.reading.layout import TOP_ROWS, data_rows, find_table, names_target
from foldwise.tasks.reading.markers import trimmed
from foldwise.tasks.reading.notes import Notes
from foldwise.tasks.reading.table import Table, name_columns, where

logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)  # it warns of every empty column


def read_workbook(path: Path, spec: DataSpec, notes: Notes) -> Table:
    try:
        book = fastexcel.read_excel(path)
        sheet = _choose_sheet(book, spec, notes)
        top = _top_rows(book, sheet)
        start, header = find_table(top, spec, notes)
        columns = trimmed(_read_cells(book, sheet, skip=start + header))
    except fastexcel.FastExcelError as error:
        raise FoldwiseError(f"this cannot be read as a workbook: {str(error).splitlines()[0]}") from None
    names = top[start] if header else [""] * len(columns)
    rows = data_rows(columns, names, notes)
    named = name_columns(names, [values.gather(rows) for values in columns], notes)
    return Table(named, rows + start + header + 1)


def _read_cells(book: fastexcel.ExcelReader, sheet: str, skip: int) -> list[pl.Series]:
    load = partial(book.load_sheet, sheet, header_row=None, skip_rows=skip, schema_sample_rows=None)
    columns = load().to_polars().get_columns()
    if mixed := [at for at, values in enumerate(columns) if values.dtype == pl.String]:
        # Among text, fastexcel rounds a number to nine decimals.
        exact = load(dtypes="float").to_polars()
        for at in mixed:
            rounded = where(columns[at].cast(pl.Float64, strict=False) != exact[:, at])
            columns[at] = columns[at].scatter(rounded, exact[:, at].gather(rounded).cast(pl.String))
    return columns


def _top_rows(book: fastexcel.ExcelReader, sheet: str) -> list[list[str]]:
    top = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=TOP_ROWS, dtypes="string")
    return [[cell or "" for cell in row] for row in top.to_polars().rows()]


def _heads(top: list[list[str]], spec: DataSpec) -> bool:
    """Whether the target is in the header. A data dictionary names it too, but in a row like those above."""
    widths = [sum(map(bool, row)) for row in top]
    at = next(at for at, row in enumerate(top) if names_target(row, spec))
    return widths[at] > max(widths[:at], default=0)


def _choose_sheet(book: fastexcel.ExcelReader, spec: DataSpec, notes: Notes) -> str:
    sheets = book.sheet_names
    if spec.sheet is None:
        tops = [_top_rows(book, sheet) for sheet in sheets]
        naming = [any(names_target(row, spec) for row in top) and len(top) > 2 for top in tops]
        best = max(
            range(len(sheets)),
            key=lambda at: (naming[at], _heads(tops[at], spec) if naming[at] else len(tops[at])),
        )
        several = f"; {sum(naming)} sheets do, and no other is read" if sum(naming) > 1 else ""
        notes.choose("sheet", sheets[best], f"it names the target{several}" if any(naming) else "it has rows")
        return sheets[best]
    if str(spec.sheet) in sheets:
        return str(spec.sheet)
    if isinstance(spec.sheet, int) and 1 <= spec.sheet <= len(sheets):
        return sheets[spec.sheet - 1]
    raise FoldwiseError(
        f'data.sheet is "{spec.sheet}", but there is no such sheet. {suggest(str(spec.sheet), sheets)}'
    )
