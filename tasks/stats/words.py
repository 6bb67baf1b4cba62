"""Numbers and names, as the verdicts spell them."""

from collections.abc import Sequence
from math import floor, isfinite, log10

from foldwise.tasks.stats.significance import Outcome


def number(value: float, digits: int = 2, signed: bool = False) -> str:
    """At least this many significant digits, so that a small gap never reads as 0."""
    if value == 0:
        return "0"
    sign, decimals = "+" * signed, max(0, digits - 1 - floor(log10(abs(float(f"{value:.{digits}g}")))))
    return f"{value:{sign}.{digits - 1}e}" if decimals > 7 else f"{value:{sign},.{decimals}f}"


def percent(chance: float) -> str:
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def plural(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def gap(a: str, b: str, outcome: Outcome, sign: int, label: str) -> str:
    """How far the better of two models is ahead, in a clause. A positive number always favours the first."""
    if outcome.difference == 0:
        lead = f"{a} and {b} have the same {label}"
    else:
        if sign * outcome.difference < 0:
            a, b, outcome = b, a, outcome.reversed()
        lead = f"{a} leads {b} by {number(abs(outcome.difference))} {label}"
    if not isfinite(outcome.error) or outcome.error == 0:
        return lead
    low, high = (number(end, signed=True) for end in sorted(sign * end for end in outcome.interval))
    return f"{lead} (95% interval {low} to {high})"
