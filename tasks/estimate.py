"""Estimate each model's scores on new rows, by cross-validation and by the bootstrap."""

from foldwise.schemas.dataset import Dataset
from foldwise.schemas.design import Design
from foldwise.schemas.fitted import FittedModel
from foldwise.schemas.frames import DataFrame, Estimates, Scores, build
from foldwise.schemas.spec import Spec
from foldwise.tasks.stats.estimates import estimate_rows
from foldwise.tasks.stats.evidence import Evidence
from foldwise.tasks.tracking import task


@task("estimate", after="scores")
def estimate_scores(
    scores: DataFrame[Scores], models: list[FittedModel], dataset: Dataset, design: Design, spec: Spec
) -> DataFrame[Estimates]:
    evidence = Evidence.of_run(scores, models, dataset, design, spec)
    rows = [row for model in models for row in estimate_rows(evidence, model)]
    return build(Estimates, rows, dataset=dataset.name)
