"""The commands that only print a table: models, metrics, history and compare."""

from pathlib import Path

import polars as pl

from foldwise.schemas.errors import FoldwiseError, suggest
from foldwise.tasks.fitting.catalogue import CATALOGUE, default_roster
from foldwise.tasks.render.facts import digits
from foldwise.tasks.render.terminal import print_frame
from foldwise.tasks.render.text import plain
from foldwise.tasks.runs.folder import read_frame
from foldwise.tasks.runs.history import SHOWN_RUNS, Past, comparable_runs, stored_runs
from foldwise.tasks.stats.metrics import METRICS
from foldwise.tasks.stats.words import plural


def print_models() -> None:
    defaults = {*default_roster(True), *default_roster(False)}
    rows = [
        {
            "model": name,
            "tasks": "both"
            if entry.classifier and entry.regressor
            else "classes"
            if entry.classifier
            else "numbers",
            "default": "yes" * (name in defaults),
            "what it is": entry.summary + " (not installed)" * (not entry.installed),
        }
        for name, entry in CATALOGUE.items()
    ]
    print_frame(pl.DataFrame(rows))


def print_metrics() -> None:
    rows = [
        {
            "metric": name,
            "better": "higher" if m.higher_is_better else "lower",
            "needs": m.needs,
            "meaning": m.meaning,
        }
        for name, m in METRICS.items()
    ]
    print_frame(pl.DataFrame(rows))


def print_comparison(verdict: str, notes: list[str], comparisons: pl.DataFrame, ranks: pl.DataFrame) -> None:
    print(verdict, *notes, "", sep="\n")
    if ranks.height:
        print_frame(ranks.select("metric", "model", "mean_rank"))
        print()
    shown = ["metric", "model_a", "model_b", "test", "difference", "ci_low", "ci_high", "p_adjusted"]
    deciding = comparisons.filter("decides")
    if ranks.height:  # each data set's own tests are in --json
        deciding = deciding.filter(dataset="*")
    print_frame(deciding.filter(pl.col("metric") == pl.col("metric").first()).select(shown))


def print_history(studies: list[Path], metrics: list[str] | None) -> None:
    stored = {study: found for study in studies if (found := stored_runs(study))}
    if not stored:
        advice = " Name a spec, or a study's folder such as runs/NAME." * studies[0].is_file()
        raise FoldwiseError(f"There are no runs in {studies[0]}.{advice}")
    for study, all_runs in stored.items():
        last = all_runs[0][1]
        runs = list(comparable_runs(study, last.task, last.target, last.positive))
        others = len(all_runs) - len(runs)
        left_out = f" Not shown: {others} with another target or positive class." * bool(others)
        print(f"{last.name}: {plural(len(runs), 'run')}.{left_out}")
        runs = runs[:SHOWN_RUNS][::-1]
        for run in runs:
            gates = "" if not run.info.gates else " Gates passed." if run.info.passed else " A gate FAILED."
            print(
                f"\n{run.info.run_id}{gates} {run.info.verdict}",
                *_warnings(run),
                *run.info.changes,
                sep="\n  ",
            )
        known = runs[-1].report["metric"].unique(maintain_order=True).to_list()
        for metric in set(metrics or ()) - set(known):
            raise FoldwiseError(f'{last.name} has no metric "{metric}". {suggest(metric, known)}')
        print()
        print_frame(_scores_over_time(runs, metrics or last.metrics))


def _warnings(run: Past) -> list[str]:
    try:
        serious = read_frame(run.run_dir, "findings").filter(severity="serious")
    except FoldwiseError as error:
        return [str(error)]
    return [f"Warning: {plain(message)}" for message in serious["message"]]


def _scores_over_time(runs: list[Past], metrics: list[str]) -> pl.DataFrame:
    """A row for each model and run, with each metric's estimate and interval."""
    reports = pl.concat(run.report.with_columns(run=pl.lit(run.info.run_id)) for run in runs)
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for metric in metrics:
        show = digits(reports, metric)
        for row in reports.filter(metric=metric).iter_rows(named=True):
            cells = rows.setdefault((row["model"], row["run"]), {"model": row["model"], "run": row["run"]})
            cells[METRICS[metric].label] = show.interval(row["estimate"], row["ci_low"], row["ci_high"])
    return pl.DataFrame([rows[key] for key in sorted(rows)], infer_schema_length=None)
