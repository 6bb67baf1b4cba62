"""Rank the models across a batch's tables, and write the batch's folder."""

from datetime import datetime
from pathlib import Path

import polars as pl

from foldwise.schemas.frames import Comparisons, build
from foldwise.schemas.result import FRAMES, Batch, BatchInfo, Run, TableSummary
from foldwise.schemas.spec import Spec
from foldwise.tasks.render.files import render_batch
from foldwise.tasks.runs.folder import parquet_files, save
from foldwise.tasks.runs.spec_text import spec_text
from foldwise.tasks.runs.stamp import stamp
from foldwise.tasks.stats.ranking import rank_across
from foldwise.tasks.tracking import task


@task("summarise", after="runs")
def summarise_batch(runs: list[Run], errors: dict[str, str], spec: Spec, started: datetime) -> Batch:
    # Relaxed, because the predictions of a batch with both tasks can only share a column as text.
    frames = {
        name: pl.concat([getattr(run, name) for run in runs], how="vertical_relaxed") for name in FRAMES
    }
    ranked = pl.concat([run.report.filter(metric=run.info.metrics[0]) for run in runs])
    ranks, across, verdict = rank_across(
        ranked.select("dataset", "model", "metric", value="estimate"), spec.compare.alpha
    )
    comparisons = build(Comparisons, pl.concat([frames["comparisons"], across]))

    summaries = {name: TableSummary(name=name, error=error) for name, error in errors.items()}
    pages = {}
    for number, run in enumerate(runs, start=1):
        page = f"tables/{number}.html"  # a copy, so that the batch's folder can be sent on by itself
        pages[page] = (run.run_dir / "report.html").read_bytes()
        summaries[run.info.name] = TableSummary(
            name=run.info.name,
            page=page,
            rows=run.info.rows,
            metric=run.info.metrics[0],
            verdict=run.verdict,
            serious_findings=run.findings.filter(severity="serious")["message"].to_list(),
            failed_gates=run.failed_gates,
            failures=run.failures,
        )

    def make(run_dir: Path) -> tuple[Batch, dict[str, bytes]]:
        tables = [summaries[table.name or ""] for table in spec.datasets]
        repeatable = all(run.info.command for run in runs)
        info = BatchInfo(**stamp(spec, run_dir, started, repeatable), verdict=verdict, tables=tables)
        batch = Batch(run_dir, info, spec, frames["scores"], frames["report"], comparisons, ranks)
        files = (
            render_batch(batch) | pages | parquet_files(frames | {"comparisons": comparisons, "ranks": ranks})
        )
        return batch, files | {
            "spec.toml": spec_text(spec).encode(),
            "run.json": info.model_dump_json(indent=2).encode(),
        }

    return save(spec.out / spec.name, started, make)
