import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import foldwise
from foldwise.schemas.result import FRAMES
from foldwise.tasks.fitting.catalogue import CATALOGUE
from foldwise.tasks.stats.metrics import METRICS

DATA = Path(__file__).parents[2] / "data"
QUICK = ["--untracked", "--set", "split.repeats=1", "--set", "bootstrap.rounds=4"]


@pytest.mark.parametrize(
    ("sample", "model", "metric", "low", "high"),
    [
        ("breast_cancer", "logistic", "roc_auc", 0.99, 1),
        ("penguins", "logistic", "accuracy", 0.97, 1),
        ("diabetes", "linear", "r2", 0.44, 0.52),
    ],
)
def test_a_sample_scores_as_is_known_for_it(cli, sample, model, metric, low, high):
    result = cli("run", DATA / f"{sample}.toml", "--models", f"{model},tree", "--out", "o", "--json", *QUICK)
    run_dir = Path(json.loads(result.out)["run_dir"])
    assert result.code == 0 and run_dir.parent == Path.cwd() / "o" / sample
    expected = {f"{name}.parquet" for name in FRAMES} | {
        f"report.{kind}" for kind in ("csv", "md", "html", "xlsx")
    }
    assert {path.name for path in run_dir.iterdir()} == expected | {"spec.toml", "run.json"}
    assert (
        low
        < pl.read_parquet(run_dir / "report.parquet").filter(model=model, metric=metric)["estimate"][0]
        <= high
    )


def test_the_demo_prints_a_verdict_and_its_resolved_spec_repeats_it(cli):
    result = cli("demo", "--models", "tree,naive_bayes", "--no-cache", *QUICK)
    (run_dir,) = Path("runs/breast_cancer").iterdir()
    first = foldwise.open_run(run_dir)
    assert first.verdict in " ".join(result.out.split()) and "naive_bayes" in result.out
    assert "split.method = stratified_kfold" in result.err and not Path("runs/.cache").exists()

    again = foldwise.open_run(
        json.loads(cli(*first.info.command.split()[1:], "--untracked", "--json").out)["run_dir"]
    )
    assert_frame_equal(again.report, first.report, check_exact=True)
    assert again.info.changes == [
        "The data, the spec and the library versions are unchanged since the last run."
    ]


def test_init_pins_what_check_infers(cli):
    shutil.copy(DATA / "penguins.csv", ".")
    assert cli("init", "penguins.csv", "--target", "Species").code == 0
    inferred = json.loads(cli("check", "penguins.csv", "--target", "Species", "--json").out)
    pinned = json.loads(cli("check", "penguins.toml", "--json").out)
    assert (
        inferred["classes"] == {"Adelie": 152, "Chinstrap": 68, "Gentoo": 124} and inferred["fits"] == 8 * 76
    )
    assert inferred["choices"] and {one["key"] for one in pinned["choices"]} == {"data.group", "data.time"}
    assert all(
        pinned[key] == inferred[key] for key in ("rows", "task", "classes", "design", "models", "fits")
    )
    text = Path("penguins.toml").read_text()
    assert 'path = "penguins.csv"' in text and "# every fold keeps the class shares" in text
    assert "flipper_length_mm" in cli("check", "penguins.toml").out and not Path("runs").exists()

    again = cli("init", "penguins.csv", "--target", "sex")
    assert again.code == 2 and Path("penguins.toml").read_text() == text


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("[split]\nfold = 3", 'split: there is no key "fold". Did you mean "folds"?'),
        ('[split]\nmethod = "k-fold"', 'split.method is "k-fold". Did you mean "kfold"?'),
        ("[split]\nfolds = 1", "split.folds is 1, but should be greater than or equal to 2."),
        ('[split]\nmethod = "time"', "data.time"),
        ("[split]\nrepeats = 1000000", "limits on size"),
        ('[[gates]]\nmodel = "tree"\nat_most = 0.9', "name the gate's metric"),
        ("[models.lightgbm]\ntune.eta = [0.1, 0.2]", 'Write it as "learning_rate"'),
        ("[models.lightgbm]\nparams = { n_estimators = 3, num_iterations = 9 }", "are one parameter"),
        ("[split\n", "not valid TOML"),
        ("[models.randomforest]", 'Did you mean "random_forest"?'),
        ("[models.linear]", "does not do classification"),
        ('[models.baseline]\nuse = "tree"', "that name is kept"),
        ("[models.tree]\nparams = { depth = 3 }", 'Did you mean "max_depth"?'),
        ("[models.tree]\ntune = { max_depth = [3, -1] }", "'max_depth' parameter"),
        ("[models.lightgbm]\nparams = { num_leafs = 2 }", 'Did you mean "num_lea'),
        ("[models.bagging]\nparams = { estimator__max_depth = 2 }", 'Set base = "tree"'),
        ("[split]\nfolds = 10\ntest_size = 0.4", "Set only one"),
        ('[schedule]\ncron = "weekly"', "five fields"),
        ('[schedule]\ncron = "0 6 * * *"\ntimezone = "Seoul"', 'Did you mean "Asia/Seoul"?'),
        ('[gates]\nmodel = "tree"', "[[gates]]"),
        ("[models.logistic]\nC = 1", "params = { C = ... }"),
        ("[models.tree]\nthreshold = 50", "from 0 to 1"),
        ('[models.tree]\nthreshold = "auto"', "models.tree.threshold"),
        ('[models.tree]\nbase = "knn"', "take a base"),
        ('[models.voting]\nmembers = ["rbf_svm", "tree"]', "gives none"),
        ("[models.perceptron]\nparams = { early_stopping = true }", "split the training set at random"),
        ("[models.logistic]\nparams = { class_weight = { malign = 2 } }", 'Did you mean "malignant"?'),
        ('[models.ours]\nuse = "nowhere:build"', "No module named 'nowhere'"),
        ('[models.ours]\nuse = "sklearn.linear_model:Ridge"', "it is a regressor"),
        ('[models.xgboost]\nthreshold = "tune"\ntune.threshold = [0.3, 0.5]', "both set the threshold"),
        ('[score]\nmetrics = ["f_1"]', 'Did you mean "f1"?'),
        ('[score]\nmetrics = ["rmse"]', "does not suit the target"),
        ('[score]\nmetrics = ["cost"]', "needs score.costs"),
        ('[compare]\nreference = "logit"', 'Did you mean "logistic"?'),
        ('[compare]\ntest = "mcnemar"', "mcnemar"),
        ('[[gates]]\nmodel = "tree"', "a gate needs"),
        ("[compare]\nnegligible = 2", "two points are 0.02"),
        ('[[gates]]\nmodel = "knn"\nunbeaten = true', "not among the models"),
        ('positive = "Malignant "\nignore = ["nothing"]', "nothing"),
    ],
)
def test_a_bad_spec_gets_one_clear_message_before_any_server_starts(cli, monkeypatch, spec, words):
    monkeypatch.setitem(sys.modules, "foldwise.flows.connection", None)  # importing it would raise
    Path("s.toml").write_text(f"[data]\npath = '{DATA / 'breast_cancer.csv'}'\ntarget = 'diagnosis'\n{spec}")
    result = cli("run", "s.toml")
    assert (result.code, result.out) == (2, "") and words in result.err and result.err.count("\n") == 1


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["run", "missing.toml"], "No such file"),
        (["run", "missing.csv", "--target", "y"], "missing.csv"),
        (["run", DATA / "penguins.csv"], "--target"),
        (["run", DATA / "penguins.toml", "--set", "folds"], "KEY=VALUE"),
        (["check", "postgresql://user:secret@host/base", "--target", "y"], "data.url_env"),
        (["run", DATA / "penguins.toml", "--set", "folds=3"], "split.folds"),
        (["report", "."], "not a run folder"),
        (["history", DATA / "penguins.toml", "--out", "."], "no runs"),
        (["serve", DATA / "penguins.toml"], "add [schedule]"),
    ],
)
def test_a_bad_command_says_what_to_do(cli, words, said):
    result = cli(*words)
    assert result.code == 2 and said in result.err and "secret" not in result.err


def test_the_listings_name_the_whole_catalogues(cli):
    assert set(CATALOGUE) <= set(cli("models").out.split()) and set(METRICS) <= set(
        cli("metrics").out.split()
    )


def test_compare_needs_the_design_and_then_gives_the_known_answer(cli):
    rows = [
        f"a,{i},accuracy,{0.8 + d}\nb,{i},accuracy,0.8" for i, d in enumerate([0.02, 0.04, 0, 0.03, 0.01])
    ]
    Path("scores.csv").write_text("\n".join(["model,fold,metric,value", *rows]))
    refused = cli("compare", "scores.csv")
    assert refused.code == 2 and "--folds" in refused.err
    found = json.loads(cli("compare", "scores.csv", "--folds", 5, "--json").out)["comparisons"]
    p_values = {row["test"]: round(row["p_value"], 4) for row in found}
    assert p_values == {
        "paired_t": 0.0474,
        "corrected_t": 0.1324,
        "guarded_t": 0.1324,
        "calibrated_t": 0.1535,
    }
    assert cli("compare", "scores.csv", "--folds", 5).out.startswith("No clear winner.")


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["models", "--help"], "pydantic numpy"),
        (["check", str(DATA / "penguins.toml")], "prefect sklearn matplotlib"),
    ],
)
def test_light_commands_load_no_heavy_library(words, unwanted):
    code = "import atexit, sys, foldwise.flows.cli as c; atexit.register(lambda: print(*sys.modules))"
    code += f"; c.execute({words})"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "argparse" in loaded and not set(unwanted.split()) & set(loaded)


def test_a_gate_that_points_the_wrong_way_is_called_out(cli):
    gate = ["--set", "gates.0.model=linear", "--set", "gates.0.at_least=20", "--set", "gates.0.metric=rmse"]
    assert (
        "Did you mean at_most?"
        in cli("run", DATA / "diabetes.toml", "--models", "linear", "--out", "o", *gate, *QUICK).out
    )
    assert foldwise.open_run("o/diabetes").findings["code"].to_list().count("doubtful_gate") == 1


def test_a_terminal_that_knows_only_ascii_gets_escapes(start, table, tmp_path):
    table().rename({"a": "größe"}).write_csv(tmp_path / "t.csv")
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    process = start("foldwise", "check", "t.csv", "--target", "y", cwd=tmp_path, env=ascii_only)
    assert r"gr\xf6\xdfe" in process.communicate()[0] and process.returncode == 0


def test_a_spec_from_init_still_guards_against_next_weeks_copies_and_ids(cli, table):
    week = table(200).with_columns(person_id=pl.int_range(200) * 1000)
    pl.concat([week, week[:1].with_columns(person_id=pl.lit(7, pl.Int64))]).write_csv("t.csv")
    cli("init", "t.csv", "--target", "y")
    assert "# group is left open" in Path("t.toml").read_text()
    again = {
        "copies": week.with_columns(pl.col("person_id") + 1),
        "grouped_by_id": week.with_columns(pl.col("a") + 1),
    }
    for code, more in again.items():
        pl.concat([week, more]).write_csv("t.csv")
        assert code in [one["code"] for one in json.loads(cli("check", "t.toml", "--json").out)["findings"]]


def test_a_models_warning_is_in_the_terminal_and_each_report(cli, table):
    table().write_csv("t.csv")
    quick = ["--untracked", "--set=split.repeats=1", "--set=bootstrap.rounds=0"]
    out = cli("run", "t.csv", "--target=y", "--set=models.logistic.params.max_iter=1", *quick).out
    reports = [next(Path("runs").rglob(name)).read_text() for name in ("report.md", "report.html")]
    assert [text.count("logistic warned: ConvergenceWarning") for text in (out, *reports)] == [1, 1, 1]


def test_init_passes_on_a_doubt_about_groups(cli, table):
    table(200).with_columns(shop_id=(pl.int_range(200) // 2).clip(20)).write_csv("t.csv")
    said = cli("init", "t.csv", "--target", "y").out
    assert 'set data.group = "shop_id"' in said and 'set data.group = "shop_id"' in Path("t.toml").read_text()
    assert cli("check", "t.toml").code == 0


def test_the_plan_says_when_the_dates_allow_fewer_folds(cli, table):
    table(200).with_columns(year=2020 + pl.int_range(200) // 50).write_csv("t.csv")
    out = cli("check", "t.csv", "--target", "y", "--set", "data.time=year", "--set", "split.folds=10").out
    assert "3 folds in time order" in out and "which leaves 3" in out
