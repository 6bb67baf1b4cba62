import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble, metrics
from sklearn.model_selection import GridSearchCV

from foldwise.flows.api import resolve
from foldwise.tasks.fitting.encoding import make_problem
from foldwise.tasks.fitting.inner import inner_splits
from foldwise.tasks.fitting.learner import fit
from foldwise.tasks.fitting.plan import make_plan
from foldwise.tasks.fitting.predicting import predict
from foldwise.tasks.fitting.prefixes import prefix
from foldwise.tasks.fitting.problem import Attempt
from foldwise.tasks.fitting.search import best_threshold, search
from foldwise.tasks.fitting.splits import Split
from foldwise.tasks.stats.metrics import Target
from foldwise.tasks.validate import validate_data

QUICK = {"split.repeats": 1, "bootstrap.rounds": 0}


def attempt_at(frame, model, settings=None):
    spec, _ = resolve(None, {"m": model}, {"data.target": "y"}, settings or {})
    dataset = validate_data(spec, frame)
    plan = make_plan(spec, dataset, {})
    return Attempt(make_problem(dataset, plan.splits, Target(2, 1), set(), None), plan.recipes["m"], seed=3)


@pytest.mark.parametrize("test_size", [None, 0.1])
def test_no_bootstrap_copy_is_on_both_sides_of_an_inner_split(table, test_size):
    attempt = attempt_at(table(), "knn")
    train, _ = attempt.problem.splits.rows(Split("bootstrap", 0))
    splits = inner_splits(attempt, train, test_size)
    assert len(set(train)) < len(train) and len(splits) == (1 if test_size else 5)
    for inner, held in splits:
        assert not set(inner) & set(held)
        assert sorted([*inner, *held]) == list(train)


@pytest.mark.parametrize("test_size", [None, 0.1])
def test_inner_splits_respect_groups_and_time(table, test_size):
    key = np.random.default_rng(0).integers(0, 30, 120)
    for role in ("group", "time"):
        attempt = attempt_at(table().with_columns(key=key), "knn", {f"data.{role}": "key"})
        train, _ = attempt.problem.splits.rows(Split("cv", 4))
        splits = inner_splits(attempt, train, test_size)
        assert splits
        for inner, held in splits:
            assert not set(key[inner]) & set(key[held])
            assert role == "group" or key[inner].max() < key[held].min()


def test_tuning_knn_in_the_bootstrap_is_not_fooled_by_copies(measure, table):
    knn = {"use": "knn", "tune": {"n_neighbors": [1, 15]}}
    run = measure(table(300), {"knn": knn}, {"split.repeats": 1, "bootstrap.rounds": 10})
    assert run.models["knn"].tuning.filter(scheme="bootstrap")["value"].to_list() == ["15"] * 10


def test_the_search_chooses_what_grid_search_chooses(table):
    frame = table(150, seed=4).select("a", "weight", "y")
    grid = {"max_depth": [1, 3], "n_estimators": [2, 6, 20]}
    attempt = attempt_at(frame, {"use": "random_forest", "tune": grid})
    rows = np.arange(150)
    forest = ensemble.RandomForestClassifier(random_state=3)
    expected = GridSearchCV(forest, grid, scoring="roc_auc", cv=inner_splits(attempt, rows), refit=False)
    expected.fit(frame.drop("y").to_numpy(), attempt.problem.y)
    assert search(attempt, rows) == (expected.best_params_, None)


@pytest.mark.parametrize("settings", [{}, {"data.time": "key"}, {"data.group": "few", "split.folds": 3}])
def test_a_search_spread_over_the_workers_gives_the_numbers_of_one_made_whole(measure, table, settings):
    frame = table().with_columns(key=np.arange(120) // 3, few=np.arange(120) % 4)
    spread = {
        "use": "random_forest",
        "tune": {"n_estimators": [2, 5], "max_depth": [1, 4]},
        "threshold": "tune",
    }
    whole = spread | {"timeout": 600}
    run = measure(frame, {"spread": spread, "whole": whole}, QUICK | settings)
    ours, theirs = run.models["spread"], run.models["whole"]
    assert ours.tuning.drop("model").equals(theirs.tuning.drop("model")) and ours.tuning.height
    np.testing.assert_array_equal(ours.cv.scores, theirs.cv.scores)


@pytest.mark.parametrize("family", ["Bagging", "RandomForest", "ExtraTrees", "AdaBoost", "GradientBoosting"])
@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_a_prefix_predicts_as_the_smaller_ensemble_does(family, kind):
    rng = np.random.default_rng(0)
    X, new, y = rng.normal(size=(80, 4)), rng.normal(size=(30, 4)), rng.integers(0, 3, 80)
    large, small = (
        getattr(ensemble, family + kind)(n_estimators=n, random_state=1).fit(X, y) for n in (12, 5)
    )
    method = "predict_proba" if kind == "Classifier" else "predict"
    np.testing.assert_array_equal(getattr(prefix(large, 5), method)(new), getattr(small, method)(new))


@given(st.integers(0, 10**6), st.sampled_from([0, 1]))
def test_no_other_threshold_gives_a_better_f1(seed, positive):
    rng = np.random.default_rng(seed)
    truth = np.r_[0, 1, rng.integers(0, 2, 20)]
    scores = (rng.random(22) + 0.3 * (truth == positive)).round(1)
    f1 = {cut: metrics.f1_score(truth == positive, scores >= cut) for cut in np.unique(scores)}
    found = best_threshold(truth, scores, "f1", Target(2, positive))
    assert metrics.f1_score(truth == positive, scores >= found) == pytest.approx(max(f1.values()))


def test_a_threshold_tuned_for_cost_lands_near_the_bayes_threshold(measure):
    rng = np.random.default_rng(0)
    x = rng.normal(size=6000)
    frame = pl.DataFrame({"x": x, "y": (rng.random(6000) < 1 / (1 + np.exp(1 - 2 * x))).astype(int)})
    models = {"plain": "logistic", "tuned": {"use": "logistic", "threshold": "tune"}}
    models["fixed"] = {"use": "logistic", "threshold": 0.2}
    run = measure(frame, models, QUICK | {"score.costs": {"false_positive": 1, "false_negative": 4}})
    assert run.models["tuned"].tuning["value"].cast(float).mean() == pytest.approx(1 / (1 + 4), abs=0.05)
    assert run.row("tuned", "cost")["estimate"] < 0.85 * run.row("plain", "cost")["estimate"]
    fixed = run.models["fixed"].cv
    np.testing.assert_array_equal(fixed.prediction, fixed.scores[:, 1] >= 0.2)


@pytest.mark.parametrize(
    ("use", "params", "rounds"),
    [
        ("hist_gradient_boosting", {"early_stopping": True, "n_iter_no_change": 3}, lambda m: m.n_iter_),
        ("gradient_boosting", {"n_iter_no_change": 3}, lambda m: len(m.estimators_)),
        ("xgboost", {"early_stopping_rounds": 3}, lambda m: m.best_iteration),
        ("lightgbm", {"early_stopping_round": 3}, lambda m: m.best_iteration_),
    ],
)
def test_early_stopping_is_not_fooled_by_copies(table, use, params, rounds):
    """On noise it must stop soon. With copies in its holdout, memorising would seem to help for ever."""
    attempt = attempt_at(table(300, noise=100), {"use": use, "params": params})
    train = np.repeat(np.arange(250), 6)
    learner = fit(attempt, {}, train)
    assert rounds(learner.estimator) < 25
    assert predict(attempt, learner, np.arange(250, 300)).scores.shape == (50, 2)


def test_class_weights_are_given_by_label(measure, table):
    models = {label: {"use": "logistic", "params": {"class_weight": {label: 20}}} for label in ("yes", "no")}
    run = measure(table(), models, QUICK)
    assert run.row("yes", "recall")["estimate"] > 0.9 > 0.5 > run.row("no", "recall")["estimate"]


@pytest.mark.parametrize("use", ["xgboost", "lightgbm"])
def test_scale_pos_weight_favours_the_positive_class_however_it_sorts(measure, table, use):
    models = {str(w): {"use": use, "params": {"scale_pos_weight": w, "n_estimators": 5}} for w in (1, 20)}
    run = measure(table(200), models, QUICK | {"data.positive": "no"})
    assert run.row("20", "recall")["estimate"] > run.row("1", "recall")["estimate"] + 0.1
