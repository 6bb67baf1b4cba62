"""From a file, a query or a frame to a Table."""

import glob
import gzip
import io
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from foldwise.schemas.data_spec import DataSpec
from foldwise.schemas.errors import FoldwiseError, SourceUnavailable
from foldwise.tasks.reading.database import read_query
from foldwise.tasks.reading.dates import plain_dates
from foldwise.tasks.reading.delimited import read_arff, read_delimited
from foldwise.tasks.reading.notes import Notes, quoted
from foldwise.tasks.reading.table import Table, name_columns


def read_source(spec: DataSpec, frame: object | None, notes: Notes) -> Table:
    if frame is not None:
        return _from_frame(frame, notes)
    if spec.query is not None and spec.path is None:
        return _from_frame(read_query(spec.query, spec.url_env), notes)
    if spec.path is None or spec.query is not None:
        raise FoldwiseError("give either data.path or data.query.")
    if Path(spec.path).is_dir():
        raise FoldwiseError(
            'data.path is a folder. Name a file, or several with a pattern such as "*.parquet".'
        )
    if Path(spec.path).exists():
        return _read_file(Path(spec.path), spec, notes)
    paths = sorted(glob.glob(spec.path, recursive=True))  # noqa: PTH207 (Path.glob takes no absolute pattern)
    if not paths:
        raise SourceUnavailable(f"there is no file {spec.path}.")
    return _read_parts([Path(path) for path in paths], spec, notes)


def _read_parts(paths: list[Path], spec: DataSpec, notes: Notes) -> Table:
    parts: list[Table] = []
    for path in paths:
        try:
            parts.append(_read_file(path, spec, notes, is_part=True))
        except FoldwiseError as error:
            raise type(error)(f"in {path.name}, {error}") from None
        if odd := sorted(parts[0].columns.keys() ^ parts[-1].columns.keys()):
            raise FoldwiseError(
                f"{paths[0].name} and {path.name} do not both have {quoted(odd)}. "
                "Narrow data.path to files with the same columns."
            )
        spec = spec.model_copy(update=notes.pinned)  # one dialect is pinned, so it must serve for all
    stacked = {name: _stack(name, [part.columns[name] for part in parts]) for name in parts[0].columns}
    places = np.arange(sum(len(part.places) for part in parts)) + 1
    return Table(stacked, places, separator=parts[0].separator)


def _stack(name: str, parts: list[pl.Series]) -> pl.Series:
    """Parts of unlike types become text, which is then typed like any other. Polars would make dates numbers."""
    parts = [_stackable(part) for part in parts]
    types = {part.dtype for part in parts if part.dtype != pl.Null}
    are_alike = all(one.is_numeric() or one == pl.Boolean for one in types) or types <= {
        pl.Date,
        pl.Datetime("us"),
    }
    try:
        if len(types) > 1 and not are_alike and not any(one.is_nested() for one in types):
            parts = [part.cast(pl.String) for part in parts]
        return (
            pl.concat([part.to_frame("part") for part in parts], how="vertical_relaxed").to_series().alias("")
        )
    except pl.exceptions.PolarsError:
        raise FoldwiseError(
            f'column "{name}" has the types {quoted(sorted(map(str, types)))} in different files. Save it as one type.'
        ) from None


def _stackable(part: pl.Series) -> pl.Series:
    if not part.count() or (part.dtype.is_float() and part.is_nan().all()):  # its writer had to guess a type
        return pl.Series(dtype=pl.Null).clear(len(part))
    if part.dtype == pl.Duration:
        return part.dt.cast_time_unit("us")
    if part.dtype == pl.Datetime:
        return plain_dates(part)
    return part.cast(pl.Categorical) if part.dtype == pl.Enum else part


def _read_file(path: Path, spec: DataSpec, notes: Notes, is_part: bool = False) -> Table:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        if suffix in (".parquet", ".pq"):
            return _from_frame(pl.read_parquet(path, glob=False, hive_partitioning=is_part), notes)
        if suffix in (".arrow", ".feather", ".ipc"):
            return _from_frame(pl.read_ipc(path.read_bytes()), notes)
        if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            from foldwise.tasks.reading.workbook import read_workbook  # fastexcel imports pyarrow

            return read_workbook(path, spec, notes)
        text = _read_text(path, spec.encoding or "utf-8")
        if suffix in (".jsonl", ".ndjson"):
            return _from_frame(_read_json_lines(text), notes)
    except (pl.exceptions.PolarsError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise FoldwiseError(
            f"the file is damaged, or not what its name says: {str(error).splitlines()[0]}"
        ) from None
    except OSError as error:
        raise SourceUnavailable(f"the file cannot be opened: {error.strerror or error}.") from None
    return read_arff(text, notes) if suffix == ".arff" else read_delimited(text, spec, notes)


def _read_json_lines(text: str) -> pl.DataFrame:
    if "NaN" in text or "Infinity" in text:  # Python's json writes these bare, which Polars refuses
        text = re.sub(r'("(?:[^"\\]|\\.)*")|NaN|-?Infinity', lambda found: found[1] or f'"{found[0]}"', text)
    return pl.read_ndjson(io.StringIO(text), infer_schema_length=None)


def _read_text(path: Path, encoding: str) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as file:
            return file.read().removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise FoldwiseError(
            f'the file cannot be read as "{encoding}" text. Set data.encoding to the encoding that it was '
            'saved in, such as "cp1252", "cp949" or "utf-16".'
        ) from None


def _from_frame(frame: Any, notes: Notes) -> Table:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        columns = frame.get_columns()
    elif hasattr(frame, "iloc") and hasattr(frame, "columns"):
        if frame.index.inferred_type == "period":
            frame = frame.to_timestamp()
        is_dates = frame.index.inferred_type.startswith("date")
        if any(name not in frame.columns and (is_dates or name is not None) for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)  # such an index holds data
        columns = [_from_pandas(values) for _, values in frame.items()]
    else:
        raise FoldwiseError(f"the table must be a Polars or pandas DataFrame, not {type(frame).__name__}.")
    return Table(name_columns(frame.columns, columns, notes), np.arange(len(frame)) + 1)


def _from_pandas(values: Any) -> pl.Series:
    """`polars.from_pandas` needs pyarrow for anything but plain NumPy columns."""
    if getattr(values.dtype, "tz", None) is not None:
        values = values.dt.tz_convert(None)
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biufmM":
        kind = values.dtype.kind
        return pl.Series(values.to_numpy(dtype=f"{kind}8[us]" if kind in "mM" else None))
    cells = [None if gone else cell for cell, gone in zip(values.tolist(), values.isna(), strict=True)]
    types = {type(cell) for cell in cells} - {type(None)}
    if types & {list, tuple, dict, set, bytes, np.ndarray}:
        return pl.Series([None if cell is None else [str(cell)] for cell in cells])
    if values.dtype.name != "category" and types in ({bool}, {float}):
        return pl.Series(cells)
    text = pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    if values.dtype.name == "category":
        return text.cast(pl.Categorical)
    whole = text.cast(pl.Int64, strict=False)
    return whole if types == {int} and whole.null_count() == text.null_count() else text
