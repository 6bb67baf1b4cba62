"""The texts that stand for a missing value."""

import polars as pl

# In a column of numbers, dates or booleans, in any letter case. Elsewhere "NA" may be North America.
MARKERS = frozenset({
    "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "none", "missing", "\\n", "?", "-", "--", ".",
    "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!",
})  # fmt: skip
MARKERS_IN_TEXT = ["?"]


def markers_in(text: pl.Series) -> list[str]:
    found = text.filter(text.str.len_bytes() <= max(map(len, MARKERS))).unique()
    return sorted(found.filter(found.str.to_lowercase().is_in(list(MARKERS))))


def blanked(values: pl.Series, mask: pl.Series) -> pl.Series:
    """The values, with null wherever the mask is true."""
    return values.clone().scatter(mask.arg_true(), None) if mask.any() else values


def trimmed(text: pl.Series) -> pl.Series:
    """Text without the spaces around it; a blank is missing."""
    text = text.str.strip_chars()
    return blanked(text, text == "")
