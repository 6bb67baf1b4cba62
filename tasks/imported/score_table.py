"""Checks on a long table of scores that another tool made."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import polars as pl

from foldwise.schemas.data_spec import DataSpec
from foldwise.schemas.design import Design
from foldwise.schemas.errors import FoldwiseError, suggest
from foldwise.schemas.result import RunInfo
from foldwise.tasks.reading.kinds import type_columns
from foldwise.tasks.reading.notes import Notes
from foldwise.tasks.reading.sources import read_source
from foldwise.tasks.reading.table import as_frame
from foldwise.tasks.runs.folder import read_frame, read_info
from foldwise.tasks.stats.metrics import METRICS
from foldwise.tasks.stats.words import listed

KEYS = ("dataset", "metric", "model", "repeat", "fold")
UNDEFINED = ["", "na", "nan", "null", "none"]


class Stored(NamedTuple):
    """What a run folder records, and its scores cannot show."""

    design: Design
    failed: list[str]
    flag_all: dict[str, float]


def stored_run(source: object) -> Stored | None:
    path = Path(source) if isinstance(source, str | Path) else None
    folder = path.parent if path and path.name == "scores.parquet" else path
    if folder is None or not (folder / "run.json").exists():
        return None
    if not isinstance(info := read_info(folder), RunInfo):
        raise FoldwiseError(
            f"{folder} is not one table's run. A batch's folder has its comparison in report.html already."
        )
    if info.design.method == "loocv":
        raise FoldwiseError("That run used leave-one-out, which supports no test. Run it with folds.")
    failed = read_frame(folder, "report").filter(verdict="failed")["model"]
    return Stored(info.design, failed.unique(maintain_order=True).to_list(), info.conclusion.flag_all)


def read_scores(source: object) -> pl.DataFrame:
    """From a path or a frame, by the reader of any other table."""
    if isinstance(source, str | Path) and Path(source, "scores.parquet").exists():  # a run folder
        source = Path(source, "scores.parquet")
    elif isinstance(source, str | Path) and Path(source).is_dir():
        raise FoldwiseError(f"{source} is a folder, but holds no run. Name a run's folder, or a table.")
    is_path = isinstance(source, str | Path)
    spec, notes = DataSpec(path=str(source) if is_path else None, target="value"), Notes()
    table = read_source(spec, None if is_path else source, notes)
    names = {name.lower(): name for name in table.columns}
    keys = [names[key] for key in KEYS if key in names]
    columns = type_columns(table, spec.model_copy(update={"categorical": keys}), notes)
    if "value" in names and (value := columns[names["value"]]).problem and value.kind == "numeric":
        raise FoldwiseError(
            'In column "value", a comma or a dot may mark decimals or thousands. '
            "Save the scores with commas between the cells, and with decimal points."
        )
    return as_frame({lower: columns[name].values for lower, name in names.items()})


def tidy(frame: pl.DataFrame) -> pl.DataFrame:
    """The key columns as text and `value` as a number, with one row for each score."""
    if "scheme" in frame.columns and "cv" in frame["scheme"].cast(pl.String):
        frame = frame.filter(pl.col("scheme").cast(pl.String) == "cv")
    if "dataset" not in frame.columns:
        frame = frame.with_columns(dataset=pl.lit("scores"))
    several = frame["dataset"].n_unique() > 1
    for name in ["model", "metric", "value"] + ["fold"] * (not several):
        if name not in frame.columns:
            raise FoldwiseError(
                f'The scores have no column "{name}", only {listed(frame.columns)}. '
                "Give a long table of model, fold, metric and value, with repeat and dataset if they apply."
            )
    if frame.is_empty():
        raise FoldwiseError("The scores have no rows.")
    keys = frame.select(pl.col(name).cast(pl.String) for name in KEYS if name in frame.columns)
    for column in keys:
        if column.has_nulls():
            row = column.is_null().arg_true()[0] + 1
            raise FoldwiseError(f'Column "{column.name}" of the scores is empty in row {row}. Fill it in.')
    if (twice := keys.filter(keys.is_duplicated())).height:
        where = ", ".join(f'{name} "{value}"' for name, value in twice.row(0, named=True).items())
        raise FoldwiseError(
            f"There are two scores for {where}. Tell them apart with a repeat or dataset column."
        )
    if keys["model"].n_unique() < 2:
        raise FoldwiseError(f'The scores are all of one model, "{keys["model"][0]}". A comparison needs two.')
    scores = keys.with_columns(value=_numbers(frame["value"]))
    _check_ranges(scores)
    return scores


def _check_ranges(scores: pl.DataFrame) -> None:
    """Percentages would be misread, and scikit-learn's negated losses would crown the wrong model."""
    for name in set(scores["metric"]) & METRICS.keys():
        (low, high), value = METRICS[name].bounds, pl.col("value")
        own = scores.filter(value.is_finite(), metric=name)
        outside = own.filter(~value.is_between(low - 1e-9, high + 1e-9))
        if outside.height:
            raise FoldwiseError(
                f"{name} runs from {low:g} to {high:g}, but {outside['model'][0]} has {outside['value'][0]:g}. "
                "Give shares, not percentages, and losses with their natural sign."
            )


def _numbers(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric():
        return column.cast(pl.Float64)
    text = column.cast(pl.String).str.strip_chars()
    numbers = text.cast(pl.Float64, strict=False)
    if len(bad := text.filter(numbers.is_null() & ~text.str.to_lowercase().is_in(UNDEFINED))):
        raise FoldwiseError(
            f'Column "value" holds "{bad[0]}". Give numbers, and leave an undefined score empty.'
        )
    return numbers


def directions(metrics: list[str], higher_is_better: Mapping[str, bool]) -> dict[str, int]:
    """1 where higher is better, and -1 where lower is."""
    for name in higher_is_better:
        if name not in metrics:
            raise FoldwiseError(f'The scores have no metric "{name}". {suggest(name, metrics)}')
    known = {name: metric.higher_is_better for name, metric in METRICS.items()} | dict(higher_is_better)
    for name in metrics:
        if name not in known:
            raise FoldwiseError(
                f'Is a higher or a lower "{name}" better? Say so with --higher {name} or --lower {name} '
                "(in Python, higher_is_better)."
            )
    return {name: 1 if known[name] else -1 for name in metrics}


def by_split(scores: pl.DataFrame) -> tuple[list[tuple[str, ...]], dict[str, list[float | None]]]:
    """One data set's splits for one metric, and each model's scores on them. All must share the splits."""
    names = [name for name in ("repeat", "fold") if name in scores.columns]
    cells: dict[str, dict[tuple[str, ...], float | None]] = {}
    for model, value, *labels in scores.select("model", "value", *names).rows():
        cells.setdefault(model, {})[tuple(labels)] = value
    # By length first, so that fold 10 follows fold 9.
    splits = sorted(
        {split for own in cells.values() for split in own}, key=lambda s: [(len(x), x) for x in s]
    )
    for model, own in cells.items():
        if missing := next((split for split in splits if split not in own), None):
            where = ", ".join(f"{name} {label}" for name, label in zip(names, missing, strict=True))
            raise FoldwiseError(
                f'The models were scored on different folds: in "{scores["dataset"][0]}", {model} has no '
                f"{scores['metric'][0]} for {where}. Score all models on the same splits; "
                "give an undefined score a row with an empty value."
            )
    return splits, {model: [own[split] for split in splits] for model, own in cells.items()}


def design_of(splits: list[tuple[str, ...]], folds: int | None, test_share: float | None) -> Design | None:
    """From the options, or else from the repeat column. None when neither says, for we never guess."""
    if folds is not None and test_share is not None:
        raise FoldwiseError("Give --folds for cross-validation or --test-share for holdouts, not both.")
    if test_share is not None:
        if not 0 < test_share < 1:
            raise FoldwiseError(
                f"--test-share is {test_share}, but it must lie between 0 and 1, such as 0.2."
            )
        return _design(1, len(splits), test_share)
    if folds is not None and (folds < 2 or len(splits) % folds):
        raise FoldwiseError(
            f"--folds is {folds}, but it must be at least 2 and divide the {len(splits)} splits."
        )
    if len(splits[0]) == 2:
        repeats = [repeat for repeat, _ in splits]
        sizes = sorted({repeats.count(repeat) for repeat in set(repeats)})
        if len(sizes) > 1:
            raise FoldwiseError(f"The repeats have from {sizes[0]} to {sizes[-1]} folds. Give whole repeats.")
        if sizes[0] > 1:
            if folds not in (None, sizes[0]):
                raise FoldwiseError(
                    f"--folds is {folds}, but each repeat has {sizes[0]} folds. Leave it out."
                )
            folds = sizes[0]
    return _design(folds, len(splits) // folds, 1 / folds) if folds else None


def _design(folds: int, repeats: int, share: float) -> Design:
    return Design(
        method="holdout" if folds == 1 else "five_by_two" if (repeats, folds) == (5, 2) else "kfold",
        folds=folds,
        repeats=repeats,
        rounds=0,
        test_share=share,
        test_to_train=share / (1 - share),
    )
