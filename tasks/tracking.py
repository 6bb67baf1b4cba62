"""The one seam between foldwise and Prefect.

Inside a Prefect flow run, ours or the user's, each task is a Prefect task. Outside one it is a plain call,
and Prefect, which takes seconds to import, is never loaded.
"""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from foldwise.schemas.errors import SourceUnavailable

P = ParamSpec("P")
R = TypeVar("R")

RETRY_SECONDS = [5.0, 30.0, 120.0]
untracked: ContextVar[bool] = ContextVar("untracked", default=False)


def is_tracked() -> bool:
    context = sys.modules.get("prefect.context")
    return context is not None and not untracked.get() and context.FlowRunContext.get() is not None


def task(
    name: str, run_name: str | None = None, retry: bool = False
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Make a box in the Prefect UI. `run_name` may name arguments; `retry` waits for an unavailable source."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            if not is_tracked():
                return function(*args, **kwargs)
            import prefect
            from prefect.cache_policies import NO_CACHE

            # Prefect's cache would hash every frame, and a stored result would copy the user's data.
            tracked = prefect.Task(
                function,
                name=name,
                task_run_name=run_name or name,
                cache_policy=NO_CACHE,
                persist_result=False,
                retries=len(RETRY_SECONDS) if retry else 0,
                retry_delay_seconds=RETRY_SECONDS,
                retry_condition_fn=_source_may_return,
            )
            return tracked(*args, **kwargs)

        return call

    return decorate


def _source_may_return(task: Any, task_run: Any, state: Any) -> bool:
    return isinstance(state.data, SourceUnavailable)
