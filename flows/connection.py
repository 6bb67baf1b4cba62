"""Point Prefect at a server for the length of one run, quietly, and see that the run's last states arrive."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module

from foldwise.flows.server import embedded_server, running_server
from foldwise.tasks.tracking import prefect_is_quiet, retry_seconds, started_tasks

_SETTLE_SECONDS = 15


@contextmanager
def connected() -> Iterator[None]:
    from prefect.settings import PREFECT_API_URL, temporary_settings

    found = running_server()
    patience = retry_seconds.set(())  # someone is waiting, and a missing file is most likely a typo
    with temporary_settings({PREFECT_API_URL: found or embedded_server()}), _quiet():
        try:
            with _events_sent():
                yield
        finally:
            retry_seconds.reset(patience)
            if not found:
                _wait_until_stored()


@contextmanager
def _quiet() -> Iterator[None]:
    """Prefect's own lines belong in its UI, not between ours."""
    import_module("prefect.main")  # sets its logging up
    from prefect.logging.handlers import PrefectConsoleHandler

    handlers = [*logging.getLogger().handlers, *logging.getLogger("prefect._internal").handlers]
    levels = {h: h.level for h in handlers if isinstance(h, PrefectConsoleHandler) or h.name == "debug"}
    for handler in levels:
        handler.setLevel(logging.CRITICAL + 1)
    token = prefect_is_quiet.set(True)
    try:
        yield
    finally:
        prefect_is_quiet.reset(token)
        for handler, level in levels.items():
            handler.setLevel(level)


@contextmanager
def _events_sent() -> Iterator[None]:
    """Task states travel as events, from a background queue."""
    from prefect.events.clients import PrefectEventsClient
    from prefect.events.worker import EventsWorker, emit_events_to_cloud

    if not emit_events_to_cloud():
        # With the server gone, the default holds up our exit for 8 s an event. Unsent ones go with the next.
        EventsWorker.set_client_override(PrefectEventsClient, reconnection_attempts=2)
    try:
        yield
    finally:
        with ThreadPoolExecutor(1) as thread:  # on a notebook's event loop it would only return a coroutine
            thread.submit(EventsWorker.drain_all, _SETTLE_SECONDS)
        EventsWorker.set_client_override(None)


def _wait_until_stored() -> None:
    """An embedded server that stops too soon loses the last task states."""
    import httpx
    from prefect import get_client
    from prefect.client.schemas.filters import TaskRunFilter, TaskRunFilterId

    deadline = time.monotonic() + _SETTLE_SECONDS
    with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
        while started_tasks and time.monotonic() < deadline:
            asked = TaskRunFilter(id=TaskRunFilterId(any_=list(started_tasks)[:200]))
            runs = client.read_task_runs(task_run_filter=asked)
            started_tasks.difference_update(run.id for run in runs if run.state and run.state.is_final())
            time.sleep(0.05)
