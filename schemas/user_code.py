"""Loading the user's own code by name: `package.module:attribute`, or `file.py:attribute` beside the spec."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from foldwise.schemas.errors import FoldwiseError


def modules_in(folder: Path) -> list[ModuleType]:
    """The loaded modules that were found directly in this folder, with their submodules."""
    found = []
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        top = folder / name.partition(".")[0]
        if file and (Path(file) == top.with_suffix(".py") or Path(file).is_relative_to(top)):
            found.append(module)
    return found


@contextmanager
def importable(folder: Path) -> Iterator[None]:
    """Modules found here are forgotten afterwards, so the next run sees edits and two specs cannot collide."""
    before = set(sys.modules)
    # A new list each time: a thread that is importing from the old one would skip an entry.
    sys.path = [str(folder), *sys.path]
    importlib.invalidate_caches()
    try:
        yield
    finally:
        path = sys.path.copy()
        with suppress(ValueError):  # the user's module may have replaced it
            path.remove(str(folder))
        sys.path = path
        for module in modules_in(folder):
            if module.__name__ not in before:
                sys.modules.pop(module.__name__, None)


def import_object(reference: str) -> Any:
    module, _, attribute = reference.partition(":")
    if not attribute:
        raise FoldwiseError(f'"{reference}" should have the form "module:attribute".')
    try:
        imported = importlib.import_module(module.removesuffix(".py").removeprefix("./").replace("/", "."))
        return reduce(getattr, attribute.split("."), imported)
    except Exception as error:
        raise FoldwiseError(f'cannot load "{reference}": {type(error).__name__}: {error}') from error


def load_object(reference: str, folder: Path) -> Any:
    with importable(folder):
        return import_object(reference)
