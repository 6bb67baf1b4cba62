"""A batch may hold both tasks. Each table then skips the parts of the spec that are for the other one."""

from collections.abc import Collection

from foldwise.schemas.dataset import Choice, Dataset
from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.spec import Spec
from foldwise.tasks.stats.metrics import METRICS


def _is_foreign(metric: str | None, dataset: Dataset) -> bool:
    return metric in METRICS and not METRICS[metric].suits(bool(dataset.classes))


def _skip(key: str, dataset: Dataset, changes_a_gate: bool = False) -> Choice:
    # A stray value can change an inferred task, and must not lift a gate.
    if changes_a_gate and any(choice.key == "data.task" for choice in dataset.choices):
        raise FoldwiseError(
            f"{key} is not for {dataset.spec.task}, which is this table's task as inferred. "
            "That changes what a gate judges, so confirm it: set the table's task."
        )
    return Choice(key=key, value="skipped", reason=f"it is not for {dataset.spec.task}")


def without_foreign_metrics(spec: Spec, dataset: Dataset) -> tuple[Spec, list[Choice]]:
    asked, compare = spec.score.metrics, spec.compare
    gates_follow_the_first = any(gate.metric is None for gate in spec.gates)
    choices = [
        _skip(f"score.metrics.{at}", dataset, at == 0 and gates_follow_the_first)
        for at, name in enumerate(asked)
        if _is_foreign(name, dataset)
    ]
    # The margin is in the first metric's units.
    if asked and _is_foreign(asked[0], dataset) and compare.negligible is not None:
        choices.append(_skip("compare.negligible", dataset))
        compare = compare.model_copy(update={"negligible": None})
    kept = [name for name in asked if not _is_foreign(name, dataset)]
    score = spec.score.model_copy(
        update={"metrics": kept, "costs": None if dataset.positive is None else spec.score.costs}
    )
    return spec.model_copy(update={"score": score, "compare": compare}), choices


def without_models(spec: Spec, skipped: Collection[str], dataset: Dataset) -> tuple[Spec, list[Choice]]:
    """Also without the reference and the gates that go with them, or with the other task's metrics."""
    choices, compare, gates = [_skip(f"models.{name}", dataset) for name in skipped], spec.compare, []
    if compare.reference in skipped:
        choices.append(_skip("compare.reference", dataset))
        compare = compare.model_copy(update={"reference": None})
    for at, gate in enumerate(spec.gates):
        if gate.model in skipped or _is_foreign(gate.metric, dataset):
            choices.append(_skip(f"gates.{at}", dataset, changes_a_gate=True))
        else:
            gates.append(gate)
    models = {name: model for name, model in spec.models.items() if name not in skipped}
    return spec.model_copy(update={"models": models, "compare": compare, "gates": gates}), choices


def without_thresholds(spec: Spec, dataset: Dataset) -> tuple[Spec, list[Choice]]:
    """Only two classes have one. A stray third label must not change a model that a gate judges."""
    models, choices = dict(spec.models), []
    for name, model in spec.models.items():
        is_gated = any(gate.model == name for gate in spec.gates)
        if model.threshold is not None and dataset.positive is None and not (is_gated and dataset.classes):
            models[name] = model.model_copy(update={"threshold": None})
            choices.append(
                Choice(key=f"models.{name}.threshold", value="skipped", reason="it is for two classes")
            )
    return spec.model_copy(update={"models": models}), choices
