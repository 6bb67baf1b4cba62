"""Everything that a prediction depends on, boiled down to a cache key."""

import hashlib
import platform
import sys
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from foldwise.tasks.fitting.problem import Job, Problem
from foldwise.tasks.fitting.recipe import Recipe, build, is_plain


def digest(*parts: object) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(repr((part.dtype, part.shape)).encode())
            hashed.update(np.ascontiguousarray(part).data)
        else:
            hashed.update(repr(part).encode())
        hashed.update(b"\0")
    return hashed.hexdigest()


def versions(*libraries: str) -> dict[str, str]:
    """Of those that are installed."""
    found = {}
    for library in libraries:
        with suppress(metadata.PackageNotFoundError):
            found[library.removesuffix("-cpu")] = metadata.version(library)
    return found


@cache
def code_fingerprint() -> dict[str, str]:
    """The code that runs in a worker: ours, by its text, and the libraries, by version."""
    root = Path(__file__).parents[2]
    sources = [
        *sorted(root.glob("tasks/fitting/*.py")),
        root / "tasks/stats/metrics.py",
        root / "schemas/levels.py",
    ]
    return {
        "python": "{}.{}".format(*sys.version_info),
        "fitting code": digest(*(source.read_text("utf-8") for source in sources))[:16],
        **versions("numpy", "scipy", "scikit-learn", "xgboost", "xgboost-cpu", "lightgbm"),
    }


def problem_key(problem: Problem) -> str:
    features, layout = problem.features, problem.splits.layout
    return digest(
        code_fingerprint(), platform.machine(), problem.splits.seed, features.numbers, features.codes,
        problem.y, problem.classes, problem.target.positive, layout.units, layout.times,
    )  # fmt: skip


def recipe_key(problem: Problem, recipe: Recipe, data_digest: str, cache_key: object) -> str | None:
    """None for the user's own code without a `cache_key`: we cannot see what it depends on."""
    costs = problem.target.costs if "cost" in (recipe.tune_for, recipe.threshold_for) else None
    if not recipe.own and recipe.is_plain:
        return digest(recipe, costs)
    if cache_key is None:
        return None
    estimator = build(recipe, bool(problem.classes), {})
    frame = problem.frames.get(recipe.frame or "")
    columns = frame is not None and (list(frame.columns), list(map(repr, frame.dtypes)))
    installed = sorted((package.name, package.version) for package in metadata.distributions())
    described = _described([estimator, vars(replace(recipe, own=None))])
    return digest(described, costs, cache_key, data_digest, columns, problem.labels.tolist(), installed)


def _described(value: Any) -> object:
    """All that an estimator was given. Its repr would hide most objects and abridge long arrays."""
    if isinstance(value, type):
        return value.__qualname__
    if hasattr(value, "get_params"):
        return type(value).__qualname__, _described(value.get_params(deep=False))
    if isinstance(value, dict):
        return [(key, _described(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    return value if is_plain(value) else hashlib.sha256(cloudpickle.dumps(value)).hexdigest()


def split_keys(problem: Problem, jobs: list[Job]) -> list[str]:
    """A bootstrap round follows from the seed and the layout, so only cross-validation adds its rows."""
    folds = problem.splits.design.folds
    repeats = [digest(fold_of_row) for fold_of_row in problem.splits.fold_of_row]
    return [
        digest(
            *(
                (*split, folds, repeats[split.fold // folds]) if split.scheme == "cv" else split
                for split in job.splits
            )
        )
        for job in jobs
    ]
