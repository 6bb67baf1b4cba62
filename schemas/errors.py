"""Errors that a user can act on. Anything else that escapes is a bug of ours."""

from collections.abc import Iterable
from difflib import get_close_matches


class FoldwiseError(Exception):
    """Bad input. The message says where, what, and what to do; the CLI exits with 2."""


class SourceUnavailable(FoldwiseError):
    """A file or database that may be back soon, so a scheduled run tries again."""


class WrongTask(FoldwiseError):
    """A classifier for a regression, or the reverse."""


class TaskFailed(Exception):
    """Turns one task red in Prefect. The run goes on."""


class ModelFailed(TaskFailed):
    """One model could not be fitted."""


class Cancelled(Exception):
    """Someone cancelled the run in Prefect."""


def suggest(given: str, valid: Iterable[str]) -> str:
    """A closing sentence that offers the nearest valid name, or else lists them."""
    by_lower = {name.lower(): name for name in valid}
    if nearest := get_close_matches(given.strip().lower(), by_lower, n=1):
        return f'Did you mean "{by_lower[nearest[0]]}"?'
    names = [f'"{name}"' for name in by_lower.values()]
    return f"Choose from {first_few(names, 20)}."


def first_few(names: list[str], most: int) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
