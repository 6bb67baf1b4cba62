"""The one function that fits a model on a split. It runs in a worker, here or on a cluster."""

import json
import random
import warnings
from dataclasses import replace

import numpy as np
import sklearn

from foldwise.schemas.errors import ModelFailed
from foldwise.tasks.fitting.learner import fit, predict
from foldwise.tasks.fitting.outcome import Outcome, join
from foldwise.tasks.fitting.problem import Attempt, Job, Problem
from foldwise.tasks.fitting.recipe import Recipe
from foldwise.tasks.fitting.search import apply_threshold, search
from foldwise.tasks.fitting.splits import Split
from foldwise.tasks.fitting.traces import trace


def split_seed(seed: int, split: Split) -> int:
    """The same for every model and worker, so a model under two names gives the same numbers."""
    scheme = ("cv", "bootstrap", "apparent").index(split.scheme)
    return int(np.random.SeedSequence([seed, 2, scheme, split.fold]).generate_state(1)[0] >> 1)


def fit_split(problem: Problem, recipe: Recipe, split: Split) -> Outcome:
    train, test = problem.splits.rows(split)
    attempt = Attempt(problem, recipe, split_seed(problem.splits.seed, split))
    if recipe.own:  # the user's code may draw from the global generators
        random.seed(attempt.seed)
        np.random.seed(attempt.seed)  # noqa: NPY002
    params, threshold = search(attempt, train)
    learner = fit(attempt, params, train)
    output = apply_threshold(predict(attempt, learner, test), threshold, problem.target)
    traces = trace(attempt, learner, split, train, test)

    arrays = {"fold": np.full(len(test), split.fold), "row": test, "prediction": output.prediction}
    if output.scores is not None:
        arrays["scores"] = output.scores
    chosen = params | (
        {"threshold": float(f"{threshold:.6g}")}
        if recipe.threshold == "tune" and threshold is not None
        else {}
    )
    facts = {
        "n_train": len(train),
        "n_test": len(test),
        "seconds": attempt.seconds,
        "chosen": {
            key: v if isinstance(v, str) else json.dumps(v, default=repr) for key, v in chosen.items()
        },
    }
    return Outcome(arrays, traces, output.probabilistic, [facts], [])


def run_job(problem: Problem, job: Job) -> bytes:
    # A catalogue model's parameters were validated once, when the run was planned.
    unchecked = sklearn.config_context(skip_parameter_validation=not job.recipe.own)
    with unchecked, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        try:
            outcome = join([fit_split(problem, job.recipe, split) for split in job.splits])
        except ModelFailed:
            raise
        except (Exception, SystemExit) as error:  # as text, since the user's exception may not pickle
            raw = job.recipe.own and any(sign in str(error) for sign in ("convert string", "contains NaN"))
            hint = " (Your own estimator gets the raw columns: encode and impute in a pipeline.)" * bool(raw)
            raise ModelFailed(f"{type(error).__name__}: {_first_paragraph(error)}{hint}") from None
    serious = [w for w in caught if not issubclass(w.category, (DeprecationWarning, ResourceWarning))]
    said = sorted({f"{w.category.__name__}: {_first_paragraph(w.message)}" for w in serious})
    return replace(outcome, warnings=said).to_bytes()


def _first_paragraph(message: object) -> str:
    return " ".join(str(message).strip().split("\n\n")[0].split())[:400]
