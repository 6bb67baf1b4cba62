"""Columns that name a row instead of describing it: row numbers, ids and free text."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from foldwise.tasks.reading.table import Column

MANY_IDS = 20
NEARLY_DISTINCT = 0.9

_THINGS = "subject|subj|patient|participant|person|customer|cust|client|user|household|account|member|student"
_ID_NAME = re.compile(
    rf"(^| )(id|uuid|guid|key)( \d+)?$|^id |^({_THINGS}|order|session|record|row|case)id$"
    rf"|^({_THINGS})( (no|nr|num|number|code|name))?$|^(nr|row ?names?|unnamed 0)$"
)
# These also name counts and measurements, so they mark an id only if the values hardly repeat.
_SERIAL_NAME = re.compile(r"(^| )(no|nr|number|code|serial)$|^(index|idx|row|obs)$")


class Identifier(NamedTuple):
    code: str  # of the finding
    reason: str  # continues 'Column "x" ...'


def words_of(name: str) -> str:
    """customerID and customer_id both give "customer id"."""
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().lower()


def named_like_id(name: str) -> bool:
    return bool(_ID_NAME.search(words_of(name)))


def identify(column: Column, has_own_order: bool) -> Identifier | None:
    """Why a column is no feature, if it is none. A query's rows have no order of their own."""
    if column.values.dtype not in (pl.Int64, pl.String) or len(column.present) < 5:
        return None
    nearly_distinct = column.distinct >= NEARLY_DISTINCT * len(column.present)
    if column.values.dtype == pl.Int64 and _counts_rows(column, has_own_order):
        return Identifier("row_number", "counts the rows")
    if named_like_id(column.name) and (column.distinct >= MANY_IDS or nearly_distinct):
        return Identifier("id_column", "is named like an id and has many values")
    if nearly_distinct and column.distinct >= MANY_IDS and _SERIAL_NAME.search(words_of(column.name)):
        return Identifier("id_column", "is named like a serial number and hardly repeats")
    if column.values.dtype == pl.String:
        varied = nearly_distinct or column.distinct > max(50, len(column.present) / 4)
        if varied and column.present.str.count_matches(" ", literal=True).sum() >= 3 * len(column.present):
            return Identifier("free_text", "is free text")
        if nearly_distinct:
            return Identifier("id_column", "is text that hardly repeats")
    return None


def _counts_rows(column: Column, has_own_order: bool) -> bool:
    """Whole numbers that never repeat, packed too tightly for that to be luck, or rising row by row."""
    count = len(column.present)
    if column.distinct < count or count < NEARLY_DISTINCT * len(column.values):
        return False
    numbers = column.present.to_numpy()
    span = int(numbers.max()) - int(numbers.min()) + 1
    if span == count:
        return count >= 10 or (numbers.min() in (0, 1) and column.present.is_sorted())
    # As with birthdays: measurements spread over this span would coincide in count² / (2 span) pairs.
    if count**2 / (2 * span) > 15:
        return True
    return has_own_order and count >= 30 and span <= 20 * count and bool((np.diff(numbers) > 0).all())
