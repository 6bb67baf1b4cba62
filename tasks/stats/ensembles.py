"""What averaging does to variance (The Elements of Statistical Learning, §15.4), and boosting's rounds."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from foldwise.schemas.arrays import Array, Floats, Ints

Row = tuple[str, int | None, float]  # quantity, step, value


def variance_of_average(sigma2: float, rho: float, k: int) -> float:
    return sigma2 / k + (k - 1) / k * sigma2 * rho


def variance_components(within: float, between: float, members: int) -> tuple[float, float]:
    """σ² and ρ, from the mean squares within and between training sets."""
    shared = max(0.0, (between - within) / members)
    sigma2 = shared + within
    return sigma2, shared / sigma2 if sigma2 > 0 else np.nan


class Members:
    """σ² and ρ come from the even rounds and the observed variance from the odd ones.

    On the same fits the formula would be an identity, and would show nothing.
    """

    def __init__(self) -> None:
        # For each half and probe row, one entry a round: the members' variance, then the mean of the first k.
        self.halves: tuple[dict[int, list[Floats]], ...] = (defaultdict(list), defaultdict(list))
        self.sizes: list[int] = []

    def add(self, round_: int, rows: Ints, members: Floats) -> None:
        """`members` is members × rows. A round of another size, as after tuning, is left out."""
        m = len(members)
        self.sizes = self.sizes or np.unique(np.geomspace(1, m, 9).round().astype(int)).tolist()
        if m != self.sizes[-1] or m < 2:
            return
        means = members.cumsum(axis=0)[np.array(self.sizes) - 1] / np.array(self.sizes)[:, None]
        for row, summary in zip(
            rows.tolist(), np.vstack([members.var(axis=0, ddof=1), means]).T, strict=True
        ):
            self.halves[round_ % 2][row].append(summary)

    def rows(self) -> Iterator[Row]:
        even, odd = self.halves
        usable = [row for row in sorted(even) if len(even[row]) >= 2 and len(odd[row]) >= 2]
        if not usable:
            return
        m = self.sizes[-1]
        estimating = [np.array(even[row]) for row in usable]
        within = float(np.mean([rounds[:, 0].mean() for rounds in estimating]))
        between = m * float(np.mean([rounds[:, -1].var(ddof=1) for rounds in estimating]))
        sigma2, rho = variance_components(within, between, m)
        observed = np.mean([np.array(odd[row])[:, 1:].var(axis=0, ddof=1) for row in usable], axis=0)
        yield from (("sigma2", None, sigma2), ("rho", None, rho))
        for k, variance in zip(self.sizes, observed, strict=True):
            yield "predicted_variance", k, variance_of_average(sigma2, rho, k) if sigma2 > 0 else 0.0
            yield "observed_variance", k, float(variance)


def loss_curves(traces: list[dict[str, Array]]) -> Iterator[Row]:
    """The mean loss at each boosting round. A fit that stopped early keeps its last loss."""
    traces = [trace for trace in traces if len(trace["test_loss"])]
    steps = sorted({step for trace in traces for step in trace["steps"].tolist()})
    for quantity in ("train_loss", "test_loss") if traces else ():
        mean = np.mean([np.interp(steps, trace["steps"], trace[quantity]) for trace in traces], axis=0)
        yield from ((quantity, step, loss) for step, loss in zip(steps, mean.tolist(), strict=True))


def adaboost_rounds(errors: Floats, weights: Floats) -> Iterator[Row]:
    """scikit-learn stores 2α. A round with no error has an infinite α, which is left undefined."""
    for step, (error, weight) in enumerate(zip(errors.tolist(), weights.tolist(), strict=True), start=1):
        yield "error", step, error
        yield "alpha", step, weight / 2 if error > 0 else np.nan
