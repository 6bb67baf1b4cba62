"""Numbers as people write them: 1,234.5, 1 234,5, (12), $3 or 40%."""

import re
from collections.abc import Iterable

import polars as pl

from foldwise.tasks.reading.markers import MARKERS, blanked

NEARLY_ALL = 0.9  # of the cells are numbers or dates, so the rest are probably mistakes
_CURRENCY = "[$€£¥₩₹]"
_UNIT = rf"^{_CURRENCY} ?| ?(?:{_CURRENCY}|%)$| [A-Za-z°/]{{1,8}}$"


def _pattern(decimal: str) -> str:
    point, thousands = re.escape(decimal), "," if decimal == "." else r"\."
    grouped = "|".join(rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in (thousands, " ", "'"))
    return rf"^[-+]?(?:(?:{grouped}|[0-9]+)(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?$"


def _bare(text: pl.Series) -> pl.Series:
    """The text with a plain leading minus, and without a unit if the whole column has just one."""
    text = text.str.normalize("NFKC").str.replace("−", "-").str.replace(r"^\((.+)\)$|^(.*[0-9])-$", "-$1$2")
    text = text.str.replace(rf"^-({_CURRENCY})", "$1-")
    units = text.filter(text.str.contains("[0-9]")).str.extract(f"({_UNIT})").drop_nulls().str.strip_chars()
    if units.n_unique() != 1:
        return text
    bare = text.str.replace(_UNIT, "")
    if re.fullmatch(_CURRENCY, units[0]):
        return bare
    # "1.92 M" beside 589000, or 40% beside 0.35, is on another scale. The rarer spelling is left unread.
    without = (bare == text) & text.str.contains("[1-9]")
    return text if without.sum() > len(units) else blanked(bare, without)


def read_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """Each cell's number as plain text, or null. The other decimal mark serves if only it fits the column."""
    bare = _bare(text)
    fits = {mark: bare.str.contains(_pattern(mark)) for mark in (decimal, "," if decimal == "." else ".")}
    most = NEARLY_ALL * bare.count()
    mark = max(fits, key=lambda mark: fits[mark].sum() if fits[mark].sum() >= most or mark == decimal else -1)
    digits = bare.str.replace_all("[ ',]" if mark == "." else "[ '.]", "").str.replace(",", ".")
    is_number = fits[mark] | bare.str.contains("(?i)^[-+]?inf(inity)?$")
    return pl.select(pl.when(is_number).then(digits)).to_series().alias("")


def _marks_that_fit(text: pl.Series) -> set[str]:
    bare = _bare(text.filter(~text.str.to_lowercase().is_in(list(MARKERS))))
    shares = {mark: bare.str.contains(_pattern(mark)).sum() / max(len(bare), 1) for mark in ".,"}
    return {mark for mark, share in shares.items() if share > NEARLY_ALL and share == max(shares.values())}


def find_decimal(texts: Iterable[pl.Series], separator: str | None) -> str | None:
    """The table's decimal mark, or None when every such mark may as well mark thousands."""
    texts = list(texts)
    doubtful = "[,.]" if separator == ";" else ","  # beside semicolons, a dot often marks thousands
    marked = [text for text in texts if text.str.contains(doubtful).any()]
    fitting = [marks for text in marked if (marks := _marks_that_fit(text.drop_nulls().head(100_000)))]
    if not fitting:
        return "."
    has_commas = {","} in fitting
    if any(_marks_that_fit(text.drop_nulls().head(1000)) == {"."} for text in texts):
        return None if has_commas and separator != "," else "."
    if has_commas:
        return ","
    return "." if separator == "," or (separator == ";" and {"."} in fitting) else None


def fits_either_mark(text: pl.Series) -> bool:
    return len(_marks_that_fit(text.drop_nulls())) == 2


def is_code(digits: pl.Series) -> bool:
    """Whether whole numbers would lose something as numbers: a leading zero, or digits beyond 64 bits."""
    if digits.str.contains("^0[0-9]+$").any():
        return True
    long = digits.filter(digits.str.len_bytes() > 18)
    return bool((long.str.contains("^[0-9]+$") & long.cast(pl.Int64, strict=False).is_null()).any())
