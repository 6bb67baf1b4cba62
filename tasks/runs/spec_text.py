"""Write a resolved spec as TOML, with the reason for each inferred choice beside it."""

from collections.abc import Iterable
from typing import Any

import tomlkit

from foldwise.schemas.dataset import Choice
from foldwise.schemas.spec import Spec


def _without_nulls(value: Any) -> Any:
    """TOML has no null, so a parameter that is None is written as "none"."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    return "none" if value is None else value


def spec_values(spec: Spec) -> dict[str, Any]:
    """The keys that differ from their defaults, and the seed."""
    values = spec.model_dump(mode="json", exclude_defaults=True, fallback=repr)
    return dict(_without_nulls({"name": spec.name, "seed": spec.seed} | values))


def spec_text(spec: Spec, choices: Iterable[Choice] = ()) -> str:
    document = tomlkit.document()
    document.update(spec_values(spec))
    for choice in choices:
        section, _, key = choice.key.partition(".")
        if key in document.get(section, {}):
            document[section].item(key).comment(" ".join(choice.reason.split()))
    return tomlkit.dumps(document)
