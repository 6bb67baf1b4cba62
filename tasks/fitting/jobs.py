"""One model's jobs: answered from the cache or sent to the pool, then gathered as they finish."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import Any

from foldwise.schemas.errors import FoldwiseError, ModelFailed
from foldwise.tasks.fitting.cache import Cache
from foldwise.tasks.fitting.inner import INNER_FOLDS
from foldwise.tasks.fitting.outcome import Outcome
from foldwise.tasks.fitting.pool import Pool
from foldwise.tasks.fitting.problem import Job, Problem

_SPOOL_BYTES = 2**24  # more than this goes to a temporary file


def _run_job(problem: Problem, job: Job, *trials: bytes) -> bytes:
    from foldwise.tasks.fitting.worker import run_job  # only workers pay for importing scikit-learn

    return run_job(problem, job, *trials)


def _run_trial(problem: Problem, job: Job, fold: int) -> bytes:
    from foldwise.tasks.fitting.worker import run_trial

    return run_trial(problem, job, fold)


@dataclass(frozen=True)
class Finished:
    offset: int  # in the spool
    size: int
    cached: bool
    fits: list[dict[str, Any]]
    warnings: list[str]


class ModelJobs:
    def __init__(self, jobs: list[Job], timeout: float | None, cache: Cache | None, keys: list[str]) -> None:
        self.jobs, self._timeout, self._cache, self._keys = jobs, timeout, cache, keys
        self.finished: dict[int, Finished] = {}
        self.errors: dict[int, BaseException] = {}
        self.over = threading.Event()  # every job has finished, or one has failed and the rest have stopped
        self._pending: dict[int, Future[bytes]] = {}
        self._trials: dict[int, list[Future[bytes]]] = {}
        self._lock = threading.RLock()
        self._spool = SpooledTemporaryFile(_SPOOL_BYTES)  # noqa: SIM115

    def close(self) -> None:
        with self._lock:
            self.fail(len(self.jobs), ModelFailed("the run has stopped."))
            self._spool.close()

    def read_cache(self) -> list[int]:
        """Take what the cache has, and return the jobs that are left."""
        for i, key in enumerate(self._keys):
            if self._cache and (data := self._cache.get(key)):
                self._keep(i, data, cached=True)
        self._note_if_over()
        return [i for i in range(len(self.jobs)) if i not in self.finished]

    def submit(self, batch: list[int], pool: Pool, problem: Any) -> None:
        """The last searches go an inner fold at a time, or most workers would stand idle while they end."""
        with self._lock:
            spread = [i for i in batch[-len(pool.workers) :] if self._can_spread(self.jobs[i])]
            for i in batch:
                if i not in spread:
                    self._submit(i, pool, problem)
            for i in spread if not self.errors else []:
                folds = range(INNER_FOLDS)
                self._trials[i] = [pool.submit(_run_trial, problem, self.jobs[i], fold) for fold in folds]
            for i in spread:
                self._submit(i, pool, problem)

    def _can_spread(self, job: Job) -> bool:
        return job.recipe.searches and len(job.splits) == 1 and not self._timeout  # it bounds a whole search

    def _submit(self, i: int, pool: Pool, problem: Any) -> None:
        if not self.errors:
            self._pending[i] = future = pool.submit(
                _run_job, problem, self.jobs[i], *self._trials.get(i, []), timeout=self._timeout
            )
            future.add_done_callback(partial(self._gather, i))

    def fail(self, i: int, error: BaseException) -> None:
        with self._lock:
            self.errors[i] = error
            for future in list(self._pending.values()):
                future.cancel()
            self._note_if_over()

    def _gather(self, i: int, future: Future[bytes]) -> None:
        with self._lock:
            del self._pending[i]  # or the future would keep its predictions in memory
            for trial in self._trials.pop(i, []):
                trial.cancel()  # any that a cancelled job leaves waiting
            if future.cancelled():
                return
            try:
                data = future.result()
                if self._cache:
                    self._cache.put(self._keys[i], data)
                self._keep(i, data, cached=False)
            except BaseException as error:  # raised again in the thread that waits for this model
                self.fail(i, error)
            self._note_if_over()

    def _keep(self, i: int, data: bytes, cached: bool) -> None:
        outcome = Outcome.from_bytes(data)
        try:
            offset = self._spool.seek(0, 2)
            self._spool.write(data)
            self._spool.flush()
        except OSError as error:
            raise FoldwiseError(
                f"Cannot write a temporary file: {error.strerror}. Free space, or set TMPDIR."
            ) from error
        self.finished[i] = Finished(offset, len(data), cached, outcome.fits, outcome.warnings)

    def _note_if_over(self) -> None:
        if not self._pending and (self.errors or len(self.finished) == len(self.jobs)):
            self.over.set()

    def outcomes(self, scheme: str) -> Iterator[Outcome]:
        for i, job in enumerate(self.jobs):
            if job.splits[0].scheme == scheme:
                with self._lock:
                    self._spool.seek(self.finished[i].offset)
                    data = self._spool.read(self.finished[i].size)
                yield Outcome.from_bytes(data)

    def progress(self) -> tuple[int, float | None]:
        """How many splits are done with, and the worker seconds that the rest should take."""
        with self._lock:
            fits = [fit for finished in self.finished.values() for fit in finished.fits]
        total = sum(len(job.splits) for job in self.jobs)
        if self.errors:
            return total, 0.0
        return len(fits), sum(fit["seconds"] for fit in fits) / len(fits) * (
            total - len(fits)
        ) if fits else None
