import numpy as np
import polars as pl
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification

import foldwise

SCRIPT = "<script>alert(1)</script>"


class Broken(ClassifierMixin, BaseEstimator):
    def fit(self, features, target):
        raise ValueError("no <b>luck</b> \x1b[2J [red]today[/red]")

    def predict(self, features):
        raise NotImplementedError


def table_of(labels, rows=150, seed=0):
    shape = {"n_informative": 6, "n_redundant": 0, "n_clusters_per_class": 1, "flip_y": 0.1}
    features, y = make_classification(rows, 6, n_classes=len(labels), random_state=seed, **shape)
    return pl.DataFrame(features).with_columns(y=pl.Series(np.array(labels)[y]))


@pytest.fixture(scope="session")
def evaluate(tmp_path_factory):
    def run(frame, models, settings=(), target="y", out=None):
        quick = {"bootstrap.rounds": 6, "split.repeats": 1, "run.jobs": 1} | dict(settings)
        out = out or tmp_path_factory.mktemp("runs")
        return foldwise.evaluate(frame, target=target, models=models, tracked=False, out=out, settings=quick)

    return run


@pytest.fixture(scope="session")
def labelled():
    return table_of


@pytest.fixture(scope="session")
def binary(evaluate):
    """The positive class sorts first, so that reading the wrong column of scores would show."""
    few = {"params": {"n_estimators": 8}}
    models = {
        "logistic": "logistic",
        "tree": {"use": "tree", "tune": {"max_depth": [1, 4]}},
        **{name: {"use": name, **few} for name in ("bagging", "adaboost", "gradient_boosting")},
    }
    settings = {"data.positive": "bad", "split.repeats": 2, "compare.negligible": 0.01}
    return evaluate(table_of(["bad", "good"]), models, settings)


@pytest.fixture(scope="session")
def hostile(evaluate):
    """Three classes, a failed model, and names that are markup somewhere."""
    frame = table_of([SCRIPT, "=1+1", "정상 고객"]).rename({"column_0": "<img src=x>", "y": "a|b"})
    models = {
        SCRIPT: "logistic",
        "a|b": "tree",
        "$x^2$": "naive_bayes",
        "=SUM(A1)": "knn",
        "[b]x[/b]": Broken(),
    }
    return evaluate(frame, models, target="a|b")


@pytest.fixture(scope="session")
def regression(evaluate):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    frame = pl.DataFrame({"x": x, "z": rng.normal(size=200), "y": 500 + 40 * x + rng.normal(0, 30, 200)})
    return evaluate(frame, ["linear", "tree"])


@pytest.fixture(scope="session")
def batch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("batch")
    names = ["first", "a b#c?", "third"]
    for seed in range(3):
        table_of(["no", "yes"], rows=80, seed=seed).write_csv(folder / f"{seed}.csv")
    tables = [
        f'[[datasets]]\nname = "{name}"\npath = "{at}.csv"\ntarget = "y"'
        for at, name in enumerate([*names, "lost"])
    ]
    rest = "[split]\nrepeats = 1\n[bootstrap]\nrounds = 0\n[run]\njobs = 1\n[models.logistic]\n[models.tree]"
    (folder / "batch.toml").write_text("\n".join([*tables, rest]))
    return foldwise.evaluate(folder / "batch.toml", tracked=False)
