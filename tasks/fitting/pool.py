"""The Executor that runs fits: jobs go, in order, to whichever worker is free."""

from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from queue import SimpleQueue
from typing import Any, Protocol

from foldwise.schemas.errors import ModelFailed


class WorkerDied(Exception):
    """The worker's process ended under a job."""


class Worker(Protocol):
    def run(self, function: Callable[..., Any], args: tuple[Any, ...], timeout: float | None) -> Any:
        """Raises WorkerDied, or TimeoutError once the call itself has run for `timeout` seconds."""

    def stop(self) -> None: ...


class Pool(Executor):
    """A worker has one job at a time, so a death or a timeout points at its job and harms no other."""

    def __init__(self, workers: list[Worker]) -> None:
        self.workers = workers
        self._threads = ThreadPoolExecutor(len(workers), thread_name_prefix="foldwise")
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in workers:
            self._idle.put(worker)

    def share(self, value: object) -> AbstractContextManager[Any]:
        """A stand-in for a large argument, which then reaches each worker only once."""
        raise NotImplementedError

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Call fn(*args) in a worker. An argument may be an earlier future; the one keyword is `timeout`."""
        return self._threads.submit(self._run, fn, args, **kwargs)

    def _run(self, function: Callable[..., Any], args: tuple[Any, ...], timeout: float | None = None) -> Any:
        args = tuple(arg.result() if isinstance(arg, Future) else arg for arg in args)
        worker = self._idle.get()
        try:
            try:
                return worker.run(function, args, timeout)
            except WorkerDied:  # it may have been killed for no fault of this job's
                return worker.run(function, args, timeout)
        except WorkerDied as death:
            raise ModelFailed(
                f"its worker process died twice ({death}). It crashed or ran out of memory."
            ) from None
        except TimeoutError:
            raise ModelFailed(f"a fit passed its timeout of {timeout:g} s.") from None
        finally:
            self._idle.put(worker)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Ends running jobs too, or Ctrl-C would wait for them."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self.workers:
            worker.stop()
        self._threads.shutdown(wait=wait)
