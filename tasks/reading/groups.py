"""Rows that must stay on one side of a split: those of one id, and copies of one record."""

import numpy as np
import polars as pl

from foldwise.schemas.arrays import Array, Ints
from foldwise.tasks.reading.notes import Notes
from foldwise.tasks.reading.table import Column, ranks
from foldwise.tasks.stats.words import plural

LARGEST_GROUP = 0.05  # of the rows
NATURAL_SHARE, NATURAL_ROWS = 0.01, 20  # a pattern that exceeds both is a common value, not a copied record


def find_group(ids: list[Column], notes: Notes) -> Column | None:
    """Of the ids that repeat without a dominant value, the one that ties the most rows together."""
    repeating = [column for column in ids if column.distinct < len(column.present)]
    group = None
    for column in sorted(repeating, key=lambda c: (c.distinct - len(c.present), c.name)):
        largest = int(column.present.unique_counts().to_numpy().max())
        if group is None and largest <= max(LARGEST_GROUP * len(column.values), 2):
            group = column
            notes.find(
                "grouped_by_id",
                column.name,
                f'The id "{column.name}" has {column.distinct:,} values in {plural(len(column.present))}. '
                "Rows that share one stay on one side of every split, unless data.group is false.",
            )
        else:
            suggest_group(column, notes)
    return group


def suggest_group(column: Column, notes: Notes) -> None:
    notes.find(
        "possible_group",
        column.name,
        f'Column "{column.name}" looks like an id and repeats, but rows that share it may be split apart. '
        f'If the models will meet new values of it, set data.group = "{column.name}"; if not, false.',
    )


def by_first_appearance(keys: Ints) -> Ints:
    """Number the keys 0, 1, ... as they appear. A negative key stands alone."""
    keys = np.where(keys < 0, -1 - np.arange(len(keys)), keys)
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse]


def _joined(first: Ints, second: Ints) -> Ints:
    """The finest groups that keep together whatever either grouping does."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = 2 * len(first)
    links = coo_array((np.ones(len(first)), (first, second + len(first))), shape=(size, size))
    return by_first_appearance(connected_components(links, directed=False)[1][first])


def tie_rows(
    features: list[Column], target: Column, group: Column | None, copies: bool | None, notes: Notes
) -> Ints | None:
    """A number for each row, shared by the rows that stay together; None if every row stands alone."""
    named = by_first_appearance(ranks(group.values)) if group else np.arange(len(target.values))
    patterns = None if copies is False else _patterns([column.values for column in features])
    groups = named if patterns is None else _with_copies(named, patterns, [*features, target], copies, notes)
    return groups if groups.max() + 1 < len(groups) else None


def _with_copies(
    named: Ints, patterns: Ints, columns: list[Column], wanted: bool | None, notes: Notes
) -> Ints:
    count, (repeats, is_common) = len(named), _repeats(patterns)
    is_copy = repeats & ~is_common
    groups = by_first_appearance(np.where(is_copy, patterns, -1))
    if named.max() + 1 < count:
        groups = _joined(named, groups)
    if wanted is None:
        # Real copies join a group to its twin. Rows that chain many groups together are merely alike.
        chained = np.bincount(groups).max() > max(
            LARGEST_GROUP * count, 4 * np.bincount(named).max(), NATURAL_ROWS
        )
        wanted = not chained and _beyond_chance(columns, patterns, is_common)
        if wanted:
            notes.choose("copies", True, "chance does not explain the identical rows")
        else:
            notes.found_none("copies", "chance explains the identical rows")
    is_copy &= wanted
    if natural := int((repeats & ~is_copy).sum()):
        message = f"{plural(natural)} have the same features as another row. They count as natural repeats."
        notes.find("natural_repeats", None, message)
    if not is_copy.any():
        return named
    stay = "The copies of a record stay on one side of every split, unless data.copies is false."
    notes.find("copies", None, f"{_count_copies(patterns[is_copy])} {stay}")
    return groups


def report_copies(features_and_time: list[Column], target: Column, notes: Notes) -> None:
    """In time order, copies share their moment, and so their side of a split."""
    patterns = _patterns([column.values for column in features_and_time])
    if patterns is not None:
        repeats, is_common = _repeats(patterns)
        if _beyond_chance([*features_and_time, target], patterns, is_common):
            weigh = "They leak nothing, but each one counts in the scores."
            notes.find("copies", None, f"{_count_copies(patterns[repeats & ~is_common])} {weigh}")


def _repeats(patterns: Ints) -> tuple[Array, Array]:
    """Which rows have a twin, and which have too many to be copies."""
    sizes = np.bincount(patterns)[patterns]
    return sizes > 1, sizes > max(NATURAL_SHARE * len(patterns), NATURAL_ROWS)


def _count_copies(patterns: Ints) -> str:
    return f"{plural(len(patterns))} are copies of {plural(len(np.unique(patterns)), 'record')}."


def _patterns(columns: list[pl.Series]) -> Ints | None:
    """A number for each distinct row, or None if no row repeats."""
    hashes = pl.DataFrame({str(at): values for at, values in enumerate(columns)}).hash_rows()
    return None if hashes.n_unique() == len(hashes) else ranks(hashes)


def _beyond_chance(columns: list[Column], patterns: Ints, is_common: Array) -> bool:
    """Whether whole records repeat far more often than columns shuffled one by one would make them."""
    count = len(patterns)
    log_chance = np.zeros(count)
    for column in sorted(columns, key=lambda column: column.name):
        levels = ranks(column.values) + 1
        log_chance += np.log(np.bincount(levels)[levels] / count)
    twins_by_chance = (count - 1) * np.exp(log_chance)
    is_rare = (twins_by_chance < 1) & ~is_common
    records = (patterns * count + ranks(columns[-1].values))[is_rare]
    repeats, expected = len(records) - len(np.unique(records)), twins_by_chance[is_rare].sum() / 2
    # Where most rows repeat by chance, a few unlikely ones say more about related columns than about copying.
    return bool(is_rare.mean() > 0.5 and repeats > max(3 * expected, 10 * np.sqrt(expected)))
