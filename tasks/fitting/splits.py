"""Splits, drawn once from the seed and shared by all models.

Cross-validation is kept as one fold number for each row and repeat. A bootstrap round is drawn again from
its seed whenever it is needed, so memory does not grow with the rounds.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from foldwise.schemas.arrays import Ints
from foldwise.schemas.design import Design
from foldwise.schemas.spec import Method

Scheme = Literal["cv", "bootstrap", "apparent"]
NEVER_TESTED = -1


class Split(NamedTuple):
    scheme: Scheme
    fold: int  # counts through all repeats


@dataclass(frozen=True, eq=False)
class Layout:
    """What a split must respect. Each array has one entry for each row."""

    units: Ints  # 0, 1, ...: the rows of one unit stay together
    labels: Ints | None = None  # classes, whose shares are kept
    times: Ints | None = None

    def units_of(self, label: int) -> int:
        return len(np.unique(self.units[self.labels == label]))

    @property
    def fewest_units(self) -> int:
        if self.labels is not None and self.labels.max() == 1:
            return min(self.units_of(0), self.units_of(1))
        return int(self.units.max()) + 1

    def take(self, rows: Ints) -> "Layout":
        """The layout inside a training set, where a row's bootstrap copies share its unit."""
        return Layout(
            np.unique(self.units[rows], return_inverse=True)[1],
            None if self.labels is None else self.labels[rows],
            None if self.times is None else self.times[rows],
        )


def unit_strata(layout: Layout) -> Ints:
    """Each unit's rarest class, as a rank that does not depend on how the classes are named."""
    strata = np.zeros(layout.units.max() + 1, dtype=np.int64)
    if layout.labels is not None:
        _, first, labels, counts = np.unique(
            layout.labels, return_index=True, return_inverse=True, return_counts=True
        )
        rarity = np.lexsort((first, counts)).argsort()
        strata += len(counts)
        np.minimum.at(strata, layout.units, rarity[labels])
    return strata


def kfold(layout: Layout, folds: int, test_size: float, rng: Generator) -> Ints:
    """Deal the shuffled units round the folds, class by class and largest first, to keep the folds alike."""
    sizes, strata = np.bincount(layout.units), unit_strata(layout)
    order = rng.permutation(len(sizes))
    # Sizes within a factor of two count as equal, or else every repeat would deal alike.
    order = order[np.lexsort((-np.log2(sizes[order]).astype(np.int64), strata[order]))]
    fold_of_unit = np.empty(len(sizes), dtype=np.int64)
    fold_of_unit[order] = np.arange(len(sizes)) % folds
    return fold_of_unit[layout.units]


def holdout(layout: Layout, folds: int, test_size: float, rng: Generator) -> Ints:
    """Hold out a share of each class's units, or of the latest rows when they are in time order."""
    if layout.times is not None:
        return _time_blocks(layout.times, [1 - test_size]) - 1
    strata = unit_strata(layout)
    fold_of_unit = np.full(len(strata), NEVER_TESTED)
    for stratum in np.unique(strata):
        members = rng.permutation(np.flatnonzero(strata == stratum))
        held = min(max(round(test_size * len(members)), 1), len(members) - 1)
        fold_of_unit[members[:held]] = 0
    return fold_of_unit[layout.units]


def leave_one_out(layout: Layout, folds: int, test_size: float, rng: Generator) -> Ints:
    return layout.units


def by_time(layout: Layout, folds: int, test_size: float, rng: Generator) -> Ints:
    """Cut the rows into folds + 1 periods. Each but the first is tested, after training on all before it."""
    assert layout.times is not None
    return _time_blocks(layout.times, list(np.arange(1, folds + 1) / (folds + 1))) - 1


def _time_blocks(times: Ints, cuts: list[float]) -> Ints:
    """Number the periods between these shares of the rows. Rows of one moment share a period."""
    ordered = np.sort(times)
    # A cut inside the first moment would leave nothing to train on, so it moves to the second.
    positions = (np.array(cuts) * len(times)).round().clip(min=(times == ordered[0]).sum())
    first_moments = ordered[positions.astype(np.int64).clip(max=len(times) - 1)]
    return np.unique(np.searchsorted(first_moments, times, side="right"), return_inverse=True)[1]


SPLITTERS: dict[Method, Callable[[Layout, int, float, Generator], Ints]] = {
    "stratified_kfold": kfold,
    "kfold": kfold,
    "five_by_two": kfold,
    "holdout": holdout,
    "loocv": leave_one_out,
    "time": by_time,
}
STRATIFIED = ("stratified_kfold", "five_by_two", "holdout")  # only these are given the classes
OWN_FOLD_COUNT = ("five_by_two", "holdout", "loocv")  # the others take split.folds


def train_and_test(fold_of_row: Ints, fold: int, in_time_order: bool) -> tuple[Ints, Ints]:
    train = fold_of_row < fold if in_time_order else fold_of_row != fold
    return np.flatnonzero(train), np.flatnonzero(fold_of_row == fold)


@dataclass(frozen=True, eq=False)
class Splits:
    layout: Layout
    design: Design
    seed: int
    fold_of_row: Ints  # repeats × rows

    def all(self) -> list[Split]:
        cv = [Split("cv", fold) for fold in range(self.design.splits)]
        rounds = [Split("bootstrap", fold) for fold in range(self.design.rounds)]
        return cv + [Split("apparent", 0)] * bool(rounds) + rounds

    def rows(self, split: Split) -> tuple[Ints, Ints]:
        """The training rows, with their bootstrap copies, and the test rows; both sorted."""
        if split.scheme == "cv":
            repeat, fold = divmod(split.fold, self.design.folds)
            return train_and_test(self.fold_of_row[repeat], fold, self.layout.times is not None)
        everything = np.arange(len(self.layout.units))
        if split.scheme == "apparent":
            return everything, everything
        copies = self._bootstrap_copies(np.random.default_rng([self.seed, 1, split.fold]))
        return np.repeat(everything, copies), np.flatnonzero(copies == 0)

    def _bootstrap_copies(self, rng: Generator) -> Ints:
        units = self.layout.units.max() + 1
        while True:  # a tiny table can draw every unit, which leaves nothing to test
            drawn = np.bincount(rng.integers(units, size=units), minlength=units)
            if not drawn.all():
                return drawn[self.layout.units]


def draw_splits(
    layout: Layout, method: Method, *, folds: int, repeats: int, test_size: float, rounds: int, seed: int
) -> Splits:
    """Draw the splits. The design reports the folds that came of it: ties in time can make them fewer."""
    stratified = layout.labels is not None and layout.times is None and method in STRATIFIED
    dealt = layout if stratified else replace(layout, labels=None)
    if method == "loocv" or layout.times is not None:
        repeats = 1  # nothing is drawn, so a repeat would only pass a copy off as new evidence
    rngs = (np.random.default_rng([seed, 0, repeat]) for repeat in range(repeats))
    fold_of_row = np.array([SPLITTERS[method](dealt, folds, test_size, rng) for rng in rngs])
    n, folds = len(layout.units), int(fold_of_row.max()) + 1
    n_test = (fold_of_row >= 0).sum() / max(folds * repeats, 1)
    in_time = layout.times is not None and folds > 0
    n_train = np.bincount(fold_of_row[0] + 1).cumsum()[:-1].mean() if in_time else n - n_test
    tested = fold_of_row[0] != NEVER_TESTED
    design = Design(
        method=method,
        folds=folds,
        repeats=repeats,
        rounds=rounds,
        test_share=n_test / n,
        test_to_train=n_test / max(n_train, 1),
        grouped=bool(layout.units.max() + 1 < n),
        stratified=stratified,
        in_time_order=layout.times is not None,
        group_size=float(np.bincount(layout.units)[layout.units].mean()),
        fewest_units=layout.fewest_units,
        class_rows=() if layout.labels is None else tuple(map(int, np.bincount(layout.labels, tested))),
    )
    return Splits(layout, design, seed, fold_of_row)
