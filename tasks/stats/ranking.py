"""Several models on several data sets (Demšar, 2006). Folds are never data sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf, nan, sqrt

import numpy as np
import polars as pl
from scipy import special

from foldwise.schemas.arrays import Floats
from foldwise.schemas.frames import Comparisons, DataFrame, Ranks, build
from foldwise.schemas.spec import BASELINE, CompareSpec
from foldwise.tasks.stats.contest import Contest, without_margin, without_rounding_error
from foldwise.tasks.stats.metrics import METRICS
from foldwise.tasks.stats.significance import ROUNDING, Outcome, midranks, p_of
from foldwise.tasks.stats.verdict import NO_WINNER
from foldwise.tasks.stats.words import listed, plural

MOST_FOR_EXACT = 200  # data sets
IN_TARGET_UNITS = ("rmse", "mse", "mae")  # so their plain differences cannot be compared across tables


def friedman(ranks: Floats) -> dict[str, float]:
    """Friedman's χ², corrected for ties, and Iman and Davenport's F, from data sets × models ranks."""
    n, k = ranks.shape
    if min(n, k) < 2:
        return {}
    centred = ranks - (k + 1) / 2
    between, total = float((centred.sum(axis=0) ** 2).sum()) / n, float((centred**2).sum())
    chi2 = n * (k - 1) * between / total if total else 0.0
    if total and np.ptp(ranks, axis=0).max() == 0:
        # F is infinite when all data sets agree. The chance that shuffled ranks would agree is not 0.
        ties = np.unique(ranks[0], return_counts=True)[1]
        f, p = nan, np.exp((n - 1) * (special.gammaln(ties + 1).sum() - special.gammaln(k + 1)))
    else:
        f = (n - 1) * chi2 / (n * (k - 1) - chi2)
        p = special.fdtrc(k - 1, (k - 1) * (n - 1), f)
    p_chi2 = p_of(special.chdtrc(k - 1, chi2))
    return {"statistic": chi2, "p_value": p_chi2, "iman_davenport": f, "p_iman_davenport": p_of(p)}


def critical_difference(datasets: int, models: int, alpha: float) -> float:
    """Nemenyi's: mean ranks that are further apart than this differ."""
    if min(datasets, models) < 2:
        return nan
    from scipy.stats import studentized_range

    return float(studentized_range.ppf(1 - alpha, models, inf)) * sqrt(
        models * (models + 1) / (12 * datasets)
    )


def wilcoxon(a: Floats, b: Floats) -> Outcome:
    """The signed-rank test: zeros are split, less an odd one. The difference is Hodges and Lehmann's."""
    d = a - b
    size, noise = np.abs(d), ROUNDING * np.maximum(np.abs(a), np.abs(b))
    d[size <= noise] = 0
    difference = float(np.median((np.add.outer(d, d) / 2)[np.triu_indices(len(d))]))
    zeros = np.flatnonzero(d == 0)
    d = np.delete(d, zeros[: len(zeros) % 2])
    ranks = midranks(np.array([float(f"{value:.9g}") for value in np.abs(d)]))
    smaller = min(ranks[d > 0].sum(), ranks[d < 0].sum())
    signed = ranks[d != 0]
    if len(signed) > MOST_FOR_EXACT:
        tail = special.ndtr((2 * smaller - signed.sum()) / sqrt((signed**2).sum()))
    else:
        chances = np.ones(1)  # of each sum of ranks under random signs, counted in halves
        for halves in (2 * signed).astype(int):
            chances = (np.pad(chances, (0, halves)) + np.pad(chances, (halves, 0))) / 2
        tail = chances[: int(2 * smaller) + 1].sum()
    return Outcome(difference, statistic=smaller + ranks[d == 0].sum() / 2, p_value=p_of(2 * tail))


@dataclass(frozen=True, eq=False)
class League:
    """One metric, on the data sets and models that make a complete table."""

    datasets: list[str]
    mean_ranks: dict[str, float]
    overall: dict[str, float]  # the tests of whether any model differs
    contest: Contest


def hold_leagues(estimates: pl.DataFrame, rules: CompareSpec, signs: Mapping[str, int]) -> list[League]:
    """One for each metric that has a score, in their order."""
    values: dict[str, dict[str, dict[str, float]]] = {}
    defined = estimates.filter(pl.col("value").cast(pl.Float64).is_finite())
    for metric, dataset, model, value in defined.select("metric", "dataset", "model", "value").rows():
        values.setdefault(metric, {}).setdefault(dataset, {})[model] = value
    metrics = [metric for metric in estimates["metric"].unique(maintain_order=True) if metric in values]
    return [
        _league(metric, signs[metric], values[metric], without_margin(rules) if at else rules)
        for at, metric in enumerate(metrics)
    ]


def _league(metric: str, sign: int, tables: dict[str, dict[str, float]], rules: CompareSpec) -> League:
    def having(models: list[str]) -> list[str]:
        return [name for name, scores in tables.items() if all(model in scores for model in models)]

    # A missing score costs either its model or its data set: keep the most comparisons.
    rosters = [list(scores) for scores in tables.values()]
    everywhere = [model for model in rosters[0] if all(model in roster for roster in rosters)]
    models = max([everywhere, *rosters], key=lambda roster: (len(roster) - 1) * len(having(roster)))
    datasets = having(models)
    scores = {model: np.array([tables[name][model] for name in datasets], dtype=float) for model in models}
    merits = ([without_rounding_error(-sign * tables[name][model]) for model in models] for name in datasets)
    ranks = np.array([midranks(np.array(merit)) for merit in merits])
    mean_ranks = dict(zip(models, ranks.mean(axis=0).tolist(), strict=True))
    relative = metric in IN_TARGET_UNITS

    def compare(_: str, a: str, b: str) -> Outcome:
        scale = np.maximum((scores[a] + scores[b]) / 2, np.finfo(float).tiny) if relative else 1
        return wilcoxon(scores[a] / scale, scores[b] / scale)

    contest = Contest(
        metric,
        sign,
        {model: -sign * rank for model, rank in mean_ranks.items()},
        ["wilcoxon"] if len(datasets) > 1 else [],
        compare,
        rules,
        relative,
    )
    overall = friedman(ranks) | {
        "critical_difference": critical_difference(len(datasets), len(models), rules.alpha)
    }
    return League(datasets, mean_ranks, overall, contest)


def league_frames(leagues: list[League]) -> tuple[DataFrame[Ranks], DataFrame[Comparisons]]:
    ranks = [
        {"metric": league.contest.metric, "model": model, "mean_rank": league.mean_ranks[model]}
        | league.overall
        for league in leagues
        for model in league.contest.ranks
    ]
    pairs = [row for league in leagues for row in league.contest.rows()]
    return build(Ranks, ranks), build(Comparisons, pairs, dataset="*")


def league_verdict(league: League, estimates: pl.DataFrame) -> str:
    contest, n = league.contest, len(league.datasets)
    first = [model for model, rank in contest.ranks.items() if rank == 1]
    lead = (
        f"{listed(first)} {'has' if len(first) == 1 else 'share'} the best mean rank "
        f"({league.mean_ranks[first[0]]:.2f}) by {contest.label} on {plural(n, 'data set')}"
    )
    unbeaten, pairs = contest.unbeaten(), len(contest.ranks) * (len(contest.ranks) - 1) // 2
    if not pairs:
        verdict = f"{NO_WINNER} Only {first[0]} could be ranked by {contest.label}."
    elif first == [BASELINE]:
        verdict = f"{NO_WINNER} {lead}, although it ignores the features."
    elif unbeaten == first[:1] and (pairs == 1 or league.overall["p_iman_davenport"] <= contest.rules.alpha):
        verdict = f"{first[0]} wins. {lead}, and every other model is beaten."
    elif unbeaten == first[:1]:
        verdict = (
            f"{NO_WINNER} {lead} and is the only one unbeaten, but the ranks as a whole could be chance."
        )
    elif 2.0 ** (1 - n) * pairs > contest.rules.alpha:
        needed = int(np.ceil(1 + np.log2(pairs / contest.rules.alpha)))
        verdict = (
            f"{NO_WINNER} {lead}, but telling {len(contest.ranks)} models apart takes at least {needed}."
        )
    else:
        rivals = [model for model in unbeaten if model != first[0]]
        verdict = f"{NO_WINNER} {lead}, but the tests cannot tell {first[0]} apart from {listed(rivals)}."
    return verdict + _left_out(league, estimates)


def _left_out(league: League, estimates: pl.DataFrame) -> str:
    scored = set(estimates.filter(metric=league.contest.metric)["dataset"])
    datasets = [
        name for name in estimates["dataset"].unique(maintain_order=True) if name not in league.datasets
    ]
    models = estimates.filter(pl.col("dataset").is_in(league.datasets))["model"].unique(maintain_order=True)
    reasons = {
        "not scored on every data set": [model for model in models if model not in league.mean_ranks],
        "some models have no score": [name for name in datasets if name in scored],
        "ranked by another metric": [name for name in datasets if name not in scored],
    }
    parts = [f"{listed(names)} ({why})" for why, names in reasons.items() if names]
    return f" Left out: {'; '.join(parts)}." if parts else ""


def rank_across(
    estimates: pl.DataFrame, alpha: float
) -> tuple[DataFrame[Ranks], DataFrame[Comparisons], str]:
    """From rows of dataset, model, metric and value. The verdict is on the metric of the most data sets."""
    signs = {name: metric.sign for name, metric in METRICS.items()}
    leagues = hold_leagues(estimates, CompareSpec(alpha=alpha), signs)
    leagues.sort(key=lambda league: -len(league.datasets))
    verdict = league_verdict(leagues[0], estimates) if leagues else f"{NO_WINNER} No model has a score."
    return *league_frames(leagues), verdict
