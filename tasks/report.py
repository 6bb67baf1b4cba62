"""Put the frames together as a run, render its reports, and write its folder."""

from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from foldwise.schemas import frames
from foldwise.schemas.conclusion import Conclusion
from foldwise.schemas.dataset import Dataset
from foldwise.schemas.fitted import FittedModel
from foldwise.schemas.frames import DataFrame, build
from foldwise.schemas.result import FRAMES, GateResult, RunInfo
from foldwise.tasks.fitting.gather import predictions_frame
from foldwise.tasks.fitting.plan import Plan
from foldwise.tasks.render.evaluation import Evaluation
from foldwise.tasks.render.files import render_run
from foldwise.tasks.runs.changes import changes_since
from foldwise.tasks.runs.folder import parquet_files, save
from foldwise.tasks.runs.history import SHOWN_RUNS, Past, comparable_runs, history_frame
from foldwise.tasks.runs.spec_text import spec_text
from foldwise.tasks.runs.stamp import given_values, stamp
from foldwise.tasks.stats.readings import read_diagnostics
from foldwise.tasks.stats.recommendation import mindful_of_gates
from foldwise.tasks.tracking import log, task


@task("report", after="conclusion diagnostics gates")
def write_report(
    dataset: Dataset,
    plan: Plan,
    models: list[FittedModel],
    conclusion: Conclusion,
    gates: list[GateResult],
    started: datetime,
    *,
    scores: DataFrame[frames.Scores],
    confusion: DataFrame[frames.Confusion],
    comparisons: DataFrame[frames.Comparisons],
    diagnostics: DataFrame[frames.Diagnostics],
    report: DataFrame[frames.Report],
) -> Evaluation:
    spec, study = plan.spec, plan.spec.out / plan.spec.name
    past = list(
        islice(
            comparable_runs(study, dataset.spec.task, dataset.spec.target, dataset.positive_label),
            SHOWN_RUNS - 1,
        )
    )
    conclusion = mindful_of_gates(conclusion, gates, spec.compare.reference)
    tables: dict[str, Any] = {
        "columns": dataset.columns,
        "findings": pl.concat([dataset.findings, _warnings(models, plan, dataset)]),
        "fits": pl.concat([model.fits for model in models]),
        "predictions": predictions_frame(models, dataset),
        "scores": scores,
        "confusion": confusion,
        "comparisons": comparisons,
        "diagnostics": diagnostics,
        "tuning": pl.concat([model.tuning for model in models]),
        "report": report,
    }

    def make(run_dir: Path) -> tuple[Evaluation, dict[str, bytes]]:
        info = RunInfo(
            **stamp(spec, run_dir, started, _repeatable(dataset, plan)),
            **_about_the_data(dataset),
            verdict=conclusion.verdict,
            design=plan.splits.design,
            metrics=spec.score.metrics,
            probabilistic=[model.name for model in models if model.cv and model.cv.probabilistic],
            choices=plan.choices,
            given=given_values(plan.given),
            conclusion=conclusion,
            readings=read_diagnostics(diagnostics, report, spec.models),
            gates=gates,
        )
        history = history_frame([Past(run_dir, info, report), *past], dataset.name)
        run = Evaluation(run_dir, info, spec, history=history, **tables)
        if past:
            run = replace(run, info=info.model_copy(update={"changes": changes_since(past[0], run)}))
        files = render_run(run) | parquet_files({name: getattr(run, name) for name in FRAMES})
        files["spec.toml"] = spec_text(spec, plan.choices).encode()
        files["run.json"] = run.info.model_dump_json(indent=2).encode()
        return run, files

    run = save(study, started, make)
    log(f"{run.verdict} Report: {run.run_dir / 'report.html'}")
    return run


def _about_the_data(dataset: Dataset) -> dict[str, Any]:
    return {
        "data_hash": dataset.digest,
        "rows": len(dataset.y),
        "features": dataset.features.width,
        "task": dataset.spec.task,
        "target": dataset.spec.target,
        "classes": dataset.class_counts,
        "positive": dataset.positive_label,
    }


def _repeatable(dataset: Dataset, plan: Plan) -> bool:
    """Whether the resolved spec is enough: a frame or an estimator that came from Python is not in it."""
    from_python = any(
        not recipe.is_plain or (recipe.own and ":" not in recipe.use) for recipe in plan.recipes.values()
    )
    return bool(dataset.spec.path or dataset.spec.query) and not from_python


def _warnings(models: list[FittedModel], plan: Plan, dataset: Dataset) -> DataFrame[frames.Findings]:
    rows = [{"code": "doubtful_gate", "severity": "serious", "message": text} for text in plan.warnings] + [
        {"code": "model_warning", "severity": "warning", "message": f"{model.name} warned: {warning}"}
        for model in models
        for warning in model.warnings[:3]
    ]
    vouched = (
        "has trained_elsewhere: its scores hold only if its frozen parts learned from none of these rows."
    )
    rows += [
        {"code": "leak_kept", "severity": "serious", "message": f"{name} {vouched}"}
        for name, model in plan.spec.models.items()
        if model.trained_elsewhere
    ]
    return build(frames.Findings, rows, dataset=dataset.name)
