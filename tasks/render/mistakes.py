"""Confusion matrices and scores by class, for the page."""

from dataclasses import dataclass

import numpy as np

from foldwise.schemas.arrays import Floats
from foldwise.schemas.result import Run
from foldwise.tasks.render import facts, words
from foldwise.tasks.render.details import MOST_ROWS
from foldwise.tasks.render.plots.views import MOST_CLASSES
from foldwise.tasks.render.tables import Column, Table, words_column
from foldwise.tasks.render.text import Digits, count, per_hundred
from foldwise.tasks.stats.metrics import one_against_rest, ratio

FEW_CLASSES = 5  # with more, counts and class names no longer fit across a phone
MOST_CELLS = 10_000  # over all matrices, which keeps the page small


@dataclass(frozen=True)
class Cell:
    text: str
    shade: int  # 0 to 5, by the share of its row
    name: str = ""


@dataclass(frozen=True)
class Matrix:
    model: str
    sentence: str
    cells: list[list[Cell]]  # empty when there is no room for them


def matrices(run: Run) -> list[Matrix]:
    """The leader's first."""
    size = len(run.info.classes)
    models = dict.fromkeys([facts.leader(run), *facts.finished(run)]) if size else {}
    room = MOST_CELLS // size**2 if 0 < size <= MOST_CLASSES else 0
    return [
        Matrix(model, words.in_practice(run, model), _cells(run, model) if at < room else [])
        for at, model in enumerate(models)
    ]


def _cells(run: Run, model: str) -> list[list[Cell]]:
    matrix, labels = facts.confusion_matrix(run, model), list(run.info.classes)
    shares = np.nan_to_num(ratio(matrix, matrix.sum(axis=1, keepdims=True)))
    shades = np.ceil(5 * shares).astype(int)

    def cell(truth: int, said: int) -> Cell:
        if len(labels) > FEW_CLASSES:
            return Cell(_percent(shares[truth, said]), shades[truth, said])
        names = [["rightly passed", "false alarm"], ["missed", "caught"]]
        name = names[labels[truth] == run.info.positive][labels[said] == run.info.positive]
        return Cell(count(matrix[truth, said]), shades[truth, said], name * (run.info.positive is not None))

    return [[cell(truth, said) for said in range(len(labels))] for truth in range(len(labels))]


def _percent(share: float) -> str:
    return "" if not share else "<1" if share < 0.01 else ">99" if 0.99 < share < 1 else per_hundred(share)


def by_class(run: Run) -> Table:
    """The leader's scores for each class against the rest."""
    if not run.info.classes:
        return []
    counts = facts.confusion_matrix(run, facts.leader(run))[None]
    tp, fp, fn, _ = (part[0, :MOST_ROWS] for part in one_against_rest(counts))
    return [
        words_column("class", list(run.info.classes)[:MOST_ROWS]),
        Column("test rows", list(map(count, tp + fn))),
        _shares("precision", ratio(tp, tp + fp)),
        _shares("recall", ratio(tp, tp + fn)),
        _shares("F1", ratio(2 * tp, 2 * tp + fp + fn)),
    ]


def _shares(header: str, shares: Floats) -> Column:
    values = [None if np.isnan(share) else float(share) for share in shares]
    return Column(header, list(map(Digits.for_shares(values), values)))
