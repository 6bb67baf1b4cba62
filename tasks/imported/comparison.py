"""The same tests and verdicts, on scores that any tool made."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import ValidationError

from foldwise.schemas.arrays import Floats
from foldwise.schemas.design import Design
from foldwise.schemas.errors import FoldwiseError, suggest
from foldwise.schemas.frames import Comparisons, DataFrame, Ranks, build
from foldwise.schemas.spec import BASELINE, CompareSpec, Test
from foldwise.tasks.imported.score_table import (
    Stored,
    by_split,
    design_of,
    directions,
    read_scores,
    stored_run,
    tidy,
)
from foldwise.tasks.runs.folder import latest
from foldwise.tasks.stats.contest import Contest, without_margin
from foldwise.tasks.stats.decisions import chance_doubts, decide
from foldwise.tasks.stats.designs import FIVE_BY_TWO_TESTS, T_TESTS, check_margin, suitable_tests
from foldwise.tasks.stats.metrics import mean_of_defined
from foldwise.tasks.stats.ranking import hold_leagues, league_frames, league_verdict
from foldwise.tasks.stats.significance import Outcome, fold_test, mean_and_spread, sign_test
from foldwise.tasks.stats.standings import Standing, at_chance
from foldwise.tasks.stats.verdict import conclude
from foldwise.tasks.stats.words import plural

NEEDS_DESIGN = (
    "The tests on folds must know how the rows were split: give --folds K for K-fold cross-validation "
    "(repeated or not), or --test-share for repeated holdouts (in Python, folds or test_share)."
)


@dataclass(frozen=True, eq=False)
class Comparison:
    verdict: str  # on the table's first metric
    notes: list[str]
    comparisons: DataFrame[Comparisons]
    ranks: DataFrame[Ranks]  # empty for one data set


def compare(
    scores: Any,
    *,
    folds: int | None = None,
    test_share: float | None = None,
    higher_is_better: Mapping[str, bool] | None = None,
    test: Test | None = None,
    alpha: float = 0.05,
    reference: str | None = None,
    negligible: float | None = None,
) -> Comparison:
    """Test a long table of model, fold, metric and value, with optional repeat and dataset.

    `scores` is a Polars or pandas frame, or the path of a table. Without a repeat column, tests
    on folds need `folds` or `test_share`. Several data sets are also ranked against each other.
    """
    scores = latest(Path(scores)) if isinstance(scores, str | Path) else scores
    stored = stored_run(scores)
    if stored and (folds or test_share):
        raise FoldwiseError(
            f"That run records its own splits, {stored.design}. Leave out --folds and --test-share."
        )
    table = tidy(read_scores(scores))
    rules = _rules(
        table,
        stored.failed if stored else [],
        test=test,
        alpha=alpha,
        reference=reference,
        negligible=negligible,
    )
    signs = directions(table["metric"].unique(maintain_order=True).to_list(), higher_is_better or {})
    several = table["dataset"].n_unique() > 1
    if rules.test == "wilcoxon" and not several:
        raise FoldwiseError(
            "wilcoxon compares models across data sets, and folds are not data sets. Leave it out."
        )
    contests: dict[str, dict[str, Contest]] = {}
    designs = []
    for (dataset, metric), part in table.group_by("dataset", "metric", maintain_order=True):
        splits, cells = by_split(part)
        design = None
        if len(splits) > 1:
            design = stored.design if stored else design_of(splits, folds, test_share)
        if design is None and not several:
            raise FoldwiseError(
                NEEDS_DESIGN if len(splits) > 1 else "One score for each model allows no test."
            )
        designs += [str(design) if design else None] * (len(splits) > 1)
        own = contests.setdefault(dataset, {})
        own[metric] = _contest(
            metric,
            signs[metric],
            cells,
            design,
            rules if metric == table["metric"][0] else without_margin(rules),
        )
    notes = [f"The scores were read as {one}." if one else NEEDS_DESIGN for one in dict.fromkeys(designs)]
    if stored is None and BASELINE in table["model"]:
        notes.append(
            f'"{BASELINE}" is taken for a model that ignores the features. If it is a real one, rename it.'
        )
    rows = [
        row | {"dataset": dataset}
        for dataset, own in contests.items()
        for contest in own.values()
        for row in contest.rows()
    ]
    within = build(Comparisons, rows)
    if several:
        return _across(contests, signs, rules, within, notes)
    verdict, remarks = _within(next(iter(contests.values())), stored, table)
    return Comparison(verdict, remarks + notes, within, build(Ranks, []))


def _rules(table: pl.DataFrame, failed: list[str], **options: Any) -> CompareSpec:
    try:
        rules = CompareSpec(**options)
    except ValidationError as error:
        problem = error.errors()[0]
        raise FoldwiseError(f"{problem['loc'][0]} is {problem['input']!r}. {problem['msg']}.") from error
    models = table["model"].unique(maintain_order=True).to_list() + failed
    if rules.reference is not None and rules.reference not in models:
        raise FoldwiseError(
            f'The scores have no model "{rules.reference}". {suggest(rules.reference, models)}'
        )
    if rules.test not in (None, "wilcoxon", *T_TESTS, *FIVE_BY_TWO_TESTS):
        raise FoldwiseError(f"{rules.test} needs each row's prediction, and a table of scores has none.")
    check_margin(rules, table["metric"][0])
    return rules


def _defined(cells: Mapping[str, list[float | None]]) -> dict[str, Floats]:
    """With NaN for a score that is empty or infinite."""
    values = {model: np.array(own, dtype=np.float64) for model, own in cells.items()}
    return {model: np.where(np.isfinite(own), own, np.nan) for model, own in values.items()}


def _contest(
    metric: str, sign: int, cells: Mapping[str, list[float | None]], design: Design | None, rules: CompareSpec
) -> Contest:
    values = _defined(cells)
    tests = suitable_tests(design, metric) if design else ()
    if design and rules.test in FIVE_BY_TWO_TESTS and rules.test not in tests:
        raise FoldwiseError(f"{rules.test} needs 5 repeats of 2 folds, but these scores are of {design}.")
    means = {model: float(mean_of_defined(own)) for model, own in values.items()}
    ordered = sorted(tests, key=lambda test: test != rules.test)
    return Contest(metric, sign, means, ordered, partial(_compare_pair, values, design), rules)


def _compare_pair(values: Mapping[str, Floats], design: Design | None, test: Test, a: str, b: str) -> Outcome:
    assert design is not None
    outcome = fold_test(test, values[a], values[b], design.test_share, design.test_to_train, design.most_df)
    defined = mean_and_spread(values[a], values[b])[2]
    if outcome.tested or defined < 2:
        return outcome
    apart = min(defined, int(1 / design.test_share + 1e-9))  # test sets that need not overlap
    note = f"Every split shows the same gap, so a sign test on {plural(apart, 'split')} stands in."
    return replace(outcome, p_value=sign_test(apart, 0), note=note)


def _within(
    contests: Mapping[str, Contest], stored: Stored | None, table: pl.DataFrame
) -> tuple[str, list[str]]:
    def standing(metric: str) -> Standing:
        known = Standing(contests[metric], BASELINE, at_chance(contests, metric))
        if stored is None:
            return known
        in_periods = stored.design.method == "time"
        return replace(
            known,
            failed=stored.failed,
            flag_all={contests[name]: score for name, score in stored.flag_all.items() if name in contests},
            by_period=_defined(by_split(table.filter(metric=metric))[1]) if in_periods else {},
        )

    first, *others = (conclude(standing(metric)) for metric in contests)
    notes = [first.recommendation, *(decision.text for decision in first.decisions), *first.notes]
    notes += [f"By {name}: {one.verdict}" for name, one in zip(list(contests)[1:], others, strict=True)]
    return first.verdict, list(dict.fromkeys(filter(None, notes)))


def _across(
    contests: Mapping[str, Mapping[str, Contest]],
    signs: Mapping[str, int],
    rules: CompareSpec,
    within: DataFrame[Comparisons],
    notes: list[str],
) -> Comparison:
    means = [
        {"dataset": dataset, "metric": metric, "model": model, "value": value}
        for dataset, own in contests.items()
        for metric, contest in own.items()
        for model, value in contest.estimates.items()
    ]
    estimates = pl.DataFrame(means)
    leagues = hold_leagues(estimates, rules, signs)
    first = estimates["metric"][0]
    if not leagues or leagues[0].contest.metric != first:
        raise FoldwiseError(f'Column "value" holds no number for the first metric, {first}, which decides.')
    ranks, across = league_frames(leagues)
    verdict, *others = (league_verdict(league, estimates) for league in leagues)
    contest = leagues[0].contest
    doubts = chance_doubts(at_chance({league.contest.metric: league.contest for league in leagues}, first))
    decisions = [decision.text for decision in decide(contest, doubts, (), BASELINE) if contest.tests]
    return Comparison(
        verdict, decisions + others + notes, build(Comparisons, pl.concat([across, within])), ranks
    )
