"""Hold the scores to the spec's gates. A gate that cannot be judged fails."""

from collections.abc import Iterator

from foldwise.schemas.conclusion import Conclusion
from foldwise.schemas.dataset import Dataset
from foldwise.schemas.errors import FoldwiseError, TaskFailed
from foldwise.schemas.frames import DataFrame, Report
from foldwise.schemas.result import GateResult
from foldwise.schemas.spec import BASELINE, Gate
from foldwise.tasks.fitting.plan import Plan
from foldwise.tasks.runs.standard import find_standard
from foldwise.tasks.stats.metrics import METRICS
from foldwise.tasks.stats.words import number
from foldwise.tasks.tracking import log, task

_ROUNDING = 1e-12  # a mean of folds that all score 0.8 must pass at_least = 0.8


class GatesFailed(TaskFailed):
    results: list[GateResult]  # of all the gates


def check_gates(
    report: DataFrame[Report], conclusion: Conclusion, dataset: Dataset, plan: Plan
) -> list[GateResult]:
    """A failed gate fails its task, and the report is still written."""
    try:
        return _gate(report, conclusion, dataset, plan)
    except GatesFailed as failed:
        return failed.results


@task("gate", after="report")
def _gate(
    report: DataFrame[Report], conclusion: Conclusion, dataset: Dataset, plan: Plan
) -> list[GateResult]:
    results = []
    for gate in plan.spec.gates:
        metric = gate.metric or plan.spec.score.metrics[0]
        for passed, text in _judge(gate, metric, report, conclusion, dataset, plan):
            results.append(GateResult(model=gate.model, metric=metric, passed=passed, text=text))
            log(f"{'Passed' if passed else 'Failed'}: {text}")
    if not all(result.passed for result in results):
        failed = GatesFailed(" ".join(result.text for result in results if not result.passed))
        failed.results = results
        raise failed
    return results


def _judge(
    gate: Gate, metric: str, report: DataFrame[Report], conclusion: Conclusion, dataset: Dataset, plan: Plan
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
        passed, words = _judge_drop(gate, metric, value, dataset, plan)
        yield passed, f"{has}, {words}"
    if gate.unbeaten:
        why = {"beaten": "another model beats it", "untested": "this run has no test of that"}.get(
            row["verdict"]
        )
        if not why and gate.model in conclusion.at_chance:
            why = "it may be no better than chance"
        if not why and report.filter(model=BASELINE)["verdict"][0] == "contender":
            why = "no model is shown to beat the baseline on it"
        yield (
            not why,
            f"{gate.model} must be unbeaten on {label}, " + (f"but {why}." if why else "and is."),
        )


def _judge_drop(gate: Gate, metric: str, value: float, dataset: Dataset, plan: Plan) -> tuple[bool, str]:
    try:
        standard = find_standard(gate.model, metric, dataset, plan)
    except FoldwiseError as error:
        return False, f"but {error}"
    if standard is None:
        return (
            True,
            "and nothing to drop from: the first run of this kind to pass its gates on that metric sets the standard.",
        )
    run_id, before = standard
    passed = METRICS[metric].sign * (before - value) <= (gate.max_drop or 0) + _ROUNDING
    words = f"against {number(before, 4)} in run {run_id}, and may worsen by {gate.max_drop:g} at most."
    if not passed:
        words += (
            " To accept this score as the new standard, run once with a larger max_drop, "
            "and no other rule on this metric that it fails."
        )
    return passed, words
