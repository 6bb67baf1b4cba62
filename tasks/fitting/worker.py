"""Fit a model on a split. This runs in a worker, here or on a cluster."""

import json
import pickle
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sklearn

from foldwise.schemas.errors import ModelFailed
from foldwise.tasks.fitting.learner import fit
from foldwise.tasks.fitting.outcome import Outcome, join
from foldwise.tasks.fitting.predicting import Output, predict
from foldwise.tasks.fitting.problem import Attempt, Job, Problem
from foldwise.tasks.fitting.recipe import Recipe
from foldwise.tasks.fitting.search import apply_threshold, search, try_fold
from foldwise.tasks.fitting.splits import Split
from foldwise.tasks.fitting.traces import trace

_HINTS = {
    "is not a column|not columns of|^KeyError|^ColumnNotFound": (
        "only the features, without the target, the group, an ignored column or, unless data.keep lists it, "
        "the time: see `foldwise check`"
    ),
    "^ModuleNotFoundError": "installed packages, and modules beside the spec if it imports them at the top of a file",
    "convert string|contains NaN": "the raw columns: encode and impute in a pipeline",
    "Invalid classes inferred": 'the raw labels: code them as 0, 1, ... in the table, or write use = "xgboost"',
    "only be applied to pandas|required for polars": 'a Polars frame here: give it frame = "pandas"',
}


class Trial(NamedTuple):
    """One inner fold of a search, made apart from the rest of its job."""

    outputs: list[Output]
    seconds: float
    warnings: set[str]


def split_seed(seed: int, split: Split) -> int:
    """The same for every model and worker, so a model under two names gives the same numbers."""
    scheme = ("cv", "bootstrap", "apparent").index(split.scheme)
    return int(np.random.SeedSequence([seed, 2, scheme, split.fold]).generate_state(1)[0] >> 1)


def fit_split(problem: Problem, recipe: Recipe, split: Split, trials: list[Trial]) -> Outcome:
    train, test = problem.splits.rows(split)
    attempt = Attempt(problem, recipe, split_seed(problem.splits.seed, split))
    params, threshold = search(attempt, train, [trial.outputs for trial in trials])
    learner = fit(attempt, params, train)
    output = apply_threshold(predict(attempt, learner, test), threshold, problem.target)
    has_loss = output.probabilistic or not problem.classes
    traces = trace(attempt, learner, split, train, test) if has_loss else {}

    arrays = {"fold": np.full(len(test), split.fold), "row": test, "prediction": output.prediction}
    if output.scores is not None:
        arrays["scores"] = output.scores
    chosen = params | (
        {"threshold": threshold} if recipe.threshold == "tune" and threshold is not None else {}
    )
    facts = {
        "n_train": len(train),
        "n_test": len(test),
        "seconds": attempt.seconds + sum(trial.seconds for trial in trials),
        "chosen": {
            key: v if isinstance(v, str) else json.dumps(v, default=repr) for key, v in chosen.items()
        },
    }
    return Outcome(arrays, traces, output.probabilistic, [facts], [])


def run_job(problem: Problem, job: Job, *packed_trials: bytes) -> bytes:
    trials = [pickle.loads(packed) for packed in packed_trials]
    with _guarded(job.recipe) as said:
        outcome = join([fit_split(problem, job.recipe, split, trials) for split in job.splits])
    return replace(outcome, warnings=sorted(said.union(*(trial.warnings for trial in trials)))).to_bytes()


def run_trial(problem: Problem, job: Job, fold: int) -> bytes:
    """Packed, because the parent only passes it on to `run_job`, and need not import scikit-learn for that."""
    (split,) = job.splits
    attempt = Attempt(problem, job.recipe, split_seed(problem.splits.seed, split))
    with _guarded(job.recipe) as said:
        outputs = try_fold(attempt, problem.splits.rows(split)[0], fold)
    return pickle.dumps(Trial(outputs, attempt.seconds, said))


@contextmanager
def _guarded(recipe: Recipe) -> Iterator[set[str]]:
    """An error becomes the model's failure. The set holds the warnings once the block has ended."""
    said: set[str] = set()
    # A catalogue model's parameters were validated once, when the run was planned.
    unchecked = sklearn.config_context(skip_parameter_validation=not recipe.own)
    with unchecked, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        try:
            yield said
        except ModelFailed:
            raise
        except (Exception, SystemExit) as error:  # as text, since the user's exception may not pickle
            kind = type(error).__name__
            hints = [
                hint for sign, hint in _HINTS.items() if recipe.own and re.search(sign, f"{kind}: {error}")
            ]
            hint = f" (Your own estimator gets {hints[0]}.)" if hints else ""
            raise ModelFailed(f"{kind}: {_first_paragraph(error)}{hint}") from None
    serious = [w for w in caught if not issubclass(w.category, (DeprecationWarning, ResourceWarning))]
    said.update(f"{w.category.__name__}: {_first_paragraph(w.message)}" for w in serious)


def _first_paragraph(message: object) -> str:
    # XGBoost starts each warning with the time, which would make each one new.
    text = re.sub(r"^\[\d\d:\d\d:\d\d\] ", "", str(message).strip())
    words = " ".join(text.split("\n\n")[0].split())
    return words if len(words) <= 400 else re.sub(r"\w{0,30}$", "...", words[:400], count=1)
