"""A batch may hold both tasks. Each table then takes the parts of the spec that suit it."""

from collections.abc import Collection

from foldwise.schemas.dataset import Choice, Dataset
from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.spec import Spec
from foldwise.tasks.stats.metrics import METRICS


def _suits(metric: str | None, dataset: Dataset) -> bool:
    """An unknown name passes, to be refused later with a suggestion."""
    if metric == "cost":
        return dataset.positive is not None
    return metric not in METRICS or (METRICS[metric].needs == "values") != bool(dataset.classes)


def _skipped(key: str, value: str, dataset: Dataset) -> Choice:
    return Choice(
        key=key, value="skipped", reason=f'{value} does not suit the target "{dataset.spec.target}"'
    )


def with_suitable_scores(spec: Spec, dataset: Dataset) -> tuple[Spec, list[Choice]]:
    metrics = [name for name in spec.score.metrics if _suits(name, dataset)]
    choices = [_skipped("score.metrics", name, dataset) for name in spec.score.metrics if name not in metrics]
    score = spec.score.model_copy(
        update={"metrics": metrics, "costs": spec.score.costs if _suits("cost", dataset) else None}
    )
    return spec.model_copy(update={"score": score}), choices


def without_models(spec: Spec, skipped: Collection[str], dataset: Dataset) -> tuple[Spec, list[Choice]]:
    """Also without the reference and the gates that go with them, or with the other task's metrics."""
    choices = [_skipped(f"models.{name}", name, dataset) for name in skipped]
    compare = spec.compare
    if compare.reference and compare.reference in skipped:
        choices.append(_skipped("compare.reference", compare.reference, dataset))
        compare = compare.model_copy(update={"reference": None})
    gates = []
    for at, gate in enumerate(spec.gates):
        misfit = (
            gate.model if gate.model in skipped else None if _suits(gate.metric, dataset) else gate.metric
        )
        if misfit is None:
            gates.append(gate)
        elif any(
            choice.key == "data.task" for choice in dataset.choices
        ):  # a stray value must not lift a gate
            raise FoldwiseError(
                f'gates: {misfit} does not suit this table, whose task looks like "{dataset.spec.task}". '
                "Set the table's task, and the gate is skipped for it."
            )
        else:
            choices.append(_skipped(f"gates.{at}", misfit, dataset))
    models = {name: model for name, model in spec.models.items() if name not in skipped}
    return spec.model_copy(update={"models": models, "compare": compare, "gates": gates}), choices
