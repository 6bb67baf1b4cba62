"""`foldwise.evaluate`. This file imports little, so that the workers can start before the libraries load."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.flows.workers import open_pool
from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.spec import Spec, anchor
from foldwise.tasks.runs.spec_file import load_spec

if TYPE_CHECKING:
    from foldwise.schemas.result import Batch
    from foldwise.tasks.render.evaluation import Evaluation

Models = str | Sequence[str] | Mapping[str, Any]


def evaluate(
    source: object,
    *,
    target: str | None = None,
    positive: object = None,
    models: Models | None = None,
    metrics: str | Sequence[str] | None = None,
    name: str | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    cache: bool | None = None,
    settings: Mapping[str, Any] | None = None,
    tracked: bool = True,
) -> "Evaluation | Batch":
    """Evaluate the models of a spec, or models on a table, and write a run folder.

    `source` is the path of a spec or a table, or a Polars or pandas frame. `models` is a list of names, or
    maps names to catalogue names, estimators or tables of model keys. `settings` sets any spec key, as in
    {"split.folds": 10}. With `tracked=False` no Prefect server is used. Bad input raises FoldwiseError; a
    failed model or gate does not, and is in the result's `failures` or `failed_gates`.
    """
    shortcuts = {
        "data.target": target,
        "data.positive": positive,
        "score.metrics": as_names(metrics),
        "name": name,
    }
    shortcuts |= {"out": out and anchor(out, Path.cwd()), "run.jobs": jobs, "run.cache": cache}
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    spec, estimators = resolve(path, models, shortcuts, settings or {}, polars=_is_polars(source))
    with open_pool(spec.run) as pool:
        from foldwise.flows.launch import launch
        from foldwise.schemas.study import Study

        return launch(Study(spec, None if path else source, estimators), pool, tracked)


def as_names(names: str | Sequence[str] | None) -> list[str] | None:
    if names is None:
        return None
    text = names if isinstance(names, str) else ",".join(names)
    return [name.strip() for name in text.split(",") if name.strip()]


def _is_polars(source: object) -> bool:
    return type(source).__module__.startswith("polars")


def resolve(
    path: Path | None,
    models: Models | None,
    shortcuts: Mapping[str, Any],
    settings: Mapping[str, Any],
    polars: bool = False,
) -> tuple[Spec, dict[str, object]]:
    """The spec, and the estimators that a spec cannot hold."""
    given = {key: value for key, value in shortcuts.items() if value is not None}
    estimators: dict[str, object] = {}
    if not isinstance(models, Mapping):
        if not isinstance(models, str | Sequence | None) or not all(
            isinstance(name, str) for name in models or ()
        ):
            raise FoldwiseError(
                'models takes names, or a dict such as {"ours": pipeline, "forest": "random_forest"}.'
            )
        return load_spec(path, given | dict(settings), as_names(models)), estimators
    given["models"] = {}
    for name, model in models.items():
        keys = dict(model) if isinstance(model, Mapping) else {"use": model}
        if not isinstance(use := keys.get("use", name), str):
            estimators[name] = use
            # It gets the kind of frame that it was written for.
            keys = {"frame": "polars" if polars else "pandas"} | keys | {"use": f"<{type(use).__name__}>"}
        given["models"][name] = keys
    return load_spec(path, given | dict(settings)), estimators
