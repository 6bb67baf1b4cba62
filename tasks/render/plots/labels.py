"""Fitting names into a plot whose font is the reader's, so that widths can only be estimated."""

import re
from unicodedata import east_asian_width

from foldwise.tasks.render.text import plain


def text_width(text: str) -> float:
    """In points, at size 12, erring on the wide side."""
    return sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if east_asian_width(letter) in "WF" or letter in "mwMW@%…":
        return 12
    return 4.5 if letter in "iljtfr .,:;|'()-" else 9 if letter.isupper() else 7.6


def wrap(text: str, width: float, lines: int) -> list[str]:
    """Break a name at its joints. One that is still too long keeps its two ends, where names differ."""
    rest, done = plain(text), list[str]()
    while len(done) < lines - 1 and text_width(rest) > width:
        head = _head(rest, width)
        jointed = re.match(r".{6,}[ _/-]", head)
        done.append(jointed[0] if jointed else head)
        rest = rest.removeprefix(done[-1])
    if text_width(rest) > width:
        half = (width - text_width("…")) / 2
        rest = _head(rest, half) + "…" + _head(rest[::-1], half)[::-1]
    return [line.strip() for line in (*done, rest)]


def _head(text: str, width: float) -> str:
    for end, letter in enumerate(text):
        width -= _letter_width(letter)
        if width < 0:
            return text[:end]
    return text
