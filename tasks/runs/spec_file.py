"""Read a spec from TOML, or make one for a bare table."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from foldwise.schemas.errors import FoldwiseError, suggest
from foldwise.schemas.spec import Spec, anchor

_SHAPES = {"gates": "[[gates]]", "datasets": "[[datasets]]", "models": "[models.NAME]"}


def is_spec(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def load_spec(
    source: Path | None, settings: Mapping[str, Any] | None = None, models: list[str] | None = None
) -> Spec:
    """`source` is a spec, a table, or None for a table in memory.

    `settings` override dotted keys. `models` picks from the spec's models and the catalogue.
    """
    where = f"{source}: " if source and is_spec(source) else ""
    if source and source.suffix.lower() in (".yaml", ".yml"):
        raise FoldwiseError(f"{source}: a spec is written in TOML, in a file whose name ends in .toml.")
    if source and where:
        raw, folder = _read_toml(source), source.resolve().parent
    else:
        raw, folder = {"data": {"path": str(source)} if source else {}}, Path.cwd()
    raw.setdefault("name", _stem(source) if source else "table")
    if models is not None and isinstance(raw.setdefault("models", {}), dict):
        raw["models"] = {name: raw["models"].get(name, {}) for name in models}
    for key, value in (settings or {}).items():
        _set(raw, key, value)
    if not where and isinstance(raw["data"], dict) and "target" not in raw["data"]:
        raise FoldwiseError("Name the column to predict: --target on the command line, target= in Python.")
    for table in raw["datasets"] if isinstance(raw.get("datasets"), list) else ():
        if isinstance(table, dict) and "path" in table:
            table.setdefault("name", _stem(Path(str(table["path"]))))
    try:
        return _anchored(Spec.model_validate(raw), folder)
    except ValidationError as error:
        raise FoldwiseError("\n".join(where + line for line in _explain(error))) from None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise FoldwiseError(f"{path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise FoldwiseError(f"{path}: a spec must be saved as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        hint = " Text needs quotes around it." * str(error).startswith(("Invalid value", "Expected newline"))
        raise FoldwiseError(f"{path}: this is not valid TOML: {error}.{hint}") from error


def _stem(path: Path) -> str:
    stem = Path(path.name.removesuffix(".gz")).stem
    return re.sub(r"[*?]", "", stem).strip(" ._-") or path.resolve().parent.name or "table"


def _set(raw: dict[str, Any], key: str, value: Any) -> None:
    """A number in the key counts from 0 in a list, such as the gates; the next free one adds to it."""
    *parents, last = key.split(".")
    node: Any = raw
    try:
        for part in parents:
            if isinstance(node, list):
                node += [{}] * (int(part) == len(node))
                node = node[int(part)]
            else:
                node = node.setdefault(part, [] if node is raw and part in ("gates", "datasets") else {})
        node[int(last) if isinstance(node, list) else last] = value
    except (AttributeError, TypeError, ValueError, IndexError):
        raise FoldwiseError(f'Cannot set "{key}": the spec has no such table.') from None


def _anchored(spec: Spec, folder: Path) -> Spec:
    """With every path absolute, so that it means the same from anywhere."""
    folder = anchor(spec.folder, folder).resolve()
    tables = [
        table.model_copy(update={"path": table.path and str(anchor(table.path, folder))})
        for table in ([spec.data] if spec.data else spec.datasets)
    ]
    data = {"data": tables[0]} if spec.data else {"datasets": tables}
    return spec.model_copy(update={"folder": folder, "out": anchor(spec.out, folder), **data})


def _explain(error: ValidationError) -> list[str]:
    problems: dict[str, str] = {}
    for problem in error.errors():
        # A key that takes several types fails once for each, with the type's name added to its place.
        place = [
            str(part) for part in problem["loc"] if not re.fullmatch(r"str|int|float|bool|.+\[.*", str(part))
        ]
        key, given = ".".join(place), problem["input"]
        if problem["type"] == "value_error":
            text = f"{key}: " * bool(key) + problem["msg"].removeprefix("Value error, ")
        elif problem["type"] == "missing":
            text = f"{key} is missing."
        elif problem["type"] == "literal_error" and isinstance(given, str):
            text = f'{key} is "{given}". ' + suggest(
                given, re.findall(r"'(.+?)'", problem["msg"]) or ["true"]
            )
        elif key in _SHAPES and problem["type"] in ("list_type", "dict_type"):
            text = f"{key} has the wrong shape. Write each as {_SHAPES[key]}."
        elif problem["type"] == "list_type":
            text = f'{key} is {given!r}, but should be a list in brackets, such as ["a", "b"].'
        else:
            given = given if isinstance(given, str | int | float | list | dict) else type(given)
            wanted = re.sub(r"a valid dictionary.*", "a table", problem["msg"].removeprefix("Input "))
            text = f"{key} is {given!r}, but {wanted[0].lower()}{wanted[1:]}."
        problems.setdefault(key, text)
    return list(problems.values())
