"""How often each test finds a difference that is not there, finds one that is, and covers the truth.

python benchmarks/calibration.py [--seed 0] [--only TEXT] [--cache FOLDER]
"""

import argparse
import pickle
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
import sklearn
from calibration_scenarios import SCENARIOS, Scenario, Table

from foldwise.schemas.arrays import Floats
from foldwise.schemas.fitted import Predicted
from foldwise.tasks.fitting.splits import Layout, Splits, draw_splits
from foldwise.tasks.stats.designs import T_TESTS, suitable_tests
from foldwise.tasks.stats.estimates import cross_validated
from foldwise.tasks.stats.evidence import Evidence
from foldwise.tasks.stats.metrics import METRICS, Target
from foldwise.tasks.stats.pairs import compare_pair
from foldwise.tasks.stats.samples import periods, sample_of, score_parts

MODELS = "ABC"
FRESH_ROWS = 2000
ALPHA = 0.05


class Trial(NamedTuple):
    table: Table
    splits: Splits
    target: Target


class Fits(NamedTuple):
    outputs: Floats  # models × predictions (× classes)
    fresh_scores: list[float]  # of one split's models, on new rows


def draw_trial(scenario: Scenario, seed: int) -> Trial:
    table = scenario.draw(np.random.default_rng(seed), scenario.rows)
    rows = np.arange(len(table.y))
    classes = int(table.y.max()) + 1 if table.y.dtype.kind == "i" else 0
    layout = Layout(
        rows // scenario.group_size,
        table.y if classes else None,
        rows if scenario.in_time else None,
    )
    splits = draw_splits(
        layout,
        scenario.method,
        folds=scenario.folds,
        repeats=scenario.repeats,
        test_size=0.25,
        rounds=0,
        seed=seed,
    )
    return Trial(table, splits, Target(classes, 1 if classes == 2 else None))


def as_predicted(output: Floats, tests: list[np.ndarray]) -> Predicted:
    fold, row = np.repeat(np.arange(len(tests)), [len(test) for test in tests]), np.concatenate(tests)
    if output.ndim == 1:
        return Predicted(fold, row, output, None, False)
    return Predicted(fold, row, output.argmax(axis=1), output, True)


def fit(scenario: Scenario, seed: int) -> Fits:
    (blocks, y), splits, target = draw_trial(scenario, seed)
    fresh = scenario.draw(np.random.default_rng([seed, 9]), FRESH_ROWS)
    rows = [splits.rows(split) for split in splits.all()]
    outputs, fresh_scores = [], []
    for x, fresh_x in zip(blocks, fresh.blocks, strict=True):
        outputs.append(
            np.concatenate([scenario.learner(x[train], y[train], x[test]) for train, test in rows])
        )
        train = rows[seed % len(rows)][0]
        predicted = as_predicted(scenario.learner(x[train], y[train], fresh_x), [np.arange(len(fresh.y))])
        fresh_scores.append(float(METRICS[scenario.metric](sample_of(predicted, fresh.y, target))[0]))
    return Fits(np.array(outputs, dtype=np.float32), fresh_scores)


def evidence_of(scenario: Scenario, seed: int, fits: Fits) -> Evidence:
    (_, y), splits, target = draw_trial(scenario, seed)
    tests = [splits.rows(split)[1] for split in splits.all()]
    predictions = {
        m: as_predicted(out.astype(float), tests) for m, out in zip(MODELS, fits.outputs, strict=True)
    }
    scores = {
        (model, "cv", scenario.metric): score_parts(one, one.fold, y, target, [scenario.metric])[0]
        for model, one in predictions.items()
    }
    layout = splits.layout
    units = layout.units if layout.times is None else periods(layout.times, splits.design.test_share)
    return Evidence(splits.design, target, y, units, seed, predictions, scores)


def study(name: str, seed: int, cache: Path | None) -> tuple[Floats, Iterator[Evidence]]:
    """For each data set: three fitted models' scores on new rows, and the evidence of its splits."""
    scenario = SCENARIOS[name]
    seeds = [(seed << 48) + (crc32(name.encode()) << 16) + index for index in range(scenario.datasets)]
    stored = cache / f"{name} {seed}.pickle" if cache else None
    if stored and stored.exists():
        fits = [Fits(*one) for one in pickle.loads(stored.read_bytes())]
    else:
        fits = [fit(scenario, one) for one in seeds]
        if stored:
            stored.write_bytes(pickle.dumps([tuple(one) for one in fits]))
    fresh = np.array([one.fresh_scores for one in fits])
    return fresh, (evidence_of(scenario, *pair) for pair in zip(seeds, fits, strict=True))


def measure(metric: str, fresh: Floats, trials: Iterator[Evidence]) -> str:
    """The cells of one row of the table."""
    truth = fresh.mean(axis=0)  # of the learners, over all training sets
    truth[:2] = truth[:2].mean()
    events, covered, fitted_gap_covered = defaultdict(list), [], []
    for evidence, fitted in zip(trials, fresh, strict=True):
        tests = suitable_tests(evidence.design, metric)
        if evidence.design.splits == 1:
            low, high = compare_pair(evidence, metric, tests[0], "B", "A").interval
            fitted_gap_covered.append(low <= fitted[1] - fitted[0] <= high)
        for test in tests:
            null, real = (compare_pair(evidence, metric, test, model, "A") for model in "BC")
            low, high = real.interval
            found = real.p_value <= ALPHA and METRICS[metric].sign * real.difference > 0
            events[test].append((null.p_value <= ALPHA, found, low <= truth[2] - truth[0] <= high))
        rows = (cross_validated(evidence, model, [metric])[0] for model in MODELS)
        covered.append(
            [row["ci_low"] <= true <= row["ci_high"] for row, true in zip(rows, truth, strict=True)]
        )
    cells = {test: "{:.1f} / {:.0f} / {:.1f}".format(*100 * np.mean(e, axis=0)) for test, e in events.items()}
    default, *t_tests = (cells.get(test, "") for test in (tests[0], *T_TESTS[1:]))
    cells = {test: cell for test, cell in cells.items() if test not in (tests[0], *T_TESTS)}
    others = [f"`{test}` {cell}" for test, cell in cells.items()]
    if fitted_gap_covered:
        others.append(f"fitted gap {100 * np.mean(fitted_gap_covered):.1f}")
    weak, twin, strong = 100 * np.mean(covered, axis=0)
    return " | ".join([f"{(weak + twin) / 2:.1f} / {strong:.1f}", default, *t_tests, "; ".join(others)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="the scenarios whose name holds this text")
    parser.add_argument("--cache", type=Path, help="an existing folder that keeps the fits for the next run")
    arguments = parser.parse_args()
    others = " | ".join(f"`{test}`" for test in T_TESTS[1:])
    print(f"| Scenario | Metric | Rows | Score covered | Default test | {others} | Others |")
    print("|---" * 9 + "|")
    with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
        for name, scenario in SCENARIOS.items():
            if arguments.only in name:
                cells = measure(scenario.metric, *study(name, arguments.seed, arguments.cache))
                print(f"| {name} | `{scenario.metric}` | {scenario.rows:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
