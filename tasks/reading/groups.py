"""Rows that must stay on one side of a split: those of one id, and copies of one record."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from foldwise.schemas.arrays import Ints
from foldwise.schemas.data_spec import DataSpec
from foldwise.tasks.reading.copies import (
    NATURAL_ROWS,
    as_copies,
    beyond_chance,
    patterns_of,
    report_copies,
    whole_copies,
)
from foldwise.tasks.reading.markers import blanked, markers_in
from foldwise.tasks.reading.notes import Notes, quoted
from foldwise.tasks.reading.table import Column, ranks
from foldwise.tasks.stats.words import plural

LARGEST_GROUP = 0.05  # of the rows
MOST_BLANK = 0.05
_STAY = "Each set stays on one side of every split, unless data.copies is false."


def _in_one_spelling(column: Column) -> Column:
    """Most likely "0013" and "13" are one id, and joining two leaks nothing."""
    if column.values.dtype != pl.String:
        return column
    return replace(column, values=column.values.str.to_lowercase().str.strip_chars_start("0"))


def as_ids(column: Column, spec: DataSpec) -> Column:
    """To judge whether it repeats, which a few cells of "NA" must not decide."""
    if column.values.dtype == pl.String and spec.missing != [] and (markers := markers_in(column.present)):
        column = replace(column, values=blanked(column.values, column.values.is_in(markers)), markers=markers)
    return _in_one_spelling(column)


def as_groups(column: Column, spec: DataSpec) -> Column:
    """A few rows of "NA" may be Namibia's, and keeping them together leaks nothing. Many would swamp a fold."""
    ids = as_ids(column, spec)
    marked = ids.values.null_count() - column.values.null_count()
    return ids if marked > LARGEST_GROUP * len(ids.values) else replace(_in_one_spelling(column), markers=[])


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
    if first.max() + 1 == len(first):  # which spares most tables the import
        return second
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = 2 * len(first)
    links = coo_array((np.ones(len(first)), (first, second + len(first))), shape=(size, size))
    return by_first_appearance(connected_components(links, directed=False)[1][first])


def tie_rows(
    columns: Iterable[Column],
    features: list[Column],
    target: Column,
    group: Column | None,
    wanted: bool | None,
    notes: Notes,
) -> Ints | None:
    """A number for each row, shared by the rows that stay together; None if every row stands alone."""
    groups = _named_groups(group, notes) if group else np.arange(len(target.values))
    patterns = None if wanted is False else patterns_of(features)
    if patterns is not None:
        copies: Ints | None = as_copies(patterns)
        tied = _with_copies(groups, copies)
        is_chained = _is_chained(groups, tied)
        are_copies = beyond_chance([*features, target], patterns)
        if not is_chained and (wanted or are_copies):
            report_copies(copies, "share their features with another row", _STAY, notes)
            if wanted is None:
                notes.choose("copies", True, "chance does not explain the identical rows")
        else:
            copies = whole_copies(columns)
            tied = _with_copies(groups, copies)
            report_copies(copies, "equal another row in every column", _STAY, notes)
            if wanted is None and copies is None:
                why = (
                    "alike rows would merge the groups"
                    if is_chained
                    else "chance explains the identical rows"
                )
                notes.found_none("copies", why)
        groups = tied
        if not (is_chained and are_copies and _report_split_copies(patterns, target, groups, notes)):
            _report_natural(patterns, copies, is_chained, notes)
    return groups if groups.max() + 1 < len(groups) else None


def _named_groups(group: Column, notes: Notes) -> Ints:
    ids = group.values
    if (blank := ids.null_count()) > MOST_BLANK * len(ids):
        message = (
            f'"{group.name}" is missing in {plural(blank)} of {len(ids):,}, which are split freely, so the scores '
            "may be too good. Fill it in, with an id of its own for a row that really stands alone, "
            "or set data.group = false if the rows need not stay together."
        )
        if group.markers:
            message += (
                f" If {quoted(group.markers)} names a group, set both data.group and data.missing = []."
            )
        notes.find("missing_group", group.name, message)
    return by_first_appearance(ranks(ids))


def _with_copies(groups: Ints, copies: Ints | None) -> Ints:
    return groups if copies is None else _joined(groups, by_first_appearance(copies))


def _is_chained(groups: Ints, tied: Ints) -> bool:
    """Real copies join a group to its twin. Rows that chain many groups together are merely alike."""
    before, after = (np.bincount(numbers).max() for numbers in (groups, tied))
    most = max(LARGEST_GROUP * len(groups), min(4 * before, len(groups) / 2), NATURAL_ROWS)
    return bool(after > max(most, before))


def _report_natural(patterns: Ints, copies: Ints | None, is_chained: bool, notes: Notes) -> None:
    natural = np.bincount(patterns)[patterns] > 1
    if count := int((natural if copies is None else natural & (copies < 0)).sum()):
        rows = plural(count, "row" if copies is None else "other row")
        why = ": keeping them together would merge too many groups" * is_chained
        message = f"{rows} have the same features as another row. They count as natural repeats{why}."
        notes.find("natural_repeats", None, message)


def _report_split_copies(patterns: Ints, target: Column, groups: Ints, notes: Notes) -> bool:
    """Records that recur in other groups, which no split can keep together. False if there are none."""
    rows = pl.DataFrame({"pattern": as_copies(patterns), "y": target.values, "group": groups})
    split = rows.filter(pl.col("pattern") >= 0, pl.col("group").n_unique().over("pattern", "y") > 1).height
    if split:
        message = (
            f"{plural(split)} have the features and the target of a row in another group. Keeping them together "
            "would merge too many groups, so if they are copies, the scores are too good. Remove them or, "
            "if they are records of their own, set data.copies = false."
        )
        notes.find("copies_across_groups", None, message)
    return bool(split)
