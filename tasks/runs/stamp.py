"""What identifies a run: its times, its spec and its libraries."""

import platform
import shlex
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from foldwise.schemas.spec import BASELINE, Spec
from foldwise.tasks.fitting.fingerprint import digest, versions
from foldwise.tasks.runs.spec_text import spec_values

_LIBRARIES = ("foldwise", "numpy", "scipy", "scikit-learn", "polars", "xgboost", "xgboost-cpu", "lightgbm")


def study_values(spec: Spec) -> dict[str, Any]:
    """The spec by dotted key, without the keys that only say where and when it runs."""

    def flatten(values: dict[str, Any], prefix: str) -> dict[str, Any]:
        flat: dict[str, Any] = {}
        for key, value in values.items():
            flat |= (
                flatten(value, f"{prefix}{key}.")
                if value and isinstance(value, dict)
                else {prefix + key: value}
            )
        return flat

    values = spec_values(spec)
    return flatten(
        {key: values[key] for key in values if key not in ("out", "folder", "run", "schedule")}, ""
    )


def given_values(spec: Spec) -> dict[str, str]:
    """For run.json. The baseline runs whether it is listed or not."""
    return {key: str(value) for key, value in study_values(spec).items() if key != f"models.{BASELINE}"}


def stamp(spec: Spec, run_dir: Path, started: datetime, repeatable: bool) -> dict[str, Any]:
    """The fields of Stamp, but for the verdict."""
    return {
        "name": spec.name,
        "run_id": run_dir.name,
        "started": started,
        "finished": datetime.now(UTC),
        "spec_hash": digest(sorted(study_values(spec).items())),
        "versions": library_versions(),
        "command": shlex.join(["foldwise", "run", str(run_dir / "spec.toml")]) if repeatable else None,
    }


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | versions(*_LIBRARIES)
