"""`check` and `init`: everything up to the first fit."""

import os
from pathlib import Path
from typing import Any

import polars as pl

from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.spec import Spec
from foldwise.tasks.fitting.plan import make_plan
from foldwise.tasks.render.plan import plan_lines
from foldwise.tasks.render.terminal import print_frame
from foldwise.tasks.render.text import plain
from foldwise.tasks.runs.spec_text import spec_text
from foldwise.tasks.validate import validate_data

_IDEAS = """
# [compare]
# reference = "{model}"  # the model in production: should we switch?
# negligible = 0.01  # a difference too small to matter

# [[gates]]
# model = "{model}"
# max_drop = 0.02  # or at_least, at_most, unbeaten

# [schedule]  # for `foldwise serve`
# cron = "0 6 * * MON"
# timezone = "UTC"
"""


def preview(spec: Spec) -> list[dict[str, Any]]:
    """What a run would do with each table. In a batch, a bad table has only its `error`."""
    previews = []
    for table in spec.per_table():
        try:
            previews.append(_preview(table))
        except FoldwiseError as error:
            if spec.data:
                raise
            previews.append({"name": table.name, "error": str(error)})
    return previews


def _preview(spec: Spec) -> dict[str, Any]:
    dataset = validate_data(spec)
    plan = make_plan(spec, dataset, {})
    return {
        "name": spec.name,
        "rows": len(dataset.y),
        "task": dataset.spec.task,
        "target": dataset.spec.target,
        "positive": dataset.positive_label,
        "classes": dataset.class_counts,
        "columns": dataset.columns.to_dicts(),
        "findings": dataset.findings.to_dicts(),
        "choices": [choice.model_dump() for choice in plan.choices],
        "design": plan.splits.design.model_dump(),
        "models": list(plan.recipes),
        "fits": plan.fits,
        "plan": plan_lines(dataset, plan),
    }


def print_preview(previews: list[dict[str, Any]]) -> None:
    for table in previews:
        if "error" in table:
            print(f"{table['name']} failed: {table['error']}\n")
            continue
        print_frame(pl.DataFrame(table["columns"], infer_schema_length=None).drop("dataset"))
        if table["classes"]:
            print()
            print_frame(
                pl.DataFrame({"class": list(table["classes"]), "rows": list(table["classes"].values())})
            )
        print("", *table["plan"], "", sep="\n")


def write_starter_spec(spec: Spec, path: Path) -> list[str]:
    """Returns the findings that need a decision, which also head the spec."""
    dataset = validate_data(spec)
    plan = make_plan(spec, dataset, {})
    # Relative paths, so that the spec and its table can move together.
    source = dataset.spec.path and os.path.relpath(dataset.spec.path, path.resolve().parent)
    data = dataset.spec.model_copy(update={"path": source})
    portable = plan.spec.model_copy(update={"data": data, "out": Path("runs"), "folder": Path()})
    doubts = [plain(message) for message in dataset.findings.filter(severity="serious")["message"]]
    text = (
        "".join(f"# Decide: {doubt}\n" for doubt in doubts)
        + spec_text(portable, plan.choices)
        + _IDEAS.format(model=list(plan.recipes)[:2][-1])
    )
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise FoldwiseError(
            f"Cannot write {path}: {error.strerror}. Name another file with --output."
        ) from error
    return doubts
