"""Tables with a known truth, and cheap learners, for the calibration study.

A table has three blocks of features. A and B are exchangeable, so one learner is exactly as good on either;
C has more signal.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from foldwise.schemas.arrays import Array, Floats
from foldwise.schemas.spec import Method

FEATURES = 5
GROUP_SIZE, SITE_SIZE = 5, 60


class Table(NamedTuple):
    blocks: Floats  # 3 × rows × features
    y: Array


def classes(rng: Generator, n: int, signal: Floats, shares: tuple[float, ...] = (0.5, 0.5)) -> Table:
    """Gaussian features, whose class means are `signal` standard deviations apart."""
    y = np.repeat(np.arange(len(shares)), np.round(np.array(shares) * n).astype(int))
    centres = np.eye(len(shares), FEATURES) / np.sqrt(2)
    return Table(rng.normal(size=(3, len(y), FEATURES)) + signal[:, None, None] * centres[y], y)


def overlapping(rng: Generator, n: int, signal: Floats) -> Table:
    """The blocks share most of their noise, so the models make the same mistakes, as real rivals do."""
    blocks, y = classes(rng, n, signal / 0.4)
    return Table(0.4 * blocks + np.sqrt(1 - 0.4**2) * rng.normal(size=(n, FEATURES)), y)


def grouped(rng: Generator, n: int, signal: Floats) -> Table:
    """The rows of a group share their class and most of their noise."""
    blocks, y = classes(rng, n // GROUP_SIZE, signal)
    return Table(blocks.repeat(GROUP_SIZE, 1) + 0.5 * rng.normal(size=(3, n, FEATURES)), y.repeat(GROUP_SIZE))


def sites(rng: Generator, n: int, signal: Floats) -> Table:
    """Regression at sites of 60 rows, each with slopes of its own."""
    blocks = rng.normal(size=(3, n, FEATURES))
    slopes = (signal + 0.6 * rng.normal(size=(-(-n // SITE_SIZE), 3))).repeat(SITE_SIZE, axis=0)[:n]
    return Table(blocks, (slopes.T * blocks[..., 0]).sum(axis=0) + rng.normal(size=n))


def zero_or_one(rng: Generator, n: int, signal: Floats) -> Table:
    blocks, y = classes(rng, n, signal)
    return Table(blocks, y.astype(float))


def values(rng: Generator, n: int, signal: Floats, memory: float = 0.0, tails: float = 1e6) -> Table:
    """Regression. `memory` is every column's autocorrelation, and `tails` the noise's degrees of freedom."""

    def series(shocks: Floats) -> Floats:
        return np.asarray(lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks, axis=-2))[..., -n:, :]

    blocks = series(rng.normal(size=(3, n + 50, FEATURES)))
    return Table(blocks, signal @ blocks[..., 0] + series(rng.standard_t(tails, size=(n + 50, 1)))[:, 0])


def lda(x: Floats, y: Array, new: Floats) -> Floats:
    member = np.eye(y.max() + 1)[y]
    means = member.T @ x / member.sum(axis=0)[:, None]
    centred = x - means[y]
    slopes = np.linalg.solve(centred.T @ centred / len(y), means.T)
    return np.asarray(softmax(new @ slopes - (means.T * slopes).sum(0) / 2 + np.log(member.mean(0)), axis=1))


def nearest(x: Floats, y: Array, new: Floats) -> Floats:
    return np.asarray(np.eye(y.max() + 1)[y[cdist(new, x, "sqeuclidean").argmin(axis=1)]])


def linear(x: Floats, y: Array, new: Floats) -> Floats:
    centred = x - x.mean(axis=0)
    return np.asarray((new - x.mean(axis=0)) @ np.linalg.solve(centred.T @ centred, centred.T @ y) + y.mean())


def tree(x: Floats, y: Array, new: Floats, depth: int | None = None) -> Floats:
    kind = DecisionTreeRegressor if y.dtype.kind == "f" else DecisionTreeClassifier
    model = kind(max_depth=depth, random_state=np.random.RandomState(0))
    model.fit(x.astype(np.float32), y, check_input=False)
    predict = model.predict if y.dtype.kind == "f" else model.predict_proba
    return np.asarray(predict(new.astype(np.float32), check_input=False))


def forest(x: Floats, y: Array, new: Floats) -> Floats:
    return np.asarray(RandomForestClassifier(8, random_state=0).fit(x, y).predict_proba(new))


def boosting(x: Floats, y: Array, new: Floats) -> Floats:
    model = GradientBoostingClassifier(n_estimators=8, learning_rate=0.4, max_depth=2, random_state=0)
    return np.asarray(model.fit(x, y).predict_proba(new))


@dataclass(frozen=True)
class Scenario:
    learner: Callable[[Floats, Array, Floats], Floats]
    metric: str
    signal: tuple[float, float]  # of blocks A and B, and of block C
    table: Callable[[Generator, int, Floats], Table] = classes
    rows: int = 200
    method: Method = "stratified_kfold"
    folds: int = 5
    repeats: int = 5
    datasets: int = 1000
    group_size: int = 1
    in_time: bool = False

    def draw(self, rng: Generator, rows: int) -> Table:
        return self.table(rng, rows, np.array(self.signal)[[0, 0, 1]])


stump = partial(tree, depth=1)
two_percent, ten_percent = partial(classes, shares=(0.98, 0.02)), partial(classes, shares=(0.9, 0.1))
three = partial(classes, shares=(0.5, 0.3, 0.2))
drifting, heavy_tails = partial(values, memory=0.8), partial(values, tails=5)
holdout = partial(Scenario, method="holdout", repeats=1, rows=400)
by_site = partial(Scenario, linear, "rmse", (1, 2), sites, method="kfold", group_size=SITE_SIZE)
in_time = partial(Scenario, rows=600, repeats=1, in_time=True)
large = partial(Scenario, lda, "roc_auc", (0, 0.25), rows=2000)

SCENARIOS = {
    "LDA": Scenario(lda, "accuracy", (1, 1.7)),
    "LDA, alike mistakes": Scenario(lda, "roc_auc", (1, 1.35), overlapping),
    "1-NN": Scenario(nearest, "accuracy", (1, 2)),
    "Stump": Scenario(stump, "accuracy", (1, 2)),
    "Full tree": Scenario(tree, "roc_auc", (1, 2)),
    "No signal, LDA": Scenario(lda, "roc_auc", (0, 1)),
    "No signal, 1-NN": Scenario(nearest, "f1", (0, 1.5)),
    "10% positives": Scenario(lda, "f1", (1.5, 2.7), ten_percent),
    "2% positives": Scenario(lda, "roc_auc", (1, 2.2), two_percent, rows=500),
    "2% positives, AP": Scenario(lda, "average_precision", (1.5, 3), two_percent, rows=500),
    "Three classes": Scenario(lda, "f1", (1.2, 1.9), three),
    "Regression": Scenario(linear, "rmse", (0.5, 0.9), values, method="kfold"),
    "Regression, tree, heavy tails": Scenario(
        partial(tree, depth=3), "rmse", (0.7, 1.5), heavy_tails, method="kfold"
    ),
    "Groups": Scenario(lda, "roc_auc", (1, 2.2), grouped, rows=300, group_size=GROUP_SIZE),
    "3 groups": by_site(rows=3 * SITE_SIZE, folds=3, repeats=1),
    "3 groups, 10 holdouts": by_site(rows=3 * SITE_SIZE, method="holdout", repeats=10),
    "7 groups": by_site(rows=7 * SITE_SIZE),
    "Time order": in_time(linear, "rmse", (0.5, 1.1), drifting, method="time"),
    "Time order, stump": in_time(stump, "rmse", (0.3, 1.1), drifting, method="time"),
    "Regression, stump": Scenario(stump, "rmse", (0.3, 0.8), values, method="kfold"),
    "Stump on a 0/1 amount": Scenario(stump, "mae", (1, 2), zero_or_one, method="kfold"),
    "5×2, no signal": Scenario(lda, "roc_auc", (0, 1), method="five_by_two", folds=2),
    "10 holdouts, no signal": Scenario(lda, "roc_auc", (0, 1), method="holdout", repeats=10),
    "One holdout, LDA": holdout(lda, "roc_auc", (1, 1.8)),
    "One holdout, tree": holdout(tree, "accuracy", (1, 2.2)),
    "One holdout, stump": holdout(stump, "f1", (1, 2.2)),
    "One holdout, regression": holdout(partial(tree, depth=3), "rmse", (0.7, 1.4), values),
    "One holdout, groups": holdout(lda, "accuracy", (1, 2.5), grouped, group_size=GROUP_SIZE),
    "One holdout, time order": in_time(linear, "rmse", (0.5, 0.9), drifting, method="holdout", rows=2000),
    "One holdout, 2% positives": holdout(lda, "roc_auc", (1, 3), two_percent, rows=1000),
    "5 folds × 2, no signal": large(repeats=2),
    "5 folds × 1, no signal": large(repeats=1),
    "3 folds × 2, no signal": large(repeats=2, folds=3),
    "3 folds × 1, no signal": large(repeats=1, folds=3),
    "Forest": Scenario(forest, "roc_auc", (1, 1.8), datasets=300),
    "Boosting": Scenario(boosting, "roc_auc", (1, 1.8), datasets=300),
}
