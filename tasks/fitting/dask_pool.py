"""Workers on an existing Dask cluster. Everything travels over the network: no disk is shared."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any
from uuid import uuid4

import distributed
from threadpoolctl import threadpool_limits

from foldwise.schemas.errors import FoldwiseError
from foldwise.tasks.fitting.fingerprint import code_fingerprint
from foldwise.tasks.fitting.pool import Pool, WorkerDied

_CONNECT_SECONDS = 10
_RESENDS = 5
_WORKER_WAIT_SECONDS = 120
# Warning filters and the global random generators belong to the process, so its threads take turns.
_ONE_FIT_AT_A_TIME = threading.Lock()


def _call(function: Callable[..., Any], started: str | None, *args: Any) -> Any:
    # A new worker's imports must not count towards a timeout, and the thread limit reaches only what is loaded.
    import_module("foldwise.tasks.fitting.worker")
    with _ONE_FIT_AT_A_TIME, threadpool_limits(1):
        if started:
            distributed.Event(started).set()
        return function(*args)


class _Scattered:
    """A value on the cluster, which is sent again when the workers that held it have died."""

    def __init__(self, client: Any, value: object) -> None:
        self._client, self._value, self._lock = client, value, threading.Lock()
        self._future: Any = None

    def future(self) -> Any:
        with self._lock:
            if self._future is None or self._future.status != "finished":
                self._future = self._client.scatter(
                    self._value, broadcast=True, hash=False, timeout=_WORKER_WAIT_SECONDS
                )
            return self._future


class _Slot:
    def __init__(self, client: Any) -> None:
        self._client = client

    def run(self, function: Callable[..., Any], args: tuple[Any, ...], timeout: float | None) -> Any:
        for _ in range(_RESENDS):
            with suppress(CancelledError):  # the table went with another job's worker, so it is sent again
                return self._run_once(function, args, timeout)
        raise WorkerDied("the cluster kept losing the table")

    def _run_once(self, function: Callable[..., Any], args: tuple[Any, ...], timeout: float | None) -> Any:
        started = uuid4().hex if timeout else None
        try:
            given = [arg.future() if isinstance(arg, _Scattered) else arg for arg in args]
            future = self._client.submit(_call, function, started, *given, pure=False)
            if started:  # waiting in the cluster's queue does not count towards the timeout
                event = distributed.Event(started, self._client)
                while not (event.wait(0.5) or future.done()):
                    pass
        except CancelledError:
            raise
        except Exception as error:
            raise FoldwiseError(
                f"run.dask: the cluster stopped answering ({error}). Finished fits are kept."
            ) from error
        try:
            return future.result(timeout)
        except distributed.KilledWorker as error:
            raise WorkerDied(type(error).__name__) from None
        except TimeoutError:
            self._end(future)
            raise

    def _end(self, future: Any) -> None:
        """Dask cannot stop a running call, except by restarting its worker."""
        stuck = [worker for worker, keys in self._client.processing().items() if future.key in keys]
        future.cancel()
        with suppress(ValueError, TimeoutError):  # a worker without a nanny cannot be restarted
            self._client.restart_workers(stuck, raise_for_error=False)

    def stop(self) -> None:
        self._client.close()


class DaskPool(Pool):
    def __init__(self, address: str, jobs: int | None = None) -> None:
        where = address.rpartition("@")[2]
        try:
            self._client: Any = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise FoldwiseError(f"run.dask: cannot reach a Dask scheduler at {where}.") from error
        try:
            self._client.wait_for_workers(1, _WORKER_WAIT_SECONDS)
            theirs = list(self._client.run(code_fingerprint, on_error="return").values())
            if different := [found for found in theirs if found != code_fingerprint()]:
                raise FoldwiseError(
                    f"run.dask: the workers at {where} must have the same foldwise and libraries as this machine, "
                    f"or the numbers would differ. Here: {code_fingerprint()}. There: {different[0]}."
                )
        except TimeoutError as error:
            self._client.close()
            raise FoldwiseError(f"run.dask: the cluster at {where} has no workers.") from error
        except BaseException:
            self._client.close()
            raise
        super().__init__([_Slot(self._client) for _ in range(jobs or len(theirs))])

    @contextmanager
    def share(self, value: object) -> Iterator[Any]:
        yield _Scattered(self._client, value)
