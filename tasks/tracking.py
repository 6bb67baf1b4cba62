"""The one seam between foldwise and Prefect.

Inside a Prefect flow run, ours or the user's, each task is a Prefect task. Outside one it is a plain call,
and Prefect, which takes seconds to import, is never loaded.
"""

import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from foldwise.schemas.errors import Cancelled, SourceUnavailable

P = ParamSpec("P")
R = TypeVar("R")

RETRY_SECONDS = [5.0, 30.0, 120.0]
started_tasks: set[UUID] = set()  # an embedded server must not stop before it has stored their ends
_untracked: ContextVar[bool] = ContextVar("untracked", default=False)


@contextmanager
def turned_off() -> Iterator[None]:
    token = _untracked.set(True)
    try:
        yield
    finally:
        _untracked.reset(token)


def is_tracked() -> bool:
    context = sys.modules.get("prefect.context")
    return context is not None and not _untracked.get() and context.FlowRunContext.get() is not None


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
                on_running=[lambda task, task_run, state: started_tasks.add(task_run.id)],
            )
            return tracked(*args, **kwargs)

        return call

    return decorate


def _source_may_return(task: Any, task_run: Any, state: Any) -> bool:
    return isinstance(state.data, SourceUnavailable)


def log(message: str) -> None:
    """To the run's log in the Prefect UI."""
    if is_tracked():
        from prefect.logging import get_run_logger

        get_run_logger().info("%s", message)


def say(message: str) -> None:
    """To standard error too."""
    print(message, file=sys.stderr, flush=True)
    log(message)


def artifact_key(study: str, part: str) -> str:
    """Stable for a study. Prefect allows only a-z, 0-9 and dashes, so other names get a hash to stay distinct."""
    slug = re.sub(r"[^a-z0-9]+", "-", study.lower()).strip("-")
    is_plain = re.fullmatch(r"[a-z0-9]+([-_][a-z0-9]+)*", study)
    return "-".join(filter(None, [slug, None if is_plain else f"{zlib.crc32(study.encode()):08x}", part]))


@contextmanager
def server_may_be_gone() -> Iterator[None]:
    """The run folder is the record. Losing the server must not cost the run."""
    import httpx
    from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

    retries = min(1, PREFECT_CLIENT_MAX_RETRIES.value())  # the default would wait a minute for each call
    with suppress(httpx.HTTPError), temporary_settings({PREFECT_CLIENT_MAX_RETRIES: retries}):
        yield


def progress_bar(study: str) -> Callable[[float, str], None]:
    """A function that moves a progress artifact to a share, with words."""
    if not is_tracked():
        return lambda share, words: None
    from prefect.artifacts import create_progress_artifact, update_progress_artifact

    bar: Any = None
    with server_may_be_gone():
        bar = create_progress_artifact(0.0, artifact_key(study, "progress"), "Fitting")

    def move(share: float, words: str) -> None:
        with server_may_be_gone():
            if bar:
                update_progress_artifact(bar, round(100 * share, 1), words)

    return move


def stop_if_cancelled() -> None:
    """Prefect ends only the processes that it started itself, so a run has to look."""
    if is_tracked():
        context = sys.modules["prefect.context"].FlowRunContext.get()
        with server_may_be_gone():
            state = context.client.read_flow_run(context.flow_run.id).state
            if state.is_cancelling() or state.is_cancelled():
                raise Cancelled("The run was cancelled in Prefect.")
