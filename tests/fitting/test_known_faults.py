"""Small inputs that other tools have got wrong, run through real fits."""

import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from polars.testing import assert_frame_equal
from scipy.signal import lfilter
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection
from sklearn.svm import SVC
from xgboost import XGBClassifier

from foldwise import FoldwiseError
from foldwise.flows.api import resolve
from foldwise.tasks.fitting.local_pool import LocalPool
from foldwise.tasks.fitting.plan import make_plan
from foldwise.tasks.validate import validate_data

QUICK = {"split.repeats": 1, "bootstrap.rounds": 0}


def noise(rows, columns, positives=0.5, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) < positives * rows).astype(int)
    return pl.DataFrame(rng.normal(size=(rows, columns))).with_columns(y=y)


def always_raises():
    class Broken(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            raise RuntimeError("no luck")

        def predict(self, X): ...

    return Broken()


def test_label_names_do_not_change_a_score(measure):
    x = np.random.default_rng(0).normal(size=20) + np.repeat([0, 1], 10)
    runs = [
        measure(pl.DataFrame({"x": x, "y": np.repeat(labels, 10)}), ["logistic"], QUICK | positive)
        for labels, positive in [([0, 1], {}), (["no", "yes"], {}), (["z", "a"], {"data.positive": "a"})]
    ]
    assert [run.dataset.positive_label for run in runs] == ["1", "yes", "a"]
    for metric in ("f1", "roc_auc", "log_loss"):
        first, *others = (run.row("logistic", metric)["estimate"] for run in runs)
        assert others == pytest.approx([first, first], abs=1e-6)


def test_a_model_without_probabilities_has_no_log_loss_but_keeps_the_rest(measure, table):
    run = measure(table(), ["perceptron"], QUICK)
    assert run.row("perceptron", "log_loss")["estimate"] is None
    assert "probabilit" in run.row("perceptron", "log_loss")["note"]
    assert run.row("perceptron", "roc_auc")["estimate"] > 0.6


def test_a_model_that_raises_fails_alone(measure, table):
    run = measure(table(), {"broken": always_raises(), "logistic": "logistic"}, QUICK)
    assert run.row("broken", "roc_auc")["verdict"] == "failed"
    assert run.models["broken"].fits["error"].to_list() == ["RuntimeError: no luck"]
    assert run.row("logistic", "roc_auc")["estimate"] > 0.7


def test_all_models_failing_is_an_error(measure, table):
    with pytest.raises(FoldwiseError, match=r"(?s)Every model failed.*no luck"):
        measure(table(), {"broken": always_raises()}, QUICK)


def test_a_class_of_one_row_keeps_the_probability_columns_aligned(measure):
    frame = pl.DataFrame({"x": [0.0, 1, 2, 3, 4, 5, 10, 20, 21, 22, 23, 24, 25.5], "y": [*"aaaaaabcccccc"]})
    run = measure(frame, ["xgboost", "tree"], {"split.repeats": 1, "bootstrap.rounds": 4, "data.keep": ["x"]})
    assert any('"b"' in message for message in run.dataset.findings["message"])
    for name in ("xgboost", "tree"):
        cv = run.models[name].cv
        assert cv.scores[cv.row == 6, 1] == 0  # b was not in that training set
        assert (cv.prediction[cv.row > 7] == 2).all() and (cv.scores[cv.row > 7].argmax(axis=1) == 2).all()


def test_xgboost_takes_any_labels_and_names(measure, table):
    plain = table().select("a", "colour", y=(pl.col("y") == "yes").cast(int))
    odd = plain.select(pl.col("a").alias("a[mg]"), "<" + pl.col("colour"), y=pl.col("y") + 1)
    odd = odd.rename({"literal": "colour"}, strict=False)
    expected = measure(plain, ["xgboost"], QUICK).scores
    assert_frame_equal(measure(odd, ["xgboost"], QUICK | {"data.positive": 2}).scores, expected)


def test_a_one_row_category_and_a_nearly_empty_column_leave_every_fold_finite(measure, table):
    frame = table().with_columns(
        shape=pl.Series(["star", *["round", "square"] * 59, "round"]),
        sparse=pl.Series([1.0, 2.0, *[None] * 118]),
    )
    run = measure(frame, ["logistic", "naive_bayes"], {"bootstrap.rounds": 20})
    assert run.scores.filter(metric="log_loss")["value"].null_count() == 0


def test_always_predicting_negative(measure):
    frame = pl.DataFrame({"x": np.random.default_rng(0).normal(size=10), "y": [0] * 8 + [1] * 2})
    run = measure(frame, ["logistic"], QUICK)
    found = [run.row("baseline", metric)["estimate"] for metric in ("precision", "recall", "f1", "accuracy")]
    assert found == [None, 0, 0, pytest.approx(0.8)]


def test_leave_one_out_pools_r2(measure):
    frame = pl.DataFrame({"x": np.arange(6.0), "y": 2 * np.arange(6.0)})
    settings = {"split.method": "loocv", "data.keep": ["x"], "data.task": "regression"}
    row = measure(frame, ["linear"], settings).row("linear", "r2")
    assert (row["estimate"], row["verdict"]) == (pytest.approx(1), "untested")


def test_folds_are_shuffled(measure):
    frame = pl.DataFrame({"x": np.arange(30.0), "y": np.arange(30.0)})
    run = measure(frame, ["tree"], {"split.folds": 3, "data.keep": ["x"], "data.task": "regression"})
    assert run.row("tree", "r2")["estimate"] == pytest.approx(0.98, abs=0.02)


def test_feature_selection_is_learned_inside_the_training_set(measure):
    run = measure(noise(60, 2000), {"m": make_pipeline(SelectKBest(k=20), LogisticRegression())}, QUICK)
    assert run.row("m", "accuracy")["estimate"] == pytest.approx(0.5, abs=0.17)


def test_two_positive_groups_make_two_folds(measure):
    frame = noise(18, 2).with_columns(g=np.repeat([*"abcdef"], 3), y=np.repeat([1, 1, 0, 0, 0, 0], 3))
    run = measure(frame, ["logistic"], {"data.group": "g", "split.folds": 5, "bootstrap.rounds": 10})
    assert run.plan.splits.design.folds == 2
    assert any(choice.key == "split.folds" and "only 2" in choice.reason for choice in run.plan.choices)
    assert run.scores.filter(scheme="cv", metric="roc_auc")["value"].null_count() == 0


def test_one_seed_gives_the_same_numbers_with_any_number_of_workers(measure):
    models = {"ours": make_pipeline(GaussianRandomProjection(2), LogisticRegression()), "bagging": "bagging"}
    settings = {"split.repeats": 2, "bootstrap.rounds": 6}
    with LocalPool(1) as alone:
        one = measure(noise(80, 6), models, settings, alone)
    two = measure(noise(80, 6), models, settings)
    for frame in ("scores", "report", "comparisons", "diagnostics"):
        assert_frame_equal(getattr(one, frame), getattr(two, frame), check_exact=True)
    assert not two.scores.equals(measure(noise(80, 6), models, settings | {"seed": 1}).scores)


def test_a_model_against_itself(measure, table):
    run = measure(table(), {"one": "bagging", "two": "bagging"}, QUICK)
    pair = run.comparisons.filter(pl.col("model_a") != "baseline", pl.col("model_b") != "baseline")
    assert set(pair["difference"]) == {0} and set(pair["p_value"]) == {1}


def test_column_order_does_not_change_a_catalogue_models_numbers(measure, table):
    frame = table()
    expected = measure(frame, ["bagging", "logistic"], QUICK).scores
    assert_frame_equal(
        measure(frame[:, ::-1], ["bagging", "logistic"], QUICK).scores, expected, check_exact=True
    )


def test_noise_has_no_winner_and_f1_does_not_hide_it(measure):
    frame, models, settings = (
        noise(300, 5, positives=0.2),
        ["logistic", "naive_bayes", "tree"],
        {"bootstrap.rounds": 0},
    )
    assert measure(frame, models, settings).conclusion.winner is None
    assert "chance" in measure(frame, models, settings | {"score.metrics": ["f1"]}).conclusion.verdict


def test_632_plus_sees_through_a_memoriser(measure):
    run = measure(noise(1000, 5), {"1nn": {"use": "knn", "params": {"n_neighbors": 1}}})
    row = run.row("1nn", "accuracy")
    assert row["apparent"] == 1
    assert row["boot632"] == pytest.approx(0.368 + 0.632 * row["oob"]) == pytest.approx(0.68, abs=0.025)
    assert row["boot632plus"] == pytest.approx(0.5, abs=0.04)
    assert row["verdict"] != "winner"


def test_632_plus_stays_in_range_on_tiny_tables(measure):
    values = noise(30, 4).with_columns(y=np.random.default_rng(1).normal(size=30))
    assert 0 < measure(values, ["linear"]).row("linear", "rmse")["boot632plus"] < 3
    assert 0 < measure(noise(20, 2, positives=0.25), ["tree"]).row("baseline", "accuracy")["boot632plus"] < 1


def test_ten_frauds_in_ten_thousand_rows(measure):
    frame = noise(10_000, 3, positives=0.001).with_columns(pl.col("column_0") + 2.5 * pl.col("y"))
    run = measure(frame, ["logistic"], {"bootstrap.rounds": 0})
    splits = run.plan.splits
    assert [run.dataset.y[splits.rows(split)[1]].sum() for split in splits.all()] == [2] * 25
    assert run.row("baseline", "accuracy")["estimate"] == pytest.approx(0.999)
    assert run.row("baseline", "roc_auc")["verdict"] == "beaten"


def test_the_better_model_wins_whichever_way_the_metric_points(measure, table):
    for metric in ("accuracy", "log_loss"):
        settings = {"score.metrics": [metric], "bootstrap.rounds": 0}
        run = measure(table(600), ["tree", "logistic"], settings)
        assert run.conclusion.winner == run.report["model"][0] == "logistic"


def test_a_table_stacked_on_itself_stays_at_chance(measure):
    forest = {"use": "random_forest", "params": {"n_estimators": 15}}
    run = measure(
        pl.concat([noise(200, 5)] * 2), {"forest": forest}, {"split.repeats": 1, "bootstrap.rounds": 5}
    )
    row = run.row("forest", "accuracy")
    assert [row["estimate"], row["oob"]] == pytest.approx([0.5, 0.5], abs=0.1)


def test_the_natural_repeats_of_a_coarse_table_are_split_as_any_rows(measure):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {name: rng.choice([*"abc"], 2000) for name in "pqr"} | {"y": rng.integers(0, 2, 2000)}
    )
    design = measure(frame, ["tree"], QUICK).plan.splits.design
    assert design.stratified and not design.grouped


def test_a_training_set_of_one_class_is_no_failure(measure, table):
    frame = (
        table().with_row_index("day").with_columns(y=pl.when(pl.col("day") >= 25).then("y").fill_null("no"))
    )
    cv = measure(frame, ["logistic"], {"data.time": "day"}).models["logistic"].cv
    assert (cv.prediction[cv.fold == 0] == 0).all() and cv.probabilistic


def test_a_model_that_cannot_finish_is_not_started(measure):
    run = measure(noise(100_001, 1), ["rbf_svm", "naive_bayes"], {"split.method": "holdout"})
    assert run.models["rbf_svm"].error.startswith("not started")
    assert run.row("naive_bayes", "roc_auc")["estimate"] == pytest.approx(0.5, abs=0.02)


def test_one_missing_cell_does_not_wreck_naive_bayes(measure, table):
    whole = table(600, classes=3).select("a", "weight", "y")
    gappy = whole.with_columns(pl.when(pl.int_range(600) > 0).then("weight").alias("weight"))
    before, after = (
        measure(f, ["naive_bayes"], QUICK).row("naive_bayes", "accuracy") for f in (whole, gappy)
    )
    assert after["estimate"] > before["estimate"] - 0.15


def test_only_the_default_roster_is_thinned_on_a_large_table():
    default, named = (
        resolve(None, models, {"data.target": "y"}, {})[0] for models in (None, ["random_forest"])
    )
    dataset = validate_data(default, noise(400_000, 1))
    plans = [make_plan(spec, dataset, {}) for spec in (default, named)]
    assert [plan.recipes["random_forest"].params for plan in plans] == [{"max_samples": 0.25}, {}]
    assert str(plans[0].splits.design) == "stratified 3 folds × 2"


def test_one_group_to_a_fold_is_not_repeated(measure, table):
    frame = table(classes=0).with_columns(site=np.arange(120) % 3)
    run = measure(frame, ["linear"], {"data.group": "site", "bootstrap.rounds": 0})
    assert run.plan.splits.design.splits == 3 and set(run.comparisons["df"]) == {2}


def test_a_holdout_in_time_order_does_not_take_neighbours_for_independent_rows(measure):
    a, b, noise = lfilter([1], [1, -0.95], np.random.default_rng(0).normal(size=(3, 2000)))
    frame = pl.DataFrame({"t": np.arange(2000), "a": a, "y": a + b + noise})
    errors = []
    for settings in ({"data.time": "t"}, {"data.ignore": ["t"], "bootstrap.rounds": 0}):
        run = measure(frame, ["linear"], {"split.test_size": 0.25} | settings)
        errors.append(
            run.comparisons.filter(metric="rmse").select(pl.col("ci_high") - pl.col("ci_low")).item()
        )
    assert errors[0] > 2 * errors[1]


def test_a_pipeline_that_asks_for_the_group_is_told_why_it_is_missing(measure, table):
    own = make_pipeline(make_column_transformer(("passthrough", ["a", "shop"])), LogisticRegression())
    frame = table().with_columns(shop=pl.int_range(120) // 4)
    run = measure(frame, {"own": own, "tree": "tree"}, {"data.group": "shop", "bootstrap.rounds": 0})
    assert "only the features" in run.models["own"].error


def test_a_frozen_estimator_is_refused_unless_it_learned_elsewhere(measure, table):
    now, earlier = (table(seed=seed).select("a", "y") for seed in (0, 1))
    frozen = FrozenEstimator(LogisticRegression().fit(earlier.select("a"), earlier["y"]))
    tuned = {"use": make_pipeline(LogisticRegression()), "tune": {"logisticregression": [frozen, SVC()]}}
    for model in (frozen, CalibratedClassifierCV(frozen), tuned):
        with pytest.raises(FoldwiseError, match="FrozenEstimator"):
            measure(now, {"old": model}, QUICK)
    run = measure(now, {"old": {"use": frozen, "trained_elsewhere": True}}, QUICK)
    assert run.row("old", "accuracy")["pooled"] == pytest.approx(frozen.score(now.select("a"), now["y"]))


def test_scores_for_pairs_of_classes_are_refused(measure, table):
    pairs = {"decision_function_shape": "ovo"}
    for model in (SVC(**pairs), {"use": "rbf_svm", "params": pairs}):
        with pytest.raises(FoldwiseError, match="pairs of classes"):
            measure(table(classes=3), {"svm": model}, QUICK)


def test_margins_are_not_scored_as_probabilities(measure, table):
    models = {"raw": {"use": "xgboost", "params": {"objective": "binary:logitraw"}}}
    run = measure(table(300), models, QUICK | {"bootstrap.rounds": 1})
    assert run.row("raw", "brier")["estimate"] is None and run.row("raw", "roc_auc")["estimate"] > 0.7


def test_lightgbm_with_an_objective_of_its_own_still_gives_labels(measure, table):
    def logistic_loss(y, margin):
        chance = 1 / (1 + np.exp(-margin))
        return chance - y, chance * (1 - chance)

    models = {"own": LGBMClassifier(objective=logistic_loss, verbose=-1), "plain": LGBMClassifier(verbose=-1)}
    models["catalogue"] = {"use": "lightgbm", "params": {"objective": logistic_loss}}
    run = measure(table(60).select("a", "y"), models, QUICK | {"split.method": "loocv"})
    own, plain, catalogue = (run.row(name, "recall")["estimate"] for name in models)
    assert own == catalogue == pytest.approx(plain, abs=0.04)


def test_a_prediction_that_overflows_fails_its_model_instead_of_dropping_out(measure, table):
    frame = table(classes=0).select("a", y=(pl.col("y") / 10).exp())
    frame[5, "a"] = 400.0
    own = TransformedTargetRegressor(LinearRegression(), func=np.log, inverse_func=np.exp)
    assert "too much to score" in measure(frame, {"log": own, "tree": "tree"}, QUICK).models["log"].error


def test_one_column_and_all_columns_are_different_candidates(measure):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(150, 10))).with_columns(
        y=pl.nth(0) ** 2 + pl.nth(1)
    )
    forest = {"use": "random_forest", "tune": {"max_features": [1, 1.0], "n_estimators": [3, 5]}}
    tuning = measure(frame, {"forest": forest}, QUICK).models["forest"].tuning
    assert set(tuning.filter(parameter="max_features")["value"]) == {"1.0"}


def test_xgboost_takes_a_list_of_constraints_and_its_curve_ends_where_it_stopped(measure, table):
    params = {"early_stopping_rounds": 50, "monotone_constraints": [1, 0]}
    frame = table(noise=5).select("a", "weight", "y")
    run = measure(frame, {"xgboost": {"params": params}}, QUICK | {"bootstrap.rounds": 1})
    assert 0 < run.diagnostics.filter(quantity="test_loss")["step"].max() < 50


def test_a_threshold_in_percent_is_refused_only_where_there_are_probabilities(measure, table):
    frame = table().select("a", "y")
    with pytest.raises(FoldwiseError, match="from 0 to 1"):
        measure(frame, {"own": {"use": LogisticRegression(), "threshold": 25}}, QUICK)
    assert (
        measure(frame, {"own": {"use": SVC(), "threshold": -25}}, QUICK).row("own", "recall")["estimate"] == 1
    )


class Flat(LogisticRegression):
    def predict_proba(self, X):
        return super().predict_proba(X)[:, 1]


class Narrow(LogisticRegression):
    def predict_proba(self, X):
        return super().predict_proba(X)[:, 1:]


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_one_column_of_probabilities_is_the_second_class(measure, table, positive):
    models = {"flat": Flat(), "narrow": Narrow(), "usual": LogisticRegression()}
    run = measure(table().select("a", "y"), models, QUICK | {"data.positive": positive})
    flat, narrow, usual = (run.report.filter(model=name)["estimate"].to_list() for name in models)
    assert flat == narrow == pytest.approx(usual)


def test_an_own_threshold_on_margins_is_honoured(measure, table):
    own = FixedThresholdClassifier(XGBClassifier(objective="binary:logitraw", n_estimators=3), threshold=-99)
    frame = table().select("a", y=(pl.col("y") == "yes") * 1)
    run = measure(frame, {"own": {"use": own, "frame": "pandas"}}, QUICK)
    assert run.row("own", "recall")["estimate"] == 1


def test_inflating_every_probability_does_not_beat_the_baseline(measure, table):
    noise = table(600, classes=3).with_columns(pl.col("y").shuffle(0))
    ova = {
        "use": "lightgbm",
        "params": {"objective": "multiclassova", "is_unbalance": True, "n_estimators": 30},
    }
    run = measure(noise, {"ova": ova}, QUICK | {"score.metrics": ["log_loss"], "bootstrap.rounds": 2})
    assert run.diagnostics.filter(quantity="test_loss")["value"][-1] > np.log(3)
    assert run.row("ova", "log_loss")["estimate"] > np.log(3)


def test_a_booster_that_rewrites_its_rounds_gets_no_curve(measure, table):
    kinds = [
        ("lightgbm", "boosting_type", "DART"),
        ("xgboost", "booster", "gblinear"),
        ("lightgbm", "boosting", "gbdt"),
    ]
    models = {kind: {"use": use, "params": {key: kind, "n_estimators": 5}} for use, key, kind in kinds}
    run = measure(table(classes=0), models, QUICK | {"bootstrap.rounds": 1})
    assert not any(model.error for model in run.models.values())
    assert set(run.diagnostics.filter(diagnostic="boosting")["model"]) == {"gbdt"}
