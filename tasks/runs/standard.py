"""The earlier run that a `max_drop` gate holds a score against."""

from foldwise.schemas.dataset import Dataset
from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.result import RunInfo
from foldwise.schemas.spec import Spec
from foldwise.tasks.fitting.plan import Plan
from foldwise.tasks.runs.folder import read_frame
from foldwise.tasks.runs.history import is_alike, runs_on_target
from foldwise.tasks.runs.spec_file import load_spec
from foldwise.tasks.runs.stamp import given_values
from foldwise.tasks.stats.words import listed, plural

# Scores that differ in any of these answer different questions: shuffled rows score far better than the future.
_QUESTION = ("task", "positive", "time", "group")


def find_standard(model: str, metric: str, dataset: Dataset, plan: Plan) -> tuple[str, float] | None:
    """The id and score of the last like run that passed this gate. FoldwiseError says why it cannot serve."""
    for run_dir, info in runs_on_target(plan.spec.out / plan.spec.name, dataset.spec.target):
        # A run without this gate, such as a quick look at bad data, must not become the standard.
        held = [gate for gate in info.gates if gate.model == model]
        if info.task == dataset.spec.task:  # another task has other metrics
            held = [gate for gate in held if gate.metric == metric]
        if not held or not all(gate.passed for gate in held):
            continue
        try:
            earlier = load_spec(run_dir / "spec.toml")
            if _same_question(earlier, info, dataset, plan) and _measured_alike(earlier, info, plan, metric):
                scores = read_frame(run_dir, "report").filter(model=model, metric=metric)
                return info.run_id, scores["estimate"][0]
        except FoldwiseError as error:
            raise FoldwiseError(f"cannot be compared with run {info.run_id}: {error}") from error
    return None


def _same_question(earlier: Spec, info: RunInfo, dataset: Dataset, plan: Plan) -> bool:
    """A change that the user asked for starts afresh. One that new data brought about must not disarm the gate."""
    assert earlier.data is not None
    now, then = dict(dataset.spec), dict(earlier.data)
    shifted = [f"data.{key}" for key in _QUESTION if not is_alike(now[key] or "", then[key] or "")]
    asked = {*given_values(plan.given), *(info.given or {})}
    if shifted and asked.isdisjoint(shifted):
        raise FoldwiseError(
            f"what foldwise infers has changed since. Set {listed(shifted)}, or give the study a new name."
        )
    return not shifted


def _measured_alike(earlier: Spec, info: RunInfo, plan: Plan, metric: str) -> bool:
    then, now = info.design, plan.splits.design
    if then.method != now.method or (metric == "cost" and earlier.score.costs != plan.spec.score.costs):
        return False
    # In time order, the folds decide which rows are tested, and how far ahead.
    same_size = earlier.split.test_size == plan.spec.split.test_size
    if not now.in_time_order or (then.folds == now.folds and same_size):
        return True
    asked_then, asked_now = info.given or {}, given_values(plan.given)
    if any(asked_then.get(key) != asked_now.get(key) for key in ("split.folds", "split.test_size")):
        return False
    raise FoldwiseError(
        f"its data gave {plural(then.folds, 'fold')} in time order, and the new data gives {now.folds}. "
        "If that is to stay, change split.folds, or give the study a new name."
    )
