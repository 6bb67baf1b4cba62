"""Which models run, and the few parameters that foldwise sets to suit the table."""

from collections.abc import Iterator

import polars as pl

from foldwise.schemas.dataset import Choice, Dataset
from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.spec import BASELINE, ModelSpec
from foldwise.tasks.fitting.catalogue import CATALOGUE, default_members, default_roster, for_task

SMOOTHING = 0.1
FULL_TREE_ROWS = 100_000  # above this, the default roster's ensembles grow each tree on a share of the rows
_ROW_SHARE_PARAM = {
    "bagging": "max_samples",
    "random_forest": "max_samples",
    "gradient_boosting": "subsample",
}

Setting = tuple[str, str, float, str]  # model, parameter, value, reason


def choose_models(given: dict[str, ModelSpec], dataset: Dataset) -> tuple[dict[str, ModelSpec], list[Choice]]:
    classification = bool(dataset.classes)
    models, choices = _spelled_out(given, classification), []
    settings = list(_smoothing(models, dataset))
    if not given:
        choices.append(Choice(key="models", value=", ".join(models), reason="the default roster"))
        settings += _row_shares(len(dataset.y))
    for name, key, value, reason in settings:
        models[name] = models[name].model_copy(update={"params": models[name].params | {key: value}})
        choices.append(Choice(key=f"models.{name}.params.{key}", value=str(value), reason=reason))
    return models, choices


def _spelled_out(given: dict[str, ModelSpec], classification: bool) -> dict[str, ModelSpec]:
    """The default roster when none is given, `all` spelled out, and always the baseline."""
    if given.get(BASELINE, ModelSpec()).use not in (None, BASELINE):
        raise FoldwiseError("models.baseline: that name is kept for the model that ignores the features.")
    added = [] if given else default_roster(classification)
    if given.get("all") == ModelSpec():
        given = {name: model for name, model in given.items() if name != "all"}
        added = for_task([name for name, entry in CATALOGUE.items() if entry.installed], classification)
    return {name: ModelSpec() for name in [BASELINE, *added]} | given


def _smoothing(models: dict[str, ModelSpec], dataset: Dataset) -> Iterator[Setting]:
    """For naive Bayes, a 0/1 column that is constant within a class has no variance, and decides every row."""
    if not (dataset.classes and any(c.dtype == pl.String or c.has_nulls() for c in dataset.features)):
        return
    for name, model in models.items():
        use = model.use or name
        is_member = use == "voting" and "naive_bayes" in (model.members or default_members(True))
        prefix = "naive_bayes__" if is_member else "estimator__" if model.base == "naive_bayes" else ""
        key = f"{prefix}var_smoothing"
        if (prefix or use == "naive_bayes") and key not in model.params | model.tune:
            yield name, key, SMOOTHING, "categories and gaps make 0/1 columns"


def _row_shares(rows: int) -> Iterator[Setting]:
    share = max(round(FULL_TREE_ROWS / rows, 2), 0.01)
    for name, key in _ROW_SHARE_PARAM.items() if share < 1 else ():
        yield name, key, share, f"to finish in minutes on {rows:,} rows; name the model to use them all"
