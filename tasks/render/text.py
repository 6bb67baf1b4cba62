"""Numbers and users' text, as every output shows them."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median_high

MISSING = "n/a"
NOISE = 10  # a value this many powers of ten below the typical one is rounding error
# Control characters, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def plain(text: str) -> str:
    """One line with nothing in it that a terminal or a browser would act on."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], re.sub(r"\s*\n\s*", " ", text))


@dataclass(frozen=True)
class Digits:
    """One precision for the numbers of a column, so that they line up."""

    decimals: int = 3

    @classmethod
    def for_shares(cls, values: Iterable[float | None]) -> "Digits":
        """Three decimals, or more where a score that is not perfect would read 1.000."""
        nearest = min((1 - value for value in values if value is not None and value < 1 - 1e-6), default=1)
        return cls(max(3, math.ceil(-math.log10(2 * nearest))))

    @classmethod
    def for_amounts(cls, values: Iterable[float | None]) -> "Digits":
        """Four significant digits of a typical value (three below 1), and at least two of the smallest."""
        powers = [math.floor(math.log10(abs(value))) for value in values if value] or [0]
        typical = median_high(powers)
        smallest = min(power for power in powers if power >= typical - NOISE)
        return cls(max(0, 3 - typical if typical >= 0 else 2 - typical, 1 - smallest))

    def __call__(self, value: float | None, sign: str = "") -> str:
        if value is None:
            return MISSING
        if value and (self.decimals > 7 or abs(value) >= 1e10):
            return f"{value:{sign}.2e}"
        # A tiny difference keeps its sign, which says who is ahead.
        return f"{value:{sign if sign and value else 'z'},.{min(self.decimals, 7)}f}"

    def interval(self, value: float | None, low: float | None, high: float | None, sign: str = "") -> str:
        if value is None or low is None or high is None:
            return self(value, sign)
        return f"{self(value, sign)} [{self(low, sign)}, {self(high, sign)}]"


def p_value(p: float | None) -> str:
    return MISSING if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def per_hundred(share: float) -> str:
    """A whole number, unless that would turn "nearly all" into all, or "a few" into none."""
    for decimals in range(7):
        if round(100 * share, decimals) not in (0, 100):
            return f"{100 * share:.{decimals}f}"
    return f"{100 * share:.0f}"


def count(rows: float) -> str:
    """A mean count of rows, which need not be whole."""
    return f"{rows:.1g}" if 0 < rows < 0.1 else f"{rows:,.1f}".removesuffix(".0")


def capital(words: str) -> str:
    return words[:1].upper() + words[1:]


def setting(value: float) -> str:
    """Three digits, counted from 1 when that is near: a threshold of 0.99998 is not one of 1."""
    more = int(-math.log10(abs(1 - value))) if 0 < abs(1 - value) < 0.1 else 0
    return f"{float(f'{value:.{3 + more}g}'):.15g}"  # 1000, not 1e+03
