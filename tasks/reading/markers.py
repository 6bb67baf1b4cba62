"""The texts that stand for a missing value."""

import polars as pl

# In a column of numbers, dates or booleans, in any letter case. Elsewhere "NA" may be North America.
MARKERS = frozenset({
    "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "none", "missing", "\\n", "?", "-", "--", ".",
    "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!",
})  # fmt: skip
MARKERS_IN_TEXT = ["?"]


def markers_in(text: pl.Series) -> list[str]:
    found = text.unique()
    if len(found) > 1000:
        found = found.filter(found.str.to_lowercase().is_in(list(MARKERS)))
    return sorted(cell for cell in found.to_list() if cell and cell.lower() in MARKERS)


def blanked(values: pl.Series, mask: pl.Series) -> pl.Series:
    """The values, with null wherever the mask is true."""
    return values.clone().scatter(mask.arg_true(), None) if mask.any() else values


def trimmed(columns: list[pl.Series]) -> list[pl.Series]:
    """The columns without spaces around their text; a blank is missing."""
    text = pl.col(pl.String).str.strip_chars()
    frame = pl.DataFrame({str(at): values for at, values in enumerate(columns)})
    return [values.alias("") for values in frame.with_columns(pl.when(text != "").then(text))]
