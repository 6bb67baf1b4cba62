"""Run a pipeline as a Prefect flow run, and give that run the state which its result deserves."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from foldwise.schemas.errors import Cancelled, FoldwiseError
from foldwise.schemas.result import Batch, Run
from foldwise.tasks.tracking import FLOW_NAME, is_tracked, say

if TYPE_CHECKING:
    from prefect import State

Result = TypeVar("Result", bound=Run | Batch)


def final_state(pipeline: Callable[[], Run | Batch]) -> "State[Any]":
    """A failed gate or bad input fails the flow run, with words and no traceback. A failed model does not."""
    from prefect import states

    try:
        result = pipeline()
    except Cancelled as error:
        return states.Cancelled(message=str(error))
    except FoldwiseError as error:
        return states.Failed(message=str(error))
    if result.failed_gates:
        return states.Failed(message="Gate failed: " + " ".join(result.failed_gates))
    return states.Completed(message=result.verdict)


def flow_run(name: str, pipeline: Callable[[], Result]) -> Result:
    """The flow closes over its input, because Prefect sends a flow's parameters to the server."""
    import prefect

    results: list[Result] = []
    errors: list[BaseException] = []

    def keep_outcome() -> Result:
        try:
            results.append(pipeline())
        except BaseException as error:
            errors.append(error)
            raise
        return results[0]

    @prefect.flow(name=FLOW_NAME, flow_run_name=lambda: name, persist_result=False, retries=0)
    def study() -> Any:
        return final_state(keep_outcome)

    try:
        study(return_state=True)
    except Exception as error:
        if not results and not errors:
            raise FoldwiseError(
                f"Prefect could not start the run ({error}). --untracked needs no server."
            ) from error
        if not any(isinstance(one, Cancelled) for one in errors):
            say("The Prefect server stopped answering, so it does not show the end of this run.")
    if errors:
        raise errors[0]
    return results[0]


def subflow(name: str, pipeline: Callable[[], Result]) -> Result:
    return flow_run(name, pipeline) if is_tracked() else pipeline()
