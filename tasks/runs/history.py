"""The run folders are the history: read the earlier runs of a study."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.frames import DataFrame, History, build
from foldwise.schemas.result import RunInfo
from foldwise.tasks.reading.table import loosely
from foldwise.tasks.runs.folder import read_frame, read_info

SHOWN_RUNS = 30


@dataclass(frozen=True, eq=False)
class Past:
    run_dir: Path
    info: RunInfo
    report: pl.DataFrame


def stored_runs(study: Path) -> list[tuple[Path, RunInfo]]:
    """Newest first. Whatever else lies in the folder is passed over."""
    runs = []
    for run_dir in study.glob("[!.]*"):
        with suppress(FoldwiseError):
            if isinstance(info := read_info(run_dir), RunInfo):
                runs.append((run_dir, info))
    return sorted(runs, key=lambda run: run[1].started, reverse=True)


def runs_on_target(study: Path, target: str) -> list[tuple[Path, RunInfo]]:
    return [(run_dir, info) for run_dir, info in stored_runs(study) if is_alike(info.target, target)]


def comparable_runs(study: Path, task: str | None, target: str, positive: str | None) -> Iterator[Past]:
    """Newest first. A run with another target or positive class answers another question."""
    for run_dir, info in runs_on_target(study, target):
        if info.task == task and is_alike(info.positive, positive):
            with suppress(FoldwiseError):
                yield Past(run_dir, info, read_frame(run_dir, "report"))


def is_alike(before: object, now: object) -> bool:
    """Of names and labels. Next week's file may spell them in another case."""
    return loosely(str(before)) == loosely(str(now))


def history_frame(runs: list[Past], dataset: str) -> DataFrame[History]:
    """From runs that are newest first."""
    reports = [run.report.with_columns(run_id=pl.lit(run.info.run_id)) for run in reversed(runs)]
    return build(History, pl.concat(reports), dataset=dataset)
