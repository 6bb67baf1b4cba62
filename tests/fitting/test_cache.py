import os

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from foldwise.tasks.fitting import fingerprint
from foldwise.tasks.fitting.cache import Cache

TUNED = {"use": "tree", "tune": {"max_depth": [1, 4]}}


@pytest.fixture
def cached(measure, table, tmp_path):
    """Run with a cache, and say what share of each model's fits came from it."""

    def run(models, settings=None, frame=None):
        base = {"out": tmp_path, "run.cache": True, "split.repeats": 1, "bootstrap.rounds": 3}
        result = measure(table() if frame is None else frame, models, base | (settings or {}))
        result.hits = {name: model.fits["cached"].mean() for name, model in result.models.items()}
        return result

    return run


def test_an_unchanged_study_fits_nothing_and_gives_the_same_numbers(cached):
    first, second = cached(["bagging", "adaboost"]), cached(["bagging", "adaboost"])
    assert set(first.hits.values()) == {0} and set(second.hits.values()) == {1}
    for frame in ("scores", "report", "diagnostics"):
        assert_frame_equal(getattr(first, frame), getattr(second, frame), check_exact=True)


def test_only_what_is_new_is_fitted(cached):
    cached({"tree": "tree", "tuned": TUNED})
    assert cached(["tree", "logistic"]).hits == {"baseline": 1, "tree": 1, "logistic": 0}
    by_f1 = cached({"tree": "tree", "tuned": TUNED}, {"score.metrics": ["f1", "mcc"]})
    assert by_f1.hits == {"baseline": 1, "tree": 1, "tuned": 0}
    assert cached(["tree"], {"split.repeats": 2}).hits["tree"] == pytest.approx(9 / 14)


@pytest.mark.parametrize(
    "settings",
    [
        {"seed": 1},
        {"models.tree.params.max_depth": 2},
        {"models.tree.threshold": 0.3},
        {"data.ignore": ["weight"]},
        {"data.group": "colour", "split.folds": 2},
    ],
)
def test_a_changed_spec_never_hits(cached, table, settings):
    frame = table().with_columns(pl.col("colour").fill_null("grey"))
    cached(["tree"], frame=frame)
    assert cached(["tree"], settings, frame).hits["tree"] == 0


def test_other_folds_keep_only_the_bootstrap(cached):
    cached(["tree"])
    fits = cached(["tree"], {"split.folds": 4}).models["tree"].fits
    assert fits["cached"].to_list() == (fits["scheme"] != "cv").to_list()


def test_one_changed_cell_or_library_never_hits(cached, table, monkeypatch):
    cached(["tree"])
    frame = table()
    frame[7, "a"] += 1e-9
    assert cached(["tree"], frame=frame).hits["tree"] == 0
    newer = fingerprint.code_fingerprint() | {"scikit-learn": "99"}
    monkeypatch.setattr(fingerprint, "code_fingerprint", lambda: newer)
    assert cached(["tree"]).hits["tree"] == 0


def test_the_users_code_is_cached_only_under_a_key(cached):
    def ours(key, strength=1.0):
        pipeline = make_pipeline(
            make_column_transformer(("passthrough", ["a"])), LogisticRegression(C=strength)
        )
        return {"ours": {"use": pipeline, "cache_key": key}}

    runs = [ours(None), ours(None), ours("v1"), ours("v1"), ours("v2"), ours("v1", strength=2.0)]
    assert [cached(models).hits["ours"] for models in runs] == [0, 0, 0, 1, 0, 0]


def test_damaged_entries_are_fitted_again(cached, tmp_path):
    first = cached(["tree"])
    one, two, three, *_ = sorted((tmp_path / ".cache").iterdir())
    one.write_bytes(one.read_bytes()[:-9])
    two.write_bytes(three.read_bytes())
    again = cached(["tree"])
    assert sum((~model.fits["cached"]).sum() for model in again.models.values()) == 2
    assert_frame_equal(first.scores, again.scores, check_exact=True)


def test_trimming_drops_the_least_recently_used_and_no_file_of_the_users(tmp_path):
    cache = Cache(tmp_path, max_bytes=2500)
    (tmp_path / "notes.txt").write_bytes(bytes(9000))
    for age, key in enumerate("abc"):
        cache.put(key, bytes(1000))
        os.utime(tmp_path / f"{key}.fit", (1000 - age, 1000 - age))
    cache.get("c")
    cache.trim()
    assert {path.name for path in tmp_path.iterdir()} == {"a.fit", "c.fit", "notes.txt"}


def test_parameters_that_print_alike_are_told_apart(cached):
    class Carrier(DummyClassifier):
        def __init__(self, weights):
            super().__init__()
            self.weights = weights

    def ours(weights):
        return {"ours": {"use": Carrier(weights), "cache_key": 1}}

    long = np.zeros(5000)
    assert [cached(ours(w)).hits["ours"] for w in (long, long, long + (np.arange(5000) == 2500))] == [0, 1, 0]
    with_code = {"knn": {"params": {"weights": np.ones_like}}}
    assert [cached(with_code).hits["knn"] for _ in range(2)] == [0, 0]
