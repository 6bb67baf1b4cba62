"""From a `[data]` table to a Dataset."""

import hashlib
from pathlib import Path

import numpy as np
import polars as pl

from foldwise.schemas.data_spec import DataSpec
from foldwise.schemas.dataset import Choice, Dataset
from foldwise.schemas.errors import FoldwiseError, SourceUnavailable, suggest
from foldwise.schemas.frames import Columns, Findings, build


def load_dataset(spec: DataSpec, *, name: str, folder: Path, table: object | None = None) -> Dataset:
    if table is None:
        path = Path(spec.path or "")
        if not path.exists():
            raise SourceUnavailable(f"{path}: there is no such file.")
        parquet = path.suffix == ".parquet"
        frame = pl.read_parquet(path) if parquet else pl.read_csv(path, infer_schema_length=None, null_values="NA")
    elif isinstance(table, pl.DataFrame | pl.LazyFrame):
        frame = table.lazy().collect()
    else:
        frame = pl.from_pandas(table)  # type: ignore[call-overload]
    if spec.target not in frame.columns:
        raise FoldwiseError(f'{name}: there is no column "{spec.target}". {suggest(spec.target, frame.columns)}')
    rows = frame[spec.target].is_not_null().arg_true().to_numpy().astype(np.int64)
    frame = frame[rows]
    target = frame[spec.target]
    task = spec.task or ("regression" if target.dtype.is_numeric() and target.n_unique() > 20 else "classification")
    classes, positive, y = (), None, target.to_numpy()
    if task == "classification":
        classes = tuple(target.unique().sort().cast(pl.String))
        y = target.rank("dense").to_numpy().astype(np.int64) - 1
        if len(classes) == 2:
            usual = classes in (("0", "1"), ("no", "yes"), ("false", "true"))
            positive = 1 if usual else int(np.bincount(y).argmin())
            positive = positive if spec.positive is None else classes.index(str(spec.positive))
    else:
        y = y.astype(np.float64)
    roles = dict.fromkeys(frame.columns, "feature") | dict.fromkeys([*spec.ignore, "rownames"], "ignored")
    roles |= {spec.target: "target", spec.group or "": "group", spec.time or "": "time"}
    columns = [
        {"column": c.name, "role": roles[c.name], "kind": "numeric" if c.dtype.is_numeric() else "categorical",
         "missing": c.null_count(), "distinct": c.n_unique()} for c in frame
    ]  # fmt: skip
    groups, times = (frame[c].rank("dense").to_numpy().astype(np.int64) - 1 if c else None for c in (spec.group, spec.time))
    return Dataset(
        name=name,
        spec=spec.model_copy(update={"task": task, "positive": None if positive is None else classes[positive]}),
        features=pl.DataFrame([c for c in frame if roles[c.name] == "feature"]),
        target=target, y=y, classes=classes, positive=positive, rows=rows, groups=groups, times=times,
        columns=build(Columns, columns, dataset=name),
        findings=build(Findings, [], dataset=name),
        choices=(Choice(key="data.task", value=task, reason="from the target's values"),),
        digest=hashlib.sha256(frame.write_csv().encode()).hexdigest(),
    )  # fmt: skip
