"""CSV and its kin, and ARFF, as columns of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from foldwise.schemas.arrays import Ints
from foldwise.schemas.data_spec import DataSpec
from foldwise.schemas.errors import FoldwiseError
from foldwise.tasks.reading.layout import TOP_ROWS, data_rows, find_table, names_target
from foldwise.tasks.reading.markers import trimmed
from foldwise.tasks.reading.notes import Notes
from foldwise.tasks.reading.table import Table, name_columns
from foldwise.tasks.stats.words import plural

SEPARATORS = [",", ";", "\t", "|", " "]
Record = tuple[int, list[str]]  # the line on which a row starts, and its cells

_ATTRIBUTE = re.compile(r"""^\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(\S)""", re.I | re.M)


def read_delimited(text: str, spec: DataSpec, notes: Notes) -> Table:
    if announced := re.match(r'"?sep=(.)"? *\n', text, re.IGNORECASE):
        text = text[announced.end() - 1 :]
    separator = spec.separator or (announced[1] if announced else _find_separator(_top_lines(text), spec))
    if spec.separator is None:
        notes.choose("separator", separator, "it splits the lines into columns")
    else:
        _check_separator(separator, _top_lines(text), spec)
    top = list(islice(_records(text, separator), TOP_ROWS))
    start, header = find_table([cells for _, cells in top], spec, notes)
    names, body = (top[start][1], top[start + 1 :]) if header else ([], top[start:])
    if not body:
        raise FoldwiseError("there are no rows below the header.")
    width = Counter(len(cells) for _, cells in body).most_common(1)[0][0]
    if header and _lacks_row_names_header(names, [cells for _, cells in body]):
        names = ["", *names]
    needed = max(at + 1 for at, name in enumerate(names) if name.strip()) if header else width
    first_line = body[0][0]
    text = text[sum(len(line) for line in islice(_lines(text), first_line - 1)) :].rstrip("\n")
    regular = _read_regular(text, separator, width, first_line) if width >= needed else None
    columns, lines = regular or _read_any(_records(text, separator, first_line), needed)
    columns = trimmed(columns)
    if header and any(values.null_count() < len(values) for values in columns[len(names) :]):
        _read_any(_records(text, separator, first_line), len(names))  # names the line that is too long
    names = [*names, *[""] * len(columns)][: len(columns)]
    if len(rows := data_rows(columns, names, notes)) < len(lines):
        columns, lines = [values.gather(rows) for values in columns], lines[rows]
    return Table(name_columns(names, columns, notes), lines, "line", separator)


def _lacks_row_names_header(names: list[str], rows: list[list[str]]) -> bool:
    """R's write.table starts each row with its unique name, and the header with nothing."""
    longer = all(len(cells) == len(names) + 1 for cells in rows)
    return longer and any(cells[-1].strip() for cells in rows) and len({c[0] for c in rows}) == len(rows)


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r"[^\n]*\n|[^\n]+", text))


def _top_lines(text: str) -> list[str]:
    return [line for line in islice(_lines(text), TOP_ROWS) if line.strip()]


def _reveals_target(separator: str, top: list[str], spec: DataSpec) -> bool:
    splits = (line.replace('"', "").split(separator) for line in top)
    in_the_rows = any(separator in line for line in top[-2:])
    return in_the_rows and any(len(cells) > 1 and names_target(cells, spec) for cells in splits)


def _check_separator(separator: str, top: list[str], spec: DataSpec) -> None:
    """An export may change its separator under a spec that pins the old one."""
    if spec.header is not False and not _reveals_target(separator, top, spec):
        for other in (mark for mark in SEPARATORS if mark != " " and _reveals_target(mark, top, spec)):
            raise FoldwiseError(
                f"data.separator is {separator!r}, but the header is split by {other!r}. "
                "Remove that key and data.decimal, and both are inferred again."
            )


def _find_separator(top: list[str], spec: DataSpec) -> str:
    for separator in SEPARATORS:
        if _reveals_target(separator, top, spec):
            return separator
    import clevercsv  # a tenth of a second that a file with a header does not need

    sample = "".join(line[:2000].strip(" \n") + "\n" for line in top[-20:])
    dialect = clevercsv.Detector().detect(re.sub("[ \0]+", " ", sample), delimiters=SEPARATORS)
    found: str = dialect.delimiter if dialect and dialect.delimiter else ","
    # In "1, 2" the space separates as evenly as the comma does.
    padded = [mark for mark in SEPARATORS if all(f"{mark} " in line for line in top[-20:])]
    return padded[0] if found == " " and padded else found


def _records(text: str, separator: str, first_line: int = 1, **dialect: Any) -> Iterator[Record]:
    """The rows that are not blank."""
    spaces_after_quote = re.compile(rf'" +(?={re.escape(separator)}|$)')
    lines = (
        line.replace("\t", " ").strip() + "\n" if separator == " " else spaces_after_quote.sub('"', line)
        for line in _lines(text)
    )
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True, **dialect)
    line = first_line
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error:
        raise FoldwiseError(
            f"line {line} opens a quote that does not close at the end of a cell. "
            'Close it, and write a quote inside a quoted cell twice ("").'
        ) from None


def _read_regular(
    text: str, separator: str, width: int, first_line: int
) -> tuple[list[pl.Series], Ints] | None:
    """Polars reads fast, but pads short rows and trips on stray quotes, so every separator must add up."""
    has_quotes = '"' in text
    if (
        separator == " "
        or not separator.isascii()
        or (has_quotes and re.search(f'(?m)(^|\\{separator}) +"', text))
    ):
        return None
    schema = {str(position): pl.String for position in range(width)}
    try:
        frame = pl.read_csv(io.BytesIO(text.encode()), has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    in_cells, breaks = 0, np.zeros(frame.height, dtype=np.int64)
    if has_quotes:
        in_cells = sum(frame.select(pl.all().str.count_matches(separator, literal=True).sum()).row(0))
        breaks += frame.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)))[
            :, 0
        ].to_numpy()
    if text.count(separator) - in_cells != frame.height * (width - 1):
        return None
    return frame.get_columns(), first_line + np.arange(frame.height) + breaks.cumsum() - breaks


def _read_any(records: Iterator[Record], width: int) -> tuple[list[pl.Series], Ints]:
    """Read row by row. Empty cells beyond the last column are stray separators."""
    lines, blocks = [], []
    while block := list(islice(records, 10_000)):
        for line, cells in block:
            if len(cells) < width or any(map(str.strip, cells[width:])):
                raise FoldwiseError(
                    f"line {line} has {plural(len(cells), 'cell')}, but the table has "
                    f"{plural(width, 'column')}. Mend or remove the line, and quote any cell that holds "
                    "the separator. If every line is split wrongly, set data.separator."
                )
        lines += [line for line, _ in block]
        by_column = zip(*(cells[:width] for _, cells in block), strict=True)
        blocks.append([pl.Series(cells, dtype=pl.String) for cells in by_column])
    return [pl.concat(parts) for parts in zip(*blocks, strict=True)], np.array(lines, dtype=np.int64)


def read_arff(text: str, notes: Notes) -> Table:
    """Weka's dense format. SciPy's reader refuses string attributes and labels that are not ASCII."""
    text = re.sub(r"(?m)^[ \t]*%.*", "", text)
    head, *data = re.split(r"(?im)^[ \t]*@data[ \t]*$", text, maxsplit=1)
    attributes = _ATTRIBUTE.findall(head)
    if not attributes or not data or not data[0].strip() or data[0].lstrip().startswith("{"):
        raise FoldwiseError("this is not dense ARFF, with @attribute lines and full rows below @data.")
    quote = max("'\"", key=data[0].count)
    records = _records(data[0], ",", head.count("\n") + 1, quotechar=quote, escapechar="\\")
    cells, lines = _read_any(records, len(attributes))
    columns = [
        values.cast(pl.Categorical if opening == "{" else pl.String)
        for values, (*_, opening) in zip(trimmed(cells), attributes, strict=True)
    ]
    names = ["".join(spellings) for *spellings, _ in attributes]
    return Table(name_columns(names, columns, notes), lines, "line", ",")
