"""Everything that a prediction depends on, boiled down to a cache key."""

import hashlib
import platform
import re
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np

from foldwise.tasks.fitting.problem import Job, Problem
from foldwise.tasks.fitting.recipe import Recipe, build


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
    here = Path(__file__).parent
    sources = [*sorted(here.glob("*.py")), here.parent / "stats" / "metrics.py"]
    return {
        "python": "{}.{}".format(*sys.version_info),
        "fitting code": digest(*(source.read_text("utf-8") for source in sources))[:16],
        **versions("numpy", "scipy", "scikit-learn", "xgboost", "xgboost-cpu", "lightgbm"),
    }


def problem_key(problem: Problem) -> str:
    features, layout = problem.features, problem.splits.layout
    return digest(
        *(code_fingerprint(), platform.machine(), problem.splits.seed),
        *(features.numbers, features.codes, problem.y, problem.classes, layout.units, layout.times),
    )


def recipe_key(problem: Problem, recipe: Recipe, data_digest: str, cache_key: object) -> str | None:
    """None for the user's own code without a `cache_key`: we cannot see what it depends on."""
    # The positive class and the costs change a prediction only through a search or a threshold.
    aim = problem.target if recipe.tune or recipe.threshold is not None else None
    if not recipe.own:
        return digest(recipe, aim)
    if cache_key is None:
        return None
    params = re.sub(r" at 0x\w+", "", repr(build(recipe, bool(problem.classes), {}).get_params()))
    frame = problem.frames[recipe.frame or ""]
    columns = list(zip(frame.columns, map(repr, frame.dtypes), strict=True))
    installed = sorted((package.name, package.version) for package in metadata.distributions())
    return digest(recipe, aim, cache_key, params, data_digest, columns, problem.labels.tolist(), installed)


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
