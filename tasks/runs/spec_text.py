"""Write a resolved spec as TOML, with the reason for each inferred choice beside it."""

from collections.abc import Iterable
from typing import Any

import tomlkit

from foldwise.schemas.dataset import Choice
from foldwise.schemas.spec import Spec


def _for_toml(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _for_toml(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_for_toml(item) for item in value]
    if value is None:
        return "none"  # TOML has no null
    return value if isinstance(value, str | int | float) else str(value)


def spec_values(spec: Spec) -> dict[str, Any]:
    """The keys that differ from their defaults, and the seed."""
    return dict(_for_toml({"name": spec.name, "seed": spec.seed} | spec.model_dump(exclude_defaults=True)))


def spec_text(spec: Spec, choices: Iterable[Choice] = ()) -> str:
    document = tomlkit.document()
    document.update(spec_values(spec))
    for choice in choices:
        section, _, key = choice.key.partition(".")
        if key in document.get(section, {}):
            document[section].item(key).comment(" ".join(choice.reason.split()))
        elif section == "data":
            document[section].add(
                tomlkit.comment(f"{key} is left open, and judged on each run: {choice.reason}")
            )
    return tomlkit.dumps(document)
