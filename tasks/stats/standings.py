"""From a run's estimates to a contest on each metric, the standing on the first, and the report's rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from math import nan
from typing import Any

import polars as pl

from foldwise.schemas.arrays import Floats
from foldwise.schemas.fitted import FittedModel
from foldwise.schemas.spec import BASELINE, CompareSpec
from foldwise.tasks.stats.contest import Contest, without_margin
from foldwise.tasks.stats.designs import suitable_tests
from foldwise.tasks.stats.estimates import estimate_of_flagging_all
from foldwise.tasks.stats.evidence import Evidence
from foldwise.tasks.stats.metrics import METRICS, metrics_for
from foldwise.tasks.stats.pairs import compare_pair
from foldwise.tasks.stats.significance import Outcome

# On these, a model that ignores the features cannot beat the baseline. On F1 or recall, a coin does.
CHANCE_PROOF = ("roc_auc", "balanced_accuracy", "accuracy", "log_loss", "brier", "rmse", "mse", "r2")
FLAGGABLE = ("cost", "f1", "f2", "recall")  # on these, calling every row positive can score well


@dataclass(frozen=True, eq=False)
class Standing:
    """A contest, and what else a run knows of its models. Imported scores know none of that."""

    contest: Contest
    baseline: str | None = None
    # The models that are not shown to use the features, and the metric that each was tried on.
    at_chance: Mapping[str, str] = field(default_factory=dict)
    failed: Sequence[str] = ()
    seconds: Mapping[str, float] = field(default_factory=dict)  # for one fit
    spreads: Mapping[str, float] = field(default_factory=dict)  # of the splits' scores
    # The score of calling every row positive, in the contests where that is a fair rival.
    flag_all: Mapping[Contest, float] = field(default_factory=dict)
    # For folds in time order, each model's score in each period.
    by_period: Mapping[str, Floats] = field(default_factory=dict)

    @cached_property
    def unbeaten(self) -> list[str]:
        return self.contest.unbeaten()

    @property
    def leader(self) -> str:
        return self.unbeaten[0]

    @cached_property
    def rival(self) -> str | None:
        """The best model that still contends with the leader, or else the best of the beaten."""
        return next((m for m in [*self.unbeaten, *self.contest.ranks] if m != self.leader), None)

    @property
    def lead(self) -> Outcome:
        return self.contest.between(self.leader, self.rival) if self.rival else Outcome()

    @property
    def winner(self) -> str | None:
        alone = len(self.unbeaten) == 1 and self.rival is not None
        return self.leader if alone and self.leader not in self.at_chance else None

    @property
    def uneven_periods(self) -> int:
        """How many periods there are, if the leader tops the baseline in each and the test is still unsure."""
        if not self.by_period or self.baseline not in self.contest.ranks:
            return 0
        gaps = self.contest.sign * (self.by_period[self.leader] - self.by_period[self.baseline])
        unsure = self.leader in self.at_chance or self.baseline in self.unbeaten
        return len(gaps) if unsure and len(gaps) > 2 and (gaps > 0).all() else 0

    def no_better_than_flagging_all(self, contest: Contest) -> list[str]:
        """On recall that is every model, which says nothing of them."""
        models = [model for model in self.contest.ranks if model != self.baseline or model == self.leader]
        return [
            m for m in models if contest.metric != "recall" and not contest.tops(m, self.flag_all[contest])
        ]

    def verdict_of(self, model: str) -> str:
        if model in self.failed:
            return "failed"
        if not self.contest.is_tested(model):
            return "untested"
        return "winner" if model == self.winner else "contender" if model in self.unbeaten else "beaten"


def hold_contests(
    evidence: Evidence, estimates: pl.DataFrame, rules: CompareSpec, ranking: str
) -> dict[str, Contest]:
    """One for each metric. The test that was asked for decides wherever it suits."""
    cells = estimates.select("model", "metric", pl.col("estimate").fill_null(nan)).rows()
    values = {(model, metric): value for model, metric, value in cells}
    contests = {}
    for metric in metrics_for(evidence.target):
        suitable = suitable_tests(evidence.design, metric)
        contests[metric] = Contest(
            metric,
            METRICS[metric].sign,
            {model: values[model, metric] for model in evidence.predictions},
            sorted(suitable, key=lambda test: test != rules.test),
            partial(compare_pair, evidence, metric),
            rules if metric == ranking else without_margin(rules),
        )
    return contests


def seconds_per_fit(fits: pl.DataFrame) -> pl.DataFrame:
    timed = fits.filter(scheme="cv").drop_nulls("seconds")
    return timed.group_by("model", maintain_order=True).agg(pl.col("seconds").median())


def standing_on(
    metric: str,
    contests: Mapping[str, Contest],
    estimates: pl.DataFrame,
    models: Sequence[FittedModel],
    evidence: Evidence,
) -> Standing:
    return Standing(
        contests[metric],
        baseline=BASELINE,
        at_chance=at_chance(contests, metric),
        failed=[model.name for model in models if model.cv is None],
        seconds=dict(seconds_per_fit(pl.concat([model.fits for model in models])).rows()),
        spreads=dict(estimates.filter(metric=metric).select("model", pl.col("std").fill_null(nan)).rows()),
        flag_all={
            contests[name]: estimate_of_flagging_all(evidence, name)
            for name in (metric, "cost")
            if name in FLAGGABLE and name in contests and evidence.target.positive is not None
        },
        by_period={model: evidence.folds(model, metric) for model in evidence.predictions}
        if evidence.design.method == "time"
        else {},
    )


def at_chance(contests: Mapping[str, Contest], ranking: str) -> dict[str, str]:
    """The baseline, and each model that does not beat it on a metric that a coin cannot win."""
    tested: dict[str, str] = {}
    skilled: set[str] = set()
    for metric in ("roc_auc", "balanced_accuracy", "rmse", ranking):
        contest = contests.get(metric)
        if contest and metric in CHANCE_PROOF and BASELINE in contest.ranks:
            outcomes = {model: one for model, one in contest.against(BASELINE).items() if one.tested}
            # Each model gets one try besides the ranking metric, or luck would get several.
            outcomes = {
                model: one for model, one in outcomes.items() if metric == ranking or model not in tested
            }
            tested |= dict.fromkeys(outcomes, metric)
            skilled |= {model for model, outcome in outcomes.items() if contest.is_win(outcome)}
    return {model: metric for model, metric in tested.items() if model not in skilled} | {BASELINE: ranking}


def report_rows(
    estimates: pl.DataFrame, contests: Mapping[str, Contest], standing: Standing, shown: Sequence[str]
) -> list[dict[str, Any]]:
    """Best model first, shown metrics first. A difference is the model's score minus the leader's."""
    by_key = {(row["model"], row["metric"]): row for row in estimates.iter_rows(named=True)}
    rows = []
    for model in dict.fromkeys([*standing.contest.ranks, *standing.contest.estimates, *standing.failed]):
        verdict = standing.verdict_of(model)
        for metric in dict.fromkeys([*shown, *contests]):
            contest = contests[metric]
            row = by_key[model, metric] | {"rank": contest.ranks.get(model), "verdict": verdict}
            if model in contest.ranks and model != (leader := next(iter(contest.ranks))):
                row["difference"] = contest.estimates[model] - contest.estimates[leader]
                row["p_adjusted"] = contest.between(model, leader).p_adjusted
            rows.append(row)
    return rows
