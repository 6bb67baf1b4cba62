"""The earlier run that a `max_drop` gate holds a score against."""

from collections.abc import Iterable

from foldwise.schemas.data_spec import DataSpec
from foldwise.schemas.dataset import Choice, Dataset
from foldwise.schemas.design import Design
from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.result import RunInfo
from foldwise.schemas.spec import Spec
from foldwise.tasks.runs.folder import read_frame
from foldwise.tasks.runs.history import is_alike, runs_on_target
from foldwise.tasks.runs.spec_file import load_spec


def find_standard(
    model: str, metric: str, dataset: Dataset, design: Design, spec: Spec
) -> tuple[str, float] | None:
    """The id and score of the last like run that passed this gate. FoldwiseError says why it cannot serve."""
    for run_dir, info in runs_on_target(spec.out / spec.name, dataset.spec.task, dataset.spec.target):
        # A run without this gate, such as a quick look at bad data, must not become the standard.
        if {held.passed for held in info.gates if (held.model, held.metric) == (model, metric)} != {True}:
            continue
        try:
            earlier = load_spec(run_dir / "spec.toml")
            same_costs = metric != "cost" or earlier.score.costs == spec.score.costs
            if _same_split(info, earlier, dataset, design) and _same_positive(info, dataset) and same_costs:
                scores = read_frame(run_dir, "report").filter(model=model, metric=metric)
                return info.run_id, scores["estimate"][0]
        except FoldwiseError as error:
            raise FoldwiseError(f"cannot be compared with run {info.run_id}: {error}") from error
    return None


def _same_split(info: RunInfo, earlier: Spec, dataset: Dataset, design: Design) -> bool:
    """Shuffled rows score far better than the future or new groups do, so one is no standard for the other.

    A change that the user asked for starts afresh. One that new data brought about must not disarm the gate.
    """
    assert earlier.data is not None
    now, then = _split_by(dataset.spec), _split_by(earlier.data)
    shifted = [key for key in now if not is_alike(now[key], then[key])]
    asked = _pinned(dataset.spec, dataset.choices) | _pinned(earlier.data, info.choices)
    if shifted and asked.isdisjoint(shifted):
        raise FoldwiseError(
            f"this table is split in another way. Set {' and '.join(shifted)}, or give the study a new name."
        )
    return not shifted and info.design.method == design.method


def _same_positive(info: RunInfo, dataset: Dataset) -> bool:
    if is_alike(info.positive, dataset.positive_label):
        return True
    if "data.positive" in _pinned(dataset.spec, dataset.choices):
        return False
    raise FoldwiseError(
        "the classes have shifted, and with them the positive class. "
        "Set data.positive, or give the study a new name."
    )


def _split_by(data: DataSpec) -> dict[str, str]:
    return {"data.time": data.time or "", "data.group": data.group or ""}


def _pinned(data: DataSpec, choices: Iterable[Choice]) -> set[str]:
    """The keys of a resolved spec that the user set."""
    return {f"data.{key}" for key, value in data if value is not None} - {choice.key for choice in choices}
