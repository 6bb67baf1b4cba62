"""Hold the scores to the spec's gates. A gate that cannot be judged fails."""

from collections.abc import Iterable, Iterator

from foldwise.schemas.conclusion import Conclusion
from foldwise.schemas.data_spec import DataSpec
from foldwise.schemas.dataset import Choice, Dataset
from foldwise.schemas.design import Design
from foldwise.schemas.frames import DataFrame, Report
from foldwise.schemas.result import GateResult
from foldwise.schemas.spec import Gate, Spec
from foldwise.tasks.runs.folder import read_frame
from foldwise.tasks.runs.history import is_alike, stored_runs
from foldwise.tasks.runs.spec_file import load_spec
from foldwise.tasks.stats.metrics import METRICS
from foldwise.tasks.stats.words import number
from foldwise.tasks.tracking import log, task

_ROUNDING = 1e-12  # a mean of folds that all score 0.8 must pass at_least = 0.8


@task("gate", after="report")
def check_gates(
    report: DataFrame[Report], conclusion: Conclusion, dataset: Dataset, design: Design, spec: Spec
) -> list[GateResult]:
    results = []
    for gate in spec.gates:
        metric = gate.metric or spec.score.metrics[0]
        for passed, text in _judge(gate, metric, report, conclusion, dataset, design, spec):
            results.append(GateResult(model=gate.model, metric=metric, passed=passed, text=text))
            log(f"{'Passed' if passed else 'Failed'}: {text}")
    return results


def _judge(
    gate: Gate,
    metric: str,
    report: DataFrame[Report],
    conclusion: Conclusion,
    dataset: Dataset,
    design: Design,
    spec: Spec,
) -> Iterator[tuple[bool, str]]:
    row = report.filter(model=gate.model, metric=metric).row(0, named=True)
    value, label = row["estimate"], METRICS[metric].label
    if value is None:
        yield (
            False,
            f"{gate.model} {'failed, so it has' if row['verdict'] == 'failed' else 'has'} no {label}.",
        )
        return
    has = f"{gate.model} has {label} {number(value, 4)}"
    if gate.at_least is not None:
        yield value >= gate.at_least - _ROUNDING, f"{has}, and needs at least {gate.at_least:g}."
    if gate.at_most is not None:
        yield value <= gate.at_most + _ROUNDING, f"{has}, and may have at most {gate.at_most:g}."
    if gate.max_drop is not None:
        passed, words = _judge_drop(gate, metric, value, dataset, design, spec)
        yield passed, f"{has}, {words}"
    if gate.unbeaten:
        why = {"beaten": "another model beats it", "untested": "this run has no test of that"}.get(
            row["verdict"]
        )
        if not why and gate.model in conclusion.at_chance:
            why = "it may be no better than chance"
        yield (
            not why,
            f"{gate.model} must be unbeaten on {label}, " + (f"but {why}." if why else "and is."),
        )


def _judge_drop(
    gate: Gate, metric: str, value: float, dataset: Dataset, design: Design, spec: Spec
) -> tuple[bool, str]:
    pinned = _pinned(dataset.spec, dataset.choices)
    for run_dir, info in stored_runs(spec.out / spec.name):
        # A run without this gate, such as a quick look at bad data, must not become the standard.
        outcomes = {held.passed for held in info.gates if (held.model, held.metric) == (gate.model, metric)}
        same_question = info.task == dataset.spec.task and is_alike(info.target, dataset.spec.target)
        if outcomes != {True} or not same_question:
            continue
        earlier = load_spec(run_dir / "spec.toml")
        assert earlier.data is not None
        # Shuffled rows score far better than the future or new groups do, so one is no standard for the other.
        now, then = _split_by(dataset.spec), _split_by(earlier.data)
        shifted = [key for key in now if not is_alike(now[key], then[key])]
        if shifted and (pinned | _pinned(earlier.data, info.choices)).isdisjoint(shifted):
            return False, (
                f"but cannot be compared with run {info.run_id}: this table is split in another way. "
                f"Set {' and '.join(shifted)}, or give the study a new name."
            )
        if shifted or info.design.method != design.method:
            continue
        if not is_alike(info.positive, dataset.positive_label):
            if dataset.positive is not None and "data.positive" in pinned:
                continue
            return False, (
                f"but cannot be compared with run {info.run_id}: the classes have shifted, and with them the "
                "positive class. Set data.positive, or give the study a new name."
            )
        if metric == "cost" and earlier.score.costs != spec.score.costs:
            continue
        before = read_frame(run_dir, "report").filter(model=gate.model, metric=metric)["estimate"][0]
        passed = METRICS[metric].sign * (before - value) <= (gate.max_drop or 0) + _ROUNDING
        return (
            passed,
            f"against {number(before, 4)} in run {info.run_id}, and may worsen by {gate.max_drop:g} at most.",
        )
    return True, "and no earlier run with this target, positive class and kind of split has passed this gate."


def _split_by(data: DataSpec) -> dict[str, str]:
    return {"data.time": data.time or "", "data.group": data.group or ""}


def _pinned(data: DataSpec, choices: Iterable[Choice]) -> set[str]:
    """The keys of a resolved spec that the user set."""
    return {f"data.{key}" for key, value in data if value is not None} - {choice.key for choice in choices}
