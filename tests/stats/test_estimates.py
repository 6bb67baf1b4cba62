import tracemalloc

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import confusion_matrix, mean_absolute_error, roc_auc_score

from foldwise.schemas.fitted import Predicted
from foldwise.tasks.stats.bootstrap import boot632, boot632plus, no_information
from foldwise.tasks.stats.metrics import METRICS, Sample, Target, metrics_for
from foldwise.tasks.stats.samples import score_parts


def sample(target, y, prediction, scores=None):
    return Sample(target, np.array(y), np.array(prediction), scores, True, np.ones((1, len(y))))


def fixed(outputs):
    return lambda train, test: outputs[test]


def test_no_information_matches_mlxtend(reference):
    targets = {"binary": Target(2, 1), "multiclass": Target(3), "regression": Target()}
    for case in reference("no_information"):
        given = case["input"]
        scores = np.c_[1 - np.array(given["prob"]), given["prob"]] if "prob" in given else None
        all_rows = sample(targets[case["id"]], given["y"], given["pred"], scores)
        for name, expected in case["expected"].items():
            assert no_information(all_rows, {"auc": "roc_auc", "macro_f1": "f1"}.get(name, name)) == approx(
                expected
            )


@pytest.mark.parametrize("target", [Target(), Target(2, 0), Target(3)])
def test_no_information_is_the_score_over_all_pairings(target):
    rng, k, n = np.random.default_rng(0), target.classes, 25
    y, prediction = rng.integers(k, size=(2, n)) if k else rng.normal(size=(2, n)).round(1)
    scores = rng.dirichlet(np.ones(k), n) if k else None
    paired = sample(target, y.repeat(n), np.tile(prediction, n), np.tile(scores, (n, 1)) if k else None)
    for name in metrics_for(target):
        assert no_information(sample(target, y, prediction, scores), name) == approx(
            METRICS[name](paired)[0], abs=1e-12
        )


def test_632_plus_matches_ipred(reference):
    cases = [case for case in reference("bootstrap632") if "full_fit_pred" in case["input"]]
    assert len(cases) == 5
    for case in cases:
        y, expected = case["input"]["y"], case["expected"]
        all_rows = sample(Target(max(y) + 1), y, case["input"]["full_fit_pred"])
        apparent, gamma = 1 - METRICS["accuracy"](all_rows)[0], 1 - no_information(all_rows, "accuracy")
        assert (apparent, gamma) == approx((expected["apparent"], expected["gamma"]))
        published = expected[
            "err632plus_ipred" if expected["ipred_equals_methods"] else "err632plus_methods_DERIVED"
        ]
        assert boot632plus(apparent, expected["err1"], gamma) == approx(published)


def test_632_of_a_memoriser_matches_the_paper(reference):
    case = reference("bootstrap632")[-1]
    apparent, oob, gamma = (case["input"][key] for key in ("apparent", "err1", "gamma"))
    assert {"err632": boot632(apparent, oob), "err632plus": boot632plus(apparent, oob, gamma)} == approx(
        case["expected"]
    )


def test_fold_and_pooled_scores_match_scikit_learn(reference):
    (case,) = reference("pooled_vs_averaged")
    y, fold, prob, pred = (np.array(case["input"][key]) for key in ("y", "fold", "prob", "pred"))
    predicted = Predicted(fold, np.arange(len(y)), pred, np.c_[1 - prob, prob], True)
    for key, expected in case["expected"].items():
        name, kind = key.replace("auc", "roc_auc").rsplit("_", 1)
        values = score_parts(predicted, fold * (kind == "folds"), y, Target(2, 1), [name])[0]
        np.testing.assert_allclose(values, np.array(expected, dtype=float))


def test_every_split_of_every_scheme_is_scored(run):
    y, chance = np.arange(60) % 2, np.random.default_rng(0).random(60)
    result = run(y, {"m": fixed(chance)}, ["roc_auc"], repeats=2, rounds=4)
    rows = (
        result.scores.filter(model="m", metric="roc_auc").select("scheme", "fold", "repeat", "value").rows()
    )
    assert len(rows) == 15
    for (scheme, fold, repeat, value), split in zip(rows, result.splits.all(), strict=True):
        test = result.splits.rows(split)[1]
        assert (scheme, fold, repeat) == (*split, split.fold // 5 if scheme == "cv" else 0)
        assert value == approx(roc_auc_score(y[test], chance[test]))
    assert (
        result.confusion.filter(model="m")["count"].to_list()
        == confusion_matrix(y, chance > 0.5).ravel().tolist()
    )


def test_the_interval_is_the_guarded_one_when_that_is_wider_than_the_floor(run):
    rng = np.random.default_rng(0)
    y = rng.normal(size=100)
    guess = y + rng.normal(size=100)
    result = run(y, {"m": fixed(guess)}, ["mae"], method="kfold")
    tests = [result.splits.rows(split)[1] for split in result.splits.all()]
    folds, row = [mean_absolute_error(y[test], guess[test]) for test in tests], result.row("m", "mae")
    expected = stats.t.interval(0.95, 24, np.mean(folds), np.std(folds, ddof=1) * np.sqrt(1 / 5 + 1 / 4))
    assert (row["estimate"], row["ci_low"], row["ci_high"]) == approx((np.mean(folds), *expected))


@pytest.mark.parametrize("classes", [2, 3])
def test_a_perfect_score_on_few_rows_keeps_an_open_interval(run, classes):
    y = np.arange(30) % classes
    costs = {"false_positive": 1, "false_negative": 5}
    result = run(y, {"m": fixed(np.eye(classes)[y])}, ["accuracy"], costs=costs)
    assert result.row("m", "accuracy")["ci_low"] == approx(
        stats.binomtest(30, 30).proportion_ci(method="wilson").low
    )
    for row in result.report.filter(model="m").iter_rows(named=True):
        if METRICS[row["metric"]].needs != "probabilities":
            assert row["ci_high"] - row["ci_low"] > 0.03, row["metric"]


def test_a_count_that_is_undefined_in_some_fold_is_pooled(run):
    y = np.arange(40) % 2
    result = run(y, {"m": fixed(np.isin(np.arange(40), [0, 1, 3]).astype(int))}, ["precision"])
    row = result.row("m", "precision")
    assert row["estimate"] == row["pooled"] == approx(2 / 3)
    assert "no row is predicted positive; pooled" in row["note"]


def test_a_model_without_probabilities_keeps_its_other_metrics(run):
    y = np.arange(40) % 2
    result = run(y, {"m": fixed(y), "broken": None}, ["accuracy"], rounds=3)
    assert result.row("m", "accuracy")["estimate"] == 1
    assert result.row("m", "log_loss")["estimate"] is None
    assert "no probabilities" in result.row("m", "log_loss")["note"]
    assert result.row("broken", "f1")["note"] == "ValueError: broken"
    assert result.verdicts["broken"] == "failed"


def test_leave_one_out_pools_its_predictions(run):
    x = np.arange(6.0)

    def line(train, test):
        return np.polyval(np.polyfit(x[train], 2 * x[train], 1), x[test])

    assert run(2 * x, {"line": line}, ["r2"], method="loocv").row("line", "r2")["estimate"] == approx(1)
    row = run(np.arange(20) % 2, {}, ["accuracy"], method="loocv").row("baseline", "roc_auc")
    assert row["estimate"] == 0
    assert "biases this score low" in row["note"]


def test_632_plus_sees_through_a_memoriser(run):
    x, y = np.random.default_rng(0).random(600), np.arange(600) % 2

    def nearest(train, test):
        return y[train][np.abs(x[test, None] - x[train]).argmin(axis=1)]

    result = run(y, {"1nn": nearest}, ["accuracy"], rounds=20)
    row = result.row("1nn", "accuracy")
    assert row["apparent"] == 1
    assert row["boot632"] == approx(0.368 + 0.632 * row["oob"])
    assert row["boot632plus"] == approx(0.5, abs=0.04)
    assert result.conclusion.winner is None


def test_632_plus_stays_in_range_on_noise_and_for_a_majority_vote(run):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(30, 8)), rng.normal(size=30)

    def linear(train, test):
        return x[test] @ np.linalg.lstsq(x[train], y[train])[0]

    for result in (
        run(y, {"linear": linear}, ["rmse"], rounds=20),
        run(np.repeat([0, 1], [15, 5]), {}, ["f1"], rounds=20),
    ):
        for metric, value in result.report.drop_nulls("estimate").select("metric", "boot632plus").rows():
            assert METRICS[metric].bounds[0] <= value <= METRICS[metric].bounds[1]


def test_memory_is_linear_in_the_rows(run):
    y = np.random.default_rng(0).normal(size=30_000)
    tracemalloc.start()
    run(y, {"m": fixed(y / 2)}, ["mae"], repeats=1, rounds=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * len(y)
