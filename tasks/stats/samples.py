"""Scores of stored predictions: split by split, or over resamples of their rows."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from foldwise.schemas.arrays import Array, Floats, Ints
from foldwise.schemas.dataset import Dataset
from foldwise.schemas.fitted import Predicted
from foldwise.schemas.spec import Spec
from foldwise.tasks.stats.metrics import METRICS, Sample, Target

CELLS = 250_000  # numbers in one vectorised pass: few enough to stay in the processor's cache
PERIODS_TESTED = 10  # in one test set


def target_of(dataset: Dataset, spec: Spec) -> Target:
    return Target(len(dataset.classes), dataset.positive, spec.score.costs)


def sample_of(
    predicted: Predicted,
    y: Array,
    target: Target,
    at: Ints | slice = slice(None),
    weights: Floats | None = None,
) -> Sample:
    """The predictions at these positions; by default all of them, each counted once."""
    truth = y[predicted.row[at]]
    return Sample(
        target,
        truth,
        predicted.prediction[at].astype(np.int64 if target.classes else np.float64, copy=False),
        None if predicted.scores is None else predicted.scores[at],
        predicted.probabilistic,
        np.ones((1, len(truth))) if weights is None else weights,
    )


def score_parts(predicted: Predicted, part: Ints, y: Array, target: Target, names: Sequence[str]) -> Floats:
    """Metrics × parts, where `part` is sorted and numbers each prediction's fold or repeat from 0.

    Parts of a like size are padded to one length and scored together, so that 5,000 folds cost one pass.
    """
    sizes = np.bincount(part)
    starts = sizes.cumsum() - sizes
    values = np.full((len(names), len(sizes)), np.nan)
    magnitude = np.frexp(sizes)[1]
    for size_class in np.unique(magnitude[sizes > 0]):
        alike = np.flatnonzero(magnitude == size_class)
        offsets = np.arange(sizes[alike].max())
        step = max(1, CELLS // (len(offsets) * max(target.classes, 1) + target.classes**2))
        for parts in np.split(alike, range(step, len(alike), step)):
            inside = offsets < sizes[parts, None]
            at = starts[parts, None] + offsets * inside
            sample = sample_of(predicted, y, target, at, inside.astype(np.float64))
            values[:, parts] = [METRICS[name](sample) for name in names]
    return values


def periods(times: Ints, test_share: float) -> Ints:
    """Each row's period. Neighbours in time err alike, so they are resampled together."""
    count = round(PERIODS_TESTED / test_share)
    return np.searchsorted(np.sort(times), times) * count // len(times)


def resamples(units: Ints, draws: int, target: Target, rng: Generator) -> Iterator[Floats]:
    """Each row's copies in bootstrap draws of whole units, as draws × rows, a few draws at a time."""
    _, unit = np.unique(units, return_inverse=True)
    n = int(unit.max()) + 1
    step = max(1, CELLS // (len(units) + target.classes**2))
    for done in range(0, draws, step):
        size = min(step, draws - done)
        drawn = rng.integers(n, size=(size, n)) + n * np.arange(size)[:, None]
        copies = np.bincount(drawn.ravel(), minlength=size * n).reshape(size, n)
        yield copies.astype(np.float64).take(unit, axis=1)
