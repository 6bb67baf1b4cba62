"""Start a study: check it, find it a server, and run its flow."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from foldwise.flows.batch import batch
from foldwise.flows.evaluation import evaluation
from foldwise.flows.flow_run import flow_run
from foldwise.schemas.result import Batch
from foldwise.schemas.study import Study
from foldwise.tasks import tracking
from foldwise.tasks.fitting.plan import make_plan
from foldwise.tasks.fitting.pool import Pool
from foldwise.tasks.render.evaluation import Evaluation
from foldwise.tasks.render.files import preload
from foldwise.tasks.runs.folder import check_writable
from foldwise.tasks.validate import validate_data


def pipeline_of(study: Study, pool: Pool) -> Callable[[], Evaluation | Batch]:
    check_writable(study.spec.out)
    threading.Thread(target=preload).start()  # the plotting library loads while the workers fit
    return partial(evaluation if study.spec.data else batch, study, pool)


def launch(study: Study, pool: Pool, tracked: bool) -> Evaluation | Batch:
    if not tracked:
        with tracking.turned_off():
            return pipeline_of(study, pool)()
    if tracking.is_tracked():  # inside the user's own flow
        return flow_run(study.spec.name, pipeline_of(study, pool))
    if study.spec.data:  # bad input is refused before any server starts
        dataset = validate_data(study.spec, study.table)
        make_plan(study.spec, dataset, study.estimators)
        study = replace(study, dataset=dataset)
    pipeline = pipeline_of(study, pool)

    from foldwise.flows.connection import connected

    with connected():
        return flow_run(study.spec.name, pipeline)
