"""Workers on this machine: one loky process each, which reads the shared problem through a memory map."""

import gc
import os
import re
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any
from uuid import uuid4

import loky

from foldwise.schemas.errors import FoldwiseError
from foldwise.tasks.fitting.orphans import exit_with_parent
from foldwise.tasks.fitting.pool import Pool, WorkerDied

_THREAD_LIMITS = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"]
_ENVIRONMENT = {
    # The pool fills the cores, so a worker keeps to one.
    **dict.fromkeys([*_THREAD_LIMITS, "POLARS_MAX_THREADS", "LOKY_MAX_CPU_COUNT"], "1"),
    "PYTHONFAULTHANDLER": "",  # a crash is reported in words, with no stack dump
    "LOKY_MAX_MEMORY_LEAK_SIZE": "4e9",  # at its default of 300 MB, loky takes a large model for a leak
    # glibc would hand each fit's arrays back to the system and fault them in again: a fifth of a cheap fit.
    "MALLOC_TOP_PAD_": str(2**26),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
}


def _start_worker(parent: int, scratch: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    os.dup2(2, 1)  # an estimator's prints must not reach the parent's JSON
    os.environ.pop("PYTHONSAFEPATH", None)  # it was for our start, not for the scripts that an estimator runs
    exit_with_parent(parent, lambda: shutil.rmtree(scratch, ignore_errors=True))
    gc.disable()  # the import makes no garbage, and later collections need not walk what it made
    import_module("foldwise.tasks.fitting.worker")
    gc.freeze()
    gc.enable()


class _Process:
    def __init__(self, scratch: str) -> None:
        self._scratch, self._lock, self._stopped = scratch, threading.Lock(), False
        self._executor: Any = None

    def start(self) -> Any:
        with self._lock:
            if self._stopped:
                raise RuntimeError("the pool has been shut down")
            if self._executor is None:
                self._executor = loky.ProcessPoolExecutor(
                    1, initializer=_start_worker, initargs=(os.getpid(), self._scratch), env=_ENVIRONMENT
                )
                self._ready = self._executor.submit(int)
            return self._executor

    def run(self, function: Callable[..., Any], args: tuple[Any, ...], timeout: float | None) -> Any:
        try:
            executor = self.start()
            self._ready.result()  # start-up does not count towards the timeout
            return executor.submit(function, *args).result(timeout)
        except TimeoutError:
            self._kill()
            raise
        except loky.BrokenProcessPool as error:
            self._kill()
            cause = re.search(r"exit codes of the workers are \{(.*?)\}", str(error))
            raise WorkerDied(cause[1] if cause else str(error)) from None

    def _kill(self) -> None:
        with self._lock:
            executor, self._executor = self._executor, None
        if executor is not None:
            executor.shutdown(kill_workers=True)

    def stop(self) -> None:
        self._stopped = True
        self._kill()


@lru_cache(maxsize=1)
def _open_shared(path: Path) -> Any:
    import joblib

    return joblib.load(path, mmap_mode="r")


class _Shared:
    """Unpickles, in a worker, as the value that was saved at this path."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __reduce__(self) -> tuple[Any, ...]:
        return _open_shared, (self.path,)


class LocalPool(Pool):
    def __init__(self, jobs: int | None = None) -> None:
        self._scratch = tempfile.mkdtemp(prefix="foldwise-")
        self._processes = [_Process(self._scratch) for _ in range(jobs or loky.cpu_count())]
        super().__init__(list(self._processes))
        for process in self._processes:  # they import scikit-learn while the parent reads the table
            process.start()

    @contextmanager
    def share(self, value: object) -> Iterator[Any]:
        import joblib

        path = Path(self._scratch, uuid4().hex)
        try:
            joblib.dump(value, path)
        except OSError as error:
            raise FoldwiseError(f"cannot write to {self._scratch}: {error.strerror}. Set TMPDIR.") from error
        try:
            yield _Shared(path)
        finally:
            path.unlink(missing_ok=True)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        super().shutdown(wait)
        shutil.rmtree(self._scratch, ignore_errors=True)
