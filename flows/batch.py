"""One roster on many tables: a subflow for each, on one pool, and then the ranking across them."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from foldwise.flows.evaluation import evaluation
from foldwise.flows.flow_run import subflow
from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.result import Batch, Run
from foldwise.schemas.study import Study
from foldwise.tasks.fitting.pool import Pool
from foldwise.tasks.publish import publish
from foldwise.tasks.summarise import summarise_batch
from foldwise.tasks.tracking import say


def batch(study: Study, pool: Pool) -> Batch:
    started = datetime.now(UTC)
    runs: list[Run] = []
    errors: dict[str, str] = {}
    for spec in study.spec.per_table():
        try:
            runs.append(subflow(spec.name, partial(evaluation, replace(study, spec=spec), pool)))
        except FoldwiseError as error:
            errors[spec.name] = str(error)
            say(f"{spec.name} failed: {error}")
    if not runs:
        raise FoldwiseError("Every table failed, so there is nothing to report.")
    result = summarise_batch(runs, errors, study.spec, started)
    publish(result)
    return result
