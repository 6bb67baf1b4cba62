"""Bias and variance from out-of-bag predictions, one round at a time, in memory linear in the rows.

Each term is worked out for every row that was left out at least twice, and then averaged.
"""

import numpy as np

from foldwise.schemas.arrays import Array, Floats, Ints


class SquaredLoss:
    """loss = (mean prediction − y)² + variance. With one label a row, bias² cannot be told from noise."""

    def __init__(self, rows: int, outputs: int) -> None:
        self.times = np.zeros(rows)
        self.errors = np.zeros((rows, outputs))
        self.squares = np.zeros(rows)

    def add(self, rows: Ints, errors: Floats) -> None:
        """`errors` is prediction − truth, as rows × outputs."""
        self.times[rows] += 1
        self.errors[rows] += errors
        self.squares[rows] += (errors**2).sum(axis=1)

    def terms(self) -> dict[str, float]:
        seen = self.times >= 2
        if not seen.any():
            return {}
        times = self.times[seen]
        losses = self.squares[seen] / times
        spreads = losses - ((self.errors[seen] / times[:, None]) ** 2).sum(axis=1)
        # Ten rounds leave a row out four times, so without Bessel's correction a quarter would pass for bias.
        loss = float(losses.mean())
        variance = float(np.clip((spreads * times / (times - 1)).mean(), 0, loss))
        return {"loss": loss, "bias2_plus_noise": loss - variance, "variance": variance}


class ZeroOneLoss:
    """Domingos 2000. Variance helps on rows whose main prediction is wrong, so the net can be negative."""

    def __init__(self, truth: Array, classes: int) -> None:
        self.truth = truth
        self.votes = np.zeros((len(truth), classes), dtype=np.int32)

    def add(self, rows: Ints, prediction: Array) -> None:
        self.votes[rows, prediction] += 1

    def terms(self) -> dict[str, float]:
        times = self.votes.sum(axis=1)
        seen = np.flatnonzero(times >= 2)
        if not len(seen):
            return {}
        loss = float(1 - (self.votes[seen, self.truth[seen]] / times[seen]).mean())
        # Tied modes share the row, or else the labels' spelling would decide.
        modes = self.votes[seen] == self.votes[seen].max(axis=1, keepdims=True)
        bias = float(1 - (modes[np.arange(len(seen)), self.truth[seen]] / modes.sum(axis=1)).mean())
        gross = float(1 - (self.votes[seen].max(axis=1) / times[seen]).mean())
        return {"loss": loss, "bias": bias, "net_variance": loss - bias, "gross_variance": gross}
