"""The flow that a schedule or a work pool runs. Its one parameter is a path, so each run reads everything anew."""

from pathlib import Path
from typing import Any

from prefect import flow, get_client
from prefect.runtime import flow_run

from foldwise.flows.flow_run import FLOW_NAME, final_state
from foldwise.flows.launch import pipeline_of
from foldwise.flows.workers import open_pool
from foldwise.schemas.result import Batch, Run
from foldwise.schemas.study import Study
from foldwise.tasks.runs.spec_file import load_spec


@flow(name=FLOW_NAME, persist_result=False)
def run_spec(spec_path: str) -> Any:
    """Evaluate the spec at this path."""

    def pipeline() -> Run | Batch:
        spec = load_spec(Path(spec_path))
        with get_client(sync_client=True) as client:
            client.set_flow_run_name(flow_run.id, spec.name)
        with open_pool(spec.run) as pool:
            return pipeline_of(Study(spec), pool)()

    return final_state(pipeline)
