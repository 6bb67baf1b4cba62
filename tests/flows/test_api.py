import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.dummy import DummyClassifier

import foldwise
from foldwise.schemas.user_code import importable

QUICK = {"split.repeats": 1, "bootstrap.rounds": 0}
SCRIPT = """
import sys
import polars as pl
from sklearn.linear_model import LogisticRegression
import foldwise

class Mine(LogisticRegression):
    pass

frame = pl.read_csv("t.csv").select("a", "y")
result = foldwise.evaluate(frame, target="y", models={"mine": Mine()}, tracked=False, jobs=1)
print(result.verdict, "prefect" in sys.modules)
"""


def expecting(kind, columns, dtypes=None):
    class Fussy(DummyClassifier):
        def fit(self, X, y):
            assert isinstance(X, kind) and list(X.columns) == columns and set(y) == {"no", "yes"}
            assert dtypes is None or list(map(str, X.dtypes)) == dtypes
            return super().fit(X, y)

    return Fussy()


def test_a_plain_script_needs_no_main_guard_and_no_prefect(start, table, tmp_path):
    table().write_csv(tmp_path / "t.csv")
    (tmp_path / "script.py").write_text(SCRIPT)
    out, err = start("python", "script.py", cwd=tmp_path).communicate()
    assert out.startswith("mine wins") and out.endswith("False\n") and out.count("\n") == 1, err


def test_polars_pandas_and_a_file_agree_and_the_users_estimator_sees_its_own_columns(warm, table):
    frame, columns = table(), ["weight", "a", "colour", "gappy"]
    frame.write_parquet("t.parquet")
    given = pd.DataFrame(frame.to_dict(as_series=False), index=np.arange(120)[::-1]).astype(
        {"colour": "category"}
    )
    cases = [
        (frame, expecting(pl.DataFrame, columns)),
        (given, expecting(pd.DataFrame, columns, ["float64", "float64", "category", "float64"])),
        ("t.parquet", expecting(pd.DataFrame, columns)),
    ]
    first, *others = (
        foldwise.evaluate(
            source, target="y", models={"ours": ours, "t": "tree"}, settings=QUICK, tracked=False
        )
        for source, ours in cases
    )
    assert first.failures == {} and first.info.command is None
    for other in others:
        assert_frame_equal(other.scores.drop("dataset"), first.scores.drop("dataset"), check_exact=True)


def test_predictions_carry_the_source_row_and_the_users_labels(warm, table):
    frame = (
        table()
        .with_row_index()
        .with_columns(pl.when(pl.col("index") % 10 > 0).then("y").alias("y"))
        .drop("index")
    )
    run = foldwise.evaluate(frame, target="y", models=["logistic"], settings=QUICK, tracked=False)
    rows = run.predictions.filter(model="logistic").sort("row")
    assert rows["row"].to_list() == [i for i in range(120) if i % 10]
    assert rows["truth"].to_list() == frame["y"].drop_nulls().to_list()
    assert ((rows["class_scores"].list.get(1) > 0.5) == (rows["prediction"] == "yes")).all()


def test_an_edited_module_beside_the_spec_is_read_again(warm, table, tmp_path):
    table().write_csv("t.csv")
    (tmp_path / "s.toml").write_text(
        'data = { path = "t.csv", target = "y" }\nmodels.ours.use = "ours:model"'
    )
    recalls = []
    for label in ("yes", "no"):
        source = (
            f"from sklearn.dummy import *\nmodel = DummyClassifier(strategy='constant', constant='{label}')"
        )
        (tmp_path / "ours.py").write_text(source)
        run = foldwise.evaluate("s.toml", settings=QUICK, tracked=False)
        recalls.append(run.report.filter(model="ours", metric="recall")["estimate"][0])
    assert recalls == [1, 0]


@pytest.mark.parametrize(
    ("arguments", "said"), [({"models": [DummyClassifier()]}, "takes names"), ({"target": None}, "target=")]
)
def test_a_bad_call_says_what_to_do(warm, table, arguments, said):
    with pytest.raises(foldwise.FoldwiseError, match=said):
        foldwise.evaluate(table(), **{"target": "y"} | arguments)


def test_the_users_estimator_sees_what_reading_cleaned_and_keeps_its_categoricals(measure, table):
    class Fussy(DummyClassifier):
        def fit(self, X, y):
            assert X["gappy"].min() > -999 and "cat" in str(X["colour"].dtype).lower()
            return super().fit(X, y)

    frame = table().with_columns(pl.col("gappy").fill_null(-999), pl.col("colour").cast(pl.Categorical))
    as_pandas = pd.DataFrame(frame.to_dict(as_series=False)).astype({"colour": "category"})
    for kind, given in (("polars", frame), ("pandas", as_pandas)):
        models = {"ours": {"use": Fussy(), "frame": kind}}
        assert measure(given, models, QUICK | {"data.missing": ["-999"]}).models["ours"].error is None


def test_numpy_values_none_and_infinity_survive_in_the_resolved_spec(warm, table):
    table().write_csv("t.csv")
    models = {
        "tree": {"tune": {"max_depth": np.arange(1, 3), "max_features": [None]}},
        "logistic": {"params": {"C": np.inf}},
    }
    first = foldwise.evaluate("t.csv", target="y", models=models, settings=QUICK, tracked=False)
    again = foldwise.evaluate(first.run_dir / "spec.toml", tracked=False)
    assert again.fits["cached"].all() and set(again.tuning["value"]) <= {"1", "2", "null"}


def test_compare_takes_a_stored_runs_design_from_its_folder(warm, table):
    def stored(settings):
        frame = table(40, classes=0).with_columns(day=pl.int_range(40) // 2)
        quick = {"bootstrap.rounds": 0} | settings
        return foldwise.evaluate(frame, target="y", models=["linear"], settings=quick, tracked=False)

    run = stored({"data.time": "day"})
    again = foldwise.compare(run.run_dir)
    periods = run.scores.filter(model=run.info.conclusion.leader, metric="rmse")["value"]
    (note,) = (note for note in run.info.conclusion.notes if "oldest first" in note)
    shown = [float(score) for score in note.partition(": ")[2].rstrip(".").split("; ")]
    assert shown == pytest.approx(periods.to_list(), rel=0.005) and note in again.notes
    assert again.verdict == run.verdict and again.notes[0] == run.info.conclusion.recommendation
    with pytest.raises(foldwise.FoldwiseError, match="leave-one-out"):
        foldwise.compare(stored({"split.method": "loocv"}).run_dir / "scores.parquet")


def test_loading_the_users_code_leaves_their_import_path_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", theirs := [*sys.path, str(tmp_path), f"{tmp_path}/"])
    before = theirs.copy()
    with importable(tmp_path):
        assert sys.path[0] == str(tmp_path) and theirs == before  # another thread may be searching it
    assert sys.path == before


def test_compare_knows_what_flagging_every_row_scored_in_a_stored_run(warm, table):
    costs = {"score.costs": {"false_positive": 1, "false_negative": 50}, "compare.reference": "tree"}
    quick = {"bootstrap.rounds": 0, "split.repeats": 2} | costs
    run = foldwise.evaluate(table(), target="y", models=["tree", "logistic"], settings=quick, tracked=False)
    notes = foldwise.compare(run.run_dir, reference="tree").notes
    assert notes[0] == run.info.conclusion.recommendation and notes[0].startswith("Flagging every row")
