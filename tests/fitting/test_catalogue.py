"""Every catalogue model, on every split, against the scikit-learn pipeline that the docs say it is."""

import numpy as np
import pandas as pd
import pytest
from sklearn import dummy, ensemble, linear_model, metrics, naive_bayes, neighbors, svm, tree
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from foldwise.tasks.fitting.catalogue import CATALOGUE
from foldwise.tasks.fitting.worker import split_seed
from foldwise.tasks.stats.metrics import METRICS

pytestmark = pytest.mark.filterwarnings("ignore")
xgboost = pytest.importorskip("xgboost")
lightgbm = pytest.importorskip("lightgbm", exc_type=(ImportError, OSError))


def scaled_target(estimator):
    return TransformedTargetRegressor(estimator, transformer=StandardScaler())


def logistic():
    return linear_model.LogisticRegression(max_iter=1000)


def bayes():
    return naive_bayes.GaussianNB(var_smoothing=0.1)


# name: whether it is scaled, its classifier, its regressor
EXPECTED = {
    "baseline": (False, dummy.DummyClassifier, dummy.DummyRegressor),
    "naive_bayes": (True, bayes, None),
    "logistic": (True, logistic, None),
    "linear": (True, None, linear_model.LinearRegression),
    "ridge": (True, None, linear_model.Ridge),
    "perceptron": (True, linear_model.Perceptron, None),
    "linear_svm": (True, lambda: svm.LinearSVC(C=1000), None),
    "soft_margin_svm": (True, svm.LinearSVC, lambda: scaled_target(svm.LinearSVR())),
    "rbf_svm": (True, svm.SVC, lambda: scaled_target(svm.SVR())),
    "knn": (True, neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor),
    "tree": (False, tree.DecisionTreeClassifier, tree.DecisionTreeRegressor),
    "voting": (
        True,
        lambda: ensemble.VotingClassifier(
            [("a", logistic()), ("b", bayes()), ("c", tree.DecisionTreeClassifier())], voting="soft"
        ),
        lambda: ensemble.VotingRegressor([("a", linear_model.LinearRegression()), ("b", tree.DecisionTreeRegressor())]),
    ),
    "bagging": (False, ensemble.BaggingClassifier, ensemble.BaggingRegressor),
    "random_forest": (False, ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    "extra_trees": (False, ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
    "adaboost": (False, ensemble.AdaBoostClassifier, ensemble.AdaBoostRegressor),
    "gradient_boosting": (False, ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor),
    "hist_gradient_boosting": (False, ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor),
    "xgboost": (False, lambda: xgboost.XGBClassifier(n_jobs=1), lambda: xgboost.XGBRegressor(n_jobs=1)),
    "lightgbm": (
        False,
        lambda: lightgbm.LGBMClassifier(n_jobs=1, verbose=-1),
        lambda: lightgbm.LGBMRegressor(n_jobs=1, verbose=-1),
    ),
}  # fmt: skip
CASES = [
    (name, classes) for classes in (2, 3, 0) for name in CATALOGUE if CATALOGUE[name].estimator(classes > 0)
]


@pytest.fixture(scope="module")
def runs(measure, table):
    settings = {"split.folds": 2, "split.repeats": 1, "bootstrap.rounds": 1}
    costs = {"score.costs": {"false_positive": 1, "false_negative": 7}}
    return {k: measure(table(classes=k), ["all"], settings | (costs if k == 2 else {})) for k in (2, 3, 0)}


def pipeline(name, classes, seed):
    scaled, classifier, regressor = EXPECTED[name]
    numbers = [SimpleImputer(strategy="median", add_indicator=True), *[StandardScaler()] * scaled]
    levels = OneHotEncoder(min_frequency=2, max_categories=250, handle_unknown="infrequent_if_exist")
    prepare = make_column_transformer(
        (make_pipeline(*numbers), ["a", "gappy", "weight"]), (levels, ["colour"]), sparse_threshold=0
    )
    model = make_pipeline(prepare, (classifier if classes else regressor)())
    open_seeds = [
        key for key, value in model.get_params().items() if key.endswith("random_state") and value is None
    ]
    return model.set_params(**dict.fromkeys(open_seeds, seed))


def regression_scores(model, X, y):
    predicted = model.predict(X)
    return {
        "rmse": metrics.root_mean_squared_error(y, predicted),
        "mse": metrics.mean_squared_error(y, predicted),
        "mae": metrics.mean_absolute_error(y, predicted),
        "r2": metrics.r2_score(y, predicted),
    }


def classification_scores(model, X, y):
    predicted, k = model.predict(X), len(set(y))
    averaging = {"average": "binary" if k == 2 else "macro", "zero_division": np.nan if k == 2 else 0}
    probabilistic = hasattr(model, "predict_proba")
    scores = model.predict_proba(X).astype(float) if probabilistic else model.decision_function(X)
    columns = {1: scores if scores.ndim == 1 else scores[:, 1]} if k == 2 else dict(enumerate(scores.T))
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
        "precision": metrics.precision_score(y, predicted, **averaging),
        "recall": metrics.recall_score(y, predicted, **averaging),
        "specificity": np.mean([metrics.recall_score(y != c, predicted != c) for c in columns]),
        "f1": metrics.f1_score(y, predicted, **averaging),
        "f2": metrics.fbeta_score(y, predicted, beta=2, **averaging),
        "mcc": metrics.matthews_corrcoef(y, predicted) if len(set(predicted)) > 1 else np.nan,
        "roc_auc": np.mean([metrics.roc_auc_score(y == c, s) for c, s in columns.items()]),
        "average_precision": np.mean(
            [metrics.average_precision_score(y == c, s) for c, s in columns.items()]
        ),
        "log_loss": metrics.log_loss(y, scores) if probabilistic else np.nan,
        "brier": metrics.brier_score_loss(y, scores) if probabilistic else np.nan,
    }
    if k == 2:
        _, fp, fn, _ = metrics.confusion_matrix(y, predicted).ravel()
        expected["cost"] = (fp + 7 * fn) / len(y)
    return expected


@pytest.mark.parametrize(("name", "classes"), CASES)
def test_every_fold_score_equals_scikit_learns(runs, name, classes):
    run = runs[classes]
    X, y = pd.DataFrame(run.dataset.features.to_dict(as_series=False)), run.dataset.y
    for split in run.plan.splits.all():
        train, test = run.plan.splits.rows(split)
        model = pipeline(name, classes, split_seed(0, split)).fit(X.iloc[train], y[train])
        expected = (classification_scores if classes else regression_scores)(model, X.iloc[test], y[test])
        found = run.scores.filter(model=name, scheme=split.scheme, fold=split.fold)
        found = dict(found.select("metric", found["value"].fill_null(np.nan)).iter_rows())
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-9, nan_ok=True), split


def test_those_cases_cover_every_metric(runs):
    assert {metric for run in runs.values() for metric in run.scores["metric"]} == set(METRICS)


def test_every_ensemble_has_its_diagnostic(measure, table):
    kinds = {name: entry.ensemble for name, entry in CATALOGUE.items() if entry.ensemble}
    size = {"hist_gradient_boosting": "max_iter"}
    models = {name: {"params": {size.get(name, "n_estimators"): 4}} for name in kinds}
    for classes in (0, 2, 3):
        run = measure(table(classes=classes), models, {"split.repeats": 1, "bootstrap.rounds": 8})
        for diagnostic, kind in (("ensemble", "averaging"), ("boosting", "boosting")):
            found = set(run.diagnostics.filter(diagnostic=diagnostic)["model"])
            assert found == {name for name in kinds if kinds[name] == kind}
