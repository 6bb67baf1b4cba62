"""How much the leader's score owes to having been picked on the same rows (Tsamardinos and others, 2018)."""

from collections.abc import Mapping
from math import nan

import numpy as np

from foldwise.schemas.arrays import Floats
from foldwise.tasks.stats.evidence import Evidence
from foldwise.tasks.stats.metrics import METRICS, mean_of_defined
from foldwise.tasks.stats.samples import resamples

DRAWS = (20, 1000)  # the fewest and the most
USUAL_WORK = 3_000_000  # predictions scored, over all draws
MOST_WORK = 100_000_000


def corrected_score(evidence: Evidence, metric: str, estimates: Mapping[str, float]) -> float:
    """What picking the best of these models will deliver. The leader comes first. NaN if it costs too much.

    Each draw picks a model on resampled rows and scores it on the rest. Only its gap to the leader on those
    rows is averaged: the expectation is the same, and far fewer draws are needed.
    """
    if evidence.design.method == "time":  # the periods differ too much to be drawn for one another
        return nan
    models, values = list(estimates), np.array(list(estimates.values()))
    if len(models) == 1:
        return float(values[0])
    target, sign = evidence.target, METRICS[metric].sign
    curves = target.classes if METRICS[metric].needs == "scores" and target.positive is None else 1
    work = len(models) * len(evidence.predictions[models[0]].row) * curves
    draws = int(np.clip(USUAL_WORK // work, *DRAWS))
    if draws * work > MOST_WORK:
        return nan

    def scores(weights: Floats) -> Floats:
        """Models × weightings. A row has the same weight in every repeat."""
        by_repeat = []
        for repeat in range(evidence.design.repeats):
            held_out = weights.take(evidence.rows(repeat), axis=1)
            by_repeat.append([METRICS[metric](evidence.sample(model, repeat, held_out)) for model in models])
        return mean_of_defined(np.array(by_repeat))

    # The models were ranked on the mean of their folds, which pooling the rows shifts a little.
    shift = values[:, None] - scores(np.ones((1, len(evidence.y))))
    gaps = []
    for copies in resamples(evidence.units, draws, target, np.random.default_rng([evidence.seed, 3])):
        drawn, rest = np.hsplit(scores(np.vstack([copies, copies == 0])) + shift, 2)
        picked = np.nan_to_num(sign * drawn, nan=-np.inf).argmax(axis=0)
        gaps.append(rest[picked, np.arange(len(picked))] - rest[0])
    loss = np.maximum(-sign * mean_of_defined(np.concatenate(gaps)), 0)
    return float(np.clip(values[0] - sign * loss, *METRICS[metric].bounds))
