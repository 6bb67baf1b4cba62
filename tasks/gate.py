"""Hold the scores to the spec's gates. A gate that cannot be judged fails."""

from collections.abc import Iterator

from foldwise.schemas.dataset import Dataset
from foldwise.schemas.frames import DataFrame, Report
from foldwise.schemas.result import GateResult
from foldwise.schemas.spec import Gate, Spec
from foldwise.tasks.runs.history import comparable_runs
from foldwise.tasks.stats.metrics import METRICS
from foldwise.tasks.tracking import log, task

_ROUNDING = 1e-12  # a mean of folds that all score 0.8 must pass at_least = 0.8


@task("gate", after="report")
def check_gates(report: DataFrame[Report], dataset: Dataset, spec: Spec) -> list[GateResult]:
    results = []
    for gate in spec.gates:
        metric = gate.metric or spec.score.metrics[0]
        for passed, text in _judge(gate, metric, report, dataset, spec):
            results.append(GateResult(model=gate.model, metric=metric, passed=passed, text=text))
            log(f"{'Passed' if passed else 'Failed'}: {text}")
    return results


def _judge(
    gate: Gate, metric: str, report: DataFrame[Report], dataset: Dataset, spec: Spec
) -> Iterator[tuple[bool, str]]:
    row = report.filter(model=gate.model, metric=metric).row(0, named=True)
    value, label = row["estimate"], METRICS[metric].label
    if value is None:
        yield (
            False,
            f"{gate.model} {'failed, so it has' if row['verdict'] == 'failed' else 'has'} no {label}.",
        )
        return
    has = f"{gate.model} has {label} {value:.4g}"
    if gate.at_least is not None:
        yield value >= gate.at_least - _ROUNDING, f"{has}, and needs at least {gate.at_least:g}."
    if gate.at_most is not None:
        yield value <= gate.at_most + _ROUNDING, f"{has}, and may have at most {gate.at_most:g}."
    if gate.max_drop is not None:
        if last := _last_passed(gate.model, metric, dataset, spec):
            run_id, before = last
            passed = METRICS[metric].sign * (before - value) <= gate.max_drop + _ROUNDING
            yield (
                passed,
                f"{has}, against {before:.4g} in run {run_id}, and may worsen by {gate.max_drop:g} at most.",
            )
        else:
            yield True, f"{has}, and no earlier run has passed to compare it with."
    if gate.unbeaten:
        words = {"beaten": "another model beats it", "untested": "this run has no test of that"}.get(
            row["verdict"]
        )
        yield (
            not words,
            f"{gate.model} must be unbeaten on {label}, " + (f"but {words}." if words else "and is."),
        )


def _last_passed(model: str, metric: str, dataset: Dataset, spec: Spec) -> tuple[str, float] | None:
    for past in comparable_runs(
        spec.out / spec.name, dataset.spec.task, dataset.spec.target, dataset.positive_label
    ):
        values = past.report.filter(model=model, metric=metric)["estimate"].drop_nulls()
        if past.passed and len(values):
            return past.info.run_id, values[0]
    return None
