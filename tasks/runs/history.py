"""The run folders are the history: read the earlier runs of a study, and say what has changed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from foldwise.schemas.errors import FoldwiseError, first_few
from foldwise.schemas.frames import DataFrame, History, build
from foldwise.schemas.result import Run, RunInfo
from foldwise.tasks.fitting.catalogue import CATALOGUE
from foldwise.tasks.reading.table import loosely
from foldwise.tasks.runs.folder import read_frame, read_info
from foldwise.tasks.runs.spec_file import load_spec
from foldwise.tasks.runs.stamp import study_values

SHOWN_RUNS = 30
ROLE_KEYS = {"data.ignore", "data.keep", "data.categorical", "data.group", "data.time"}
NAME_KEYS = ROLE_KEYS | {"data.target", "data.positive"}
SOURCE_KEYS = {"data.path", "data.query"}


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


def changes_since(last: Past, run: Run) -> list[str]:
    before, now = last.info, run.info
    changes, keys = [], []
    try:
        keys = _changed_keys(last, run) if before.spec_hash != now.spec_hash else []
    except FoldwiseError:
        changes.append("The spec changed, and the last run's spec.toml cannot be read to say how.")
    only_roles = not ROLE_KEYS.isdisjoint(keys) and SOURCE_KEYS.isdisjoint(keys)
    if before.data_hash != now.data_hash and before.rows == now.rows and only_roles:
        changes.append("The columns in use differ, which the change of spec may explain.")
    elif before.data_hash != now.data_hash:
        rows = (
            f"{before.rows:,} rows became {now.rows:,}"
            if before.rows != now.rows
            else f"still {now.rows:,} rows"
        )
        changes.append(f"The data changed ({rows}).")
    if lost := _lost_features(last, run):
        changes.append(f"No longer a feature: {first_few(lost, 8)}.")
    if keys:
        changes.append(f"The spec changed: {first_few(keys, 8)}.")
    if libraries := [name for name in now.versions if before.versions.get(name) != now.versions[name]]:
        moves = (
            f"{name} {before.versions.get(name, 'absent')} to {now.versions[name]}" for name in libraries
        )
        changes.append(f"Library versions changed: {', '.join(moves)}.")
    changes = changes or ["The data, the spec and the library versions are unchanged."]
    if any(model.use and model.use not in CATALOGUE for model in run.spec.models.values()):
        changes.append("A change inside your own models would not show here.")
    old, new = before.conclusion.leader, now.conclusion.leader
    if old and new and before.metrics[0] == now.metrics[0] and _beats(run, new, old):
        changes.insert(0, f"New leader: {new} now beats {old}, which led the last run.")
    return changes


def _lost_features(last: Past, run: Run) -> list[str]:
    try:
        before = read_frame(last.run_dir, "columns").filter(role="feature")
    except FoldwiseError:
        return []
    now = set(map(loosely, run.columns.filter(role="feature")["column"]))
    return sorted(name for name in before["column"] if loosely(name) not in now)


def _changed_keys(last: Past, run: Run) -> list[str]:
    before, now = study_values(load_spec(last.run_dir / "spec.toml")), study_values(run.spec)
    changed = [key for key in before | now if before.get(key) != now.get(key)]
    return [key for key in changed if key not in NAME_KEYS or not is_alike(before.get(key), now.get(key))]


def _beats(run: Run, leader: str, other: str) -> bool:
    """Any other change of leader is noise."""
    row = run.report.filter(model=other, metric=run.info.metrics[0])
    return leader != other and bool((row["p_adjusted"] <= run.spec.compare.alpha).any())
