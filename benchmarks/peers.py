"""The same jobs in other tools, each as its users would write it: `python peers.py JOB TABLE TARGET`.

A job whose full run would take too long prints the seconds that it left out.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from sklearn import ensemble, metrics
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_val_predict,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

ROUNDS, ROUNDS_TIMED = 100, 3
METRICS = ["roc_auc", "accuracy", "precision", "recall", "f1"]
CV = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0)


def pipelines(X):
    numeric = X.select_dtypes("number").columns
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler()), numeric),
        (OneHotEncoder(handle_unknown="ignore"), X.columns.difference(numeric)),
        sparse_threshold=0,
    )
    models = [
        LogisticRegression(max_iter=1000),
        GaussianNB(),
        DecisionTreeClassifier(),
        ensemble.RandomForestClassifier(),
        ensemble.AdaBoostClassifier(),
        ensemble.GradientBoostingClassifier(),
    ]
    return [make_pipeline(prepare, model) for model in models]


def expert(X, y):
    """Every split through one parallel cross_validate call. It stops short of bias and variance."""
    rows, rng = np.arange(len(y)), np.random.default_rng(0)
    draws = [rng.choice(rows, len(rows)) for _ in range(ROUNDS)]
    splits = [*CV.split(X, y), (rows, rows), *((draw, np.setdiff1d(rows, draw)) for draw in draws)]
    for pipeline in pipelines(X):
        cross_validate(pipeline, X, y, cv=splits, scoring=METRICS, n_jobs=-1, error_score="raise")


def mlxtend(X, y):
    from mlxtend.evaluate import bias_variance_decomp, bootstrap_point632_score
    from sklearn.model_selection import train_test_split

    for pipeline in pipelines(X):
        cross_validate(pipeline, X, y, cv=CV, scoring=METRICS, n_jobs=-1)
    matrix = pipelines(X)[0][0].fit_transform(X)  # mlxtend takes only arrays
    train, test, y_train, y_test = train_test_split(matrix, y, random_state=0)
    started = time.perf_counter()
    for _, model in (pipeline.steps[-1] for pipeline in pipelines(X)):
        for name in METRICS:
            scoring = {"scoring_func": getattr(metrics, f"{name}_score"), "predict_proba": name == "roc_auc"}
            bootstrap_point632_score(model, matrix, y, n_splits=ROUNDS_TIMED, method=".632", **scoring)
        bias_variance_decomp(model, train, y_train, test, y_test, num_rounds=ROUNDS_TIMED)
    print((time.perf_counter() - started) * (ROUNDS / ROUNDS_TIMED - 1))


def skore(X, y):
    from skore import ComparisonReport, CrossValidationReport

    reports = [CrossValidationReport(p, X, y, splitter=CV, pos_label=1, n_jobs=-1) for p in pipelines(X)]
    ComparisonReport(reports).metrics.summarize().frame()


def leave_one_out(X, y):
    for pipeline in pipelines(X)[:2]:
        scores = cross_val_predict(pipeline, X, y, cv=LeaveOneOut(), method="predict_proba", n_jobs=-1)
        metrics.balanced_accuracy_score(y, scores.argmax(axis=1))


def grid_search(X, y):
    grid = {"randomforestclassifier__n_estimators": [50, 100, 200, 400]}
    search = GridSearchCV(pipelines(X)[3], grid, scoring="roc_auc", n_jobs=-1)
    cross_validate(search, X, y, cv=StratifiedKFold(5, shuffle=True, random_state=0), scoring=METRICS)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    job, path, target = sys.argv[1:]
    table = pd.read_csv(path)
    labels = table.pop(target)
    globals()[job](table, (labels == labels.value_counts().idxmin()).to_numpy().astype(int))
