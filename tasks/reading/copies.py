"""Rows that are copies of one record, as against rows that are alike by chance."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from foldwise.schemas.arrays import Array, Ints
from foldwise.tasks.reading.notes import Notes
from foldwise.tasks.reading.table import Column, ranks, where
from foldwise.tasks.stats.words import plural

NATURAL_SHARE, NATURAL_ROWS = 0.01, 20  # a pattern that exceeds both is a common value, not a copied record


def _hashes(columns: Iterable[Column]) -> pl.Series:
    return pl.DataFrame({str(at): column.values for at, column in enumerate(columns)}).hash_rows()


def patterns_of(columns: Iterable[Column]) -> Ints | None:
    """A number for each distinct row, or None if no row repeats."""
    hashes = _hashes(columns)
    return None if hashes.n_unique() == len(hashes) else ranks(hashes)


def first_of_each(columns: Iterable[Column]) -> Ints:
    """The positions of the rows that repeat no earlier row."""
    return where(_hashes(columns).is_first_distinct())


def _is_common(patterns: Ints) -> Array:
    return np.bincount(patterns)[patterns] > max(NATURAL_SHARE * len(patterns), NATURAL_ROWS)


def as_copies(patterns: Ints) -> Ints:
    """The pattern of each row that may be a copy, and -1 for the others."""
    return np.where((np.bincount(patterns)[patterns] > 1) & ~_is_common(patterns), patterns, -1)


def whole_copies(columns: Iterable[Column]) -> Ints | None:
    """Copies in every column. An ignored id can prove what a few coarse features leave to chance."""
    plain = [column for column in columns if not column.values.dtype.is_nested()]
    patterns = patterns_of(plain)
    return as_copies(patterns) if patterns is not None and beyond_chance(plain, patterns) else None


def report_copies(copies: Ints | None, likeness: str, consequence: str, notes: Notes) -> None:
    if copies is not None and len(rows := copies[copies >= 0]):
        sets = plural(len(np.unique(rows)), "set")
        notes.find("copies", None, f"{plural(len(rows))} {likeness}, in {sets}. {consequence}")


def beyond_chance(columns: list[Column], patterns: Ints) -> bool:
    """Whether whole records repeat far more often than columns shuffled one by one would make them.

    A record is a pattern together with the last column, which may be a target that the patterns leave out.
    """
    count = len(patterns)
    log_chance = np.zeros(count)
    for column in sorted(columns, key=lambda column: column.name):
        levels = ranks(column.values) + 1
        log_chance += np.log(np.bincount(levels)[levels] / count)
    twins_by_chance = (count - 1) * np.exp(log_chance)
    is_rare = (twins_by_chance < 1) & ~_is_common(patterns)
    records = (patterns * count + ranks(columns[-1].values))[is_rare]
    repeats, expected = len(records) - len(np.unique(records)), twins_by_chance[is_rare].sum() / 2
    # Where most rows repeat by chance, a few unlikely ones say more about related columns than about copying.
    return bool(is_rare.mean() > 0.5 and repeats > max(3 * expected, 10 * np.sqrt(expected)))
