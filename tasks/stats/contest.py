"""All pairs of models on one metric, adjusted by Holm, and who is left unbeaten."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from math import isnan
from typing import Any

import numpy as np

from foldwise.schemas.spec import CompareSpec, Test
from foldwise.tasks.stats.metrics import METRICS
from foldwise.tasks.stats.significance import Outcome, holm, student

Pair = tuple[str, str]
EQUIVALENT = 0.95  # the probability at which two models are called practically equivalent


def adjust(outcomes: Mapping[Pair, Outcome]) -> dict[Pair, Outcome]:
    """Treat these comparisons as one family."""
    adjusted = holm(np.array([outcome.p_value for outcome in outcomes.values()])).tolist()
    return {pair: replace(outcomes[pair], p_adjusted=p) for pair, p in zip(outcomes, adjusted, strict=True)}


def without_rounding_error(score: float) -> float:
    return float(f"{score:.12g}")


def without_margin(rules: CompareSpec) -> CompareSpec:
    """For any metric but the ranking one, in whose units `negligible` is given."""
    return rules.model_copy(update={"negligible": None})


@dataclass(frozen=True, eq=False)
class Contest:
    metric: str
    sign: int  # 1 when higher is better
    estimates: Mapping[str, float]  # NaN where a model's score is undefined
    tests: Sequence[Test]  # the first one decides; with none, nothing is tested
    compare: Callable[[Test, str, str], Outcome]
    rules: CompareSpec
    relative: bool = False  # the differences are shares of the two scores' mean
    _families: dict[Test, dict[Pair, Outcome]] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return METRICS[self.metric].label if self.metric in METRICS else self.metric

    @cached_property
    def ranks(self) -> dict[str, int]:
        """The models that have a score, best first. Scores that differ only by rounding share a rank."""
        merit = {m: without_rounding_error(self.sign * v) for m, v in self.estimates.items() if not isnan(v)}
        order = sorted(merit, key=lambda model: -merit[model])
        return {model: 1 + sum(other > merit[model] for other in merit.values()) for model in order}

    def family(self, test: Test) -> dict[Pair, Outcome]:
        """Every pair, with the better-ranked model first."""
        if test not in self._families:
            pairs = combinations(self.ranks, 2)
            self._families[test] = adjust({(a, b): self._outcome(test, a, b) for a, b in pairs})
        return self._families[test]

    def _outcome(self, test: Test, a: str, b: str) -> Outcome:
        outcome = self.compare(test, a, b)
        gap = self.estimates[a] - self.estimates[b]
        if not outcome.tested:  # two pooled estimates have a gap even when no split has both scores
            return replace(outcome, difference=gap)
        shift = abs(gap - outcome.difference)
        if isnan(outcome.error) or shift <= 1e-9 * max(abs(self.estimates[a]), abs(self.estimates[b])):
            return outcome
        # The splits that have both scores tell another story than the estimates. Say the estimates' gap, less surely.
        return replace(student(gap, outcome.error + shift, outcome.error_df), note=outcome.note)

    def between(self, a: str, b: str, test: Test | None = None) -> Outcome:
        """A minus B; by the deciding test, unless another is named."""
        family = self.family(test or self.tests[0]) if self.tests else {}
        if (b, a) in family:
            return family[b, a].reversed()
        return family.get((a, b), Outcome(self.estimates[a] - self.estimates[b]))

    def against(self, reference: str, but: str | None = None) -> dict[str, Outcome]:
        """Each other model minus one that was named in advance, as a family of their own."""
        others = [model for model in self.ranks if model not in (reference, but)]
        family = adjust({(model, reference): self.between(model, reference) for model in others})
        return {model: outcome for (model, _), outcome in family.items()}

    def tops(self, model: str, score: float) -> bool:
        """Whether a model's estimate is better than a fixed score, by more than rounding."""
        own, other = (without_rounding_error(self.sign * one) for one in (self.estimates[model], score))
        return not own <= other

    def is_win(self, outcome: Outcome) -> bool:
        return outcome.p_adjusted <= self.rules.alpha and self.sign * outcome.difference > 0

    def is_equivalent(self, outcome: Outcome) -> bool:
        return self.chances(outcome)[1] >= EQUIVALENT

    def chances(self, outcome: Outcome) -> tuple[float, float, float]:
        """That A is better, that the two are practically equivalent, and that B is better."""
        if self.rules.negligible is None:
            return np.nan, np.nan, np.nan
        above, within, below = outcome.chances(self.rules.negligible)
        return (above, within, below) if self.sign > 0 else (below, within, above)

    def unbeaten(self, test: Test | None = None) -> list[str]:
        """Best first. Splits left out for some pairs could make a circle of wins, which beats nobody."""
        models = list(self.ranks)
        left = [b for b in models if not any(self.is_win(self.between(a, b, test)) for a in models if a != b)]
        return left or models

    def is_tested(self, model: str) -> bool:
        return any(self.between(model, other).tested for other in self.ranks if other != model)

    def rows(self) -> list[dict[str, Any]]:
        """For the frame of comparisons."""
        return [
            {
                "metric": self.metric,
                "model_a": a,
                "model_b": b,
                "test": test,
                "decides": test == self.tests[0],
            }
            | self._cells(self.family(test)[a, b])
            for a, b in combinations(self.ranks, 2)
            for test in self.tests
        ]

    def _cells(self, outcome: Outcome) -> dict[str, Any]:
        same_name = ("difference", "statistic", "df", "p_value", "p_adjusted", "note")
        derived = ("ci_low", "ci_high", "p_a_better", "p_equivalent", "p_b_better")
        cells = {name: getattr(outcome, name) for name in same_name}
        return cells | dict(zip(derived, (*outcome.interval, *self.chances(outcome)), strict=True))
