"""The one seam between foldwise and Prefect.

Inside a Prefect flow run, ours or the user's, each task is a Prefect task. Outside one it is a plain call,
and Prefect, which takes seconds to import, is never loaded.
"""

import inspect
import logging
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from foldwise.schemas.errors import Cancelled, FoldwiseError, SourceUnavailable, TaskFailed

FLOW_NAME = "foldwise"
P = ParamSpec("P")
R = TypeVar("R")

# Waits for an unavailable source, in a scheduled run or the user's own flow.
retry_seconds: ContextVar[tuple[float, ...]] = ContextVar("retry_seconds", default=(5, 30, 120))
started_tasks: set[UUID] = set()  # an embedded server must not stop before it has stored their ends
prefect_is_quiet: ContextVar[bool] = ContextVar("prefect_is_quiet", default=False)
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


def task(name: str, after: str = "", retry: bool = False) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Make a box in the Prefect UI. `name` may hold {arguments}; `retry` waits for an unavailable source.

    The arguments named in `after` become the box's arrows. Prefect is not given the arguments themselves: it
    would search them, and find so many arrows that it draws none.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            if not is_tracked():
                return function(*args, **kwargs)
            import prefect
            from prefect.cache_policies import NO_CACHE

            def run() -> R:
                started_tasks.add(sys.modules["prefect.context"].TaskRunContext.get().task_run.id)
                return function(*args, **kwargs)

            logging.getLogger("prefect.task_runs").addFilter(_without_our_traceback)
            arguments = inspect.signature(function).bind(*args, **kwargs).arguments
            tracked = prefect.Task(
                run,
                name=name.partition(" ")[0],
                task_run_name=lambda: name.format(**arguments),
                cache_policy=NO_CACHE,  # it would hash every frame
                persist_result=False,  # it would copy the user's data
                retries=len(retry_seconds.get()) if retry else 0,
                retry_delay_seconds=list(retry_seconds.get()) or 0,
                retry_condition_fn=_source_may_return,
            )
            tracked.task_key = f"foldwise.{tracked.name}"
            return tracked(wait_for=_producers([arguments[argument] for argument in after.split()]))

        return call

    return decorate


def _producers(values: list[object]) -> list[Any]:
    """The states of the tasks that returned these values or, for a list that no task returned, its items."""
    from prefect.utilities.engine import get_state_for_result

    states = []
    for value in values:
        if found := get_state_for_result(value):
            states.append(found[0].model_copy(update={"data": "done"}))  # Prefect insists on a result
        elif isinstance(value, list):
            states += _producers(value)
    return states


def _without_our_traceback(record: logging.LogRecord) -> bool:
    """Bad input, a failed model and a failed gate have been put into words already."""
    if record.exc_info and isinstance(record.exc_info[1], FoldwiseError | TaskFailed):
        record.exc_info = None
    return True


def _source_may_return(task: Any, task_run: Any, state: Any) -> bool:
    return isinstance(state.data, SourceUnavailable)


def log(message: str) -> None:
    """To the run's log in the Prefect UI."""
    if is_tracked():
        from prefect.logging import get_run_logger

        get_run_logger().info("%s", message)


def say(message: str) -> None:
    """To standard error too, unless Prefect prints its log there anyway."""
    if prefect_is_quiet.get() or not is_tracked():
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
        from prefect.exceptions import ObjectNotFound

        context = sys.modules["prefect.context"].FlowRunContext.get()
        with server_may_be_gone():
            try:
                state = context.client.read_flow_run(context.flow_run.id).state
            except ObjectNotFound:
                raise Cancelled("The run was deleted in Prefect.") from None
            if state.is_cancelling() or state.is_cancelled():
                raise Cancelled("The run was cancelled in Prefect.")
