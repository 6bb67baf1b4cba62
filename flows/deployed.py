"""The flow that a schedule or a work pool runs. Its one parameter is a path, so each run reads everything anew."""

import logging
from pathlib import Path
from typing import Any

from prefect import flow, get_client
from prefect.exceptions import CancelledRun, FailedRun
from prefect.runtime import flow_run

from foldwise.tasks.tracking import FLOW_NAME


def _is_news(record: logging.LogRecord) -> bool:
    """Prefect follows a run that we failed in words with a traceback of its own, as if it had crashed."""
    return not (record.exc_info and isinstance(record.exc_info[1], FailedRun | CancelledRun))


logging.getLogger("prefect.flow_runs").addFilter(_is_news)


@flow(name=FLOW_NAME, persist_result=False)
def run_spec(spec_path: str) -> Any:
    """Evaluate the spec at this path."""
    # Not at the top: Prefect loads this file with the working folder first on the import path.
    from foldwise.flows.flow_run import final_state
    from foldwise.flows.launch import pipeline_of
    from foldwise.flows.workers import open_pool
    from foldwise.schemas.result import Batch, Run
    from foldwise.schemas.study import Study
    from foldwise.tasks.runs.spec_file import load_spec

    def pipeline() -> Run | Batch:
        spec = load_spec(Path(spec_path))
        with get_client(sync_client=True) as client:
            client.set_flow_run_name(flow_run.id, spec.name)
        with open_pool(spec.run) as pool:
            return pipeline_of(Study(spec), pool)()

    return final_state(pipeline)
