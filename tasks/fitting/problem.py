"""What a worker is given: the problem, which it receives once, and a small job for each call."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from foldwise.schemas.arrays import Array
from foldwise.tasks.fitting.features import Features
from foldwise.tasks.fitting.recipe import Recipe
from foldwise.tasks.fitting.splits import Split, Splits
from foldwise.tasks.stats.metrics import Target


@dataclass(frozen=True, eq=False)
class Problem:
    features: Features
    frames: dict[str, Any]  # "pandas" or "polars": the original columns, for the user's own estimators
    y: Array
    classes: tuple[str, ...]
    labels: Array  # the classes in the target's own type
    target: Target
    splits: Splits


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    splits: tuple[Split, ...]  # one, except that leave-one-out's tiny fits travel together


@dataclass
class Attempt:
    """One model on one split, with the time spent inside the estimator's own calls."""

    problem: Problem
    recipe: Recipe
    seed: int
    seconds: float = 0.0

    @contextmanager
    def timed(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - start
