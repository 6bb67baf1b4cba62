import json
from pathlib import Path

import polars as pl
import pytest
from scipy.stats import friedmanchisquare

import foldwise


def write_batch(tables, models):
    for name, frame in tables.items():
        frame.write_csv(f"{name}.csv")
    datasets = "".join(f'[[datasets]]\npath = "{name}.csv"\ntarget = "y"\n' for name in tables)
    Path("b.toml").write_text(
        f"split = {{ folds = 3, repeats = 1 }}\nbootstrap.rounds = 0\n{models}\n{datasets}"
    )


def test_nine_tables_are_ranked_and_the_broken_tenth_is_named(cli, table):
    tables = {f"t{seed}": table(150, seed=seed) for seed in range(9)} | {"broken": table().drop("y")}
    write_batch(tables, "models = { logistic = {}, tree = {} }")
    assert cli("check", "b.toml").code == 4
    result = cli("run", "b.toml", "--untracked", "--json")
    batch = foldwise.open_run(json.loads(result.out)["run_dir"])
    assert result.code == 4 and list(batch.failures) == ["broken"] and "logistic" in batch.verdict

    auc = batch.report.filter(metric="roc_auc").pivot("model", index="dataset", values="estimate")
    assert auc["dataset"].to_list() == list(tables)[:9]
    assert batch.ranks["statistic"][0] == pytest.approx(friedmanchisquare(*auc.drop("dataset")).statistic)
    page = (batch.run_dir / "report.html").read_text()
    for summary in batch.info.tables[:9]:
        assert f'href="{summary.page}"' in page and summary.name in (batch.run_dir / summary.page).read_text()
    assert pl.read_parquet(batch.run_dir / "predictions.parquet").height == 9 * 3 * 150
    assert [path.name for path in Path("runs").rglob(".cache")] == [".cache"]
    assert cli("history", "b.toml").out.count("1 run.") == 9 and cli("report", batch.run_dir).code == 0


def test_regression_and_classification_share_a_batch_and_its_gates(cli, table):
    tables = {"values": table(classes=0), "more": table(classes=0, seed=1), "labels": table(noise=0)}
    tables["labels"] = tables["labels"].with_columns(hint=(pl.col("y") == "yes") + pl.col("a") / 10)
    models = 'linear = {}, logistic = {}, knn = {}, own = { use = "sklearn.dummy:DummyRegressor" }'
    models += ', bagged = { use = "bagging", base = "naive_bayes" }'
    write_batch(tables, f'models = {{ {models} }}\ngates = [{{ model = "knn", at_most = 1, at_least = 0 }}]')
    result = cli("run", "b.toml", "--untracked", "--json")
    outcome = json.loads(result.out)
    assert result.code == 3 and [gate.split(":")[0] for gate in outcome["failed_gates"]] == ["values", "more"]
    assert [summary["metric"] for summary in outcome["tables"]] == ["rmse", "rmse", "roc_auc"]
    assert {row["dataset"] for row in outcome["report"] if row["model"] == "own"} == {"values", "more"}
    assert {row["dataset"] for row in outcome["report"] if row["model"] == "bagged"} == {"labels"}
    assert cli("history", "runs/b").out.count("1 run.") == 3
    for report in ("report.html", "report.md"):
        assert "alone explains" in Path(outcome["run_dir"], report).read_text()


def test_a_mixed_batch_shares_metrics_a_reference_and_gates(cli, table):
    spec = """models = { linear = {}, logistic = {} }
    score = { metrics = ["cost", "mae"], costs = { false_positive = 1, false_negative = 2 } }
    compare = { reference = "linear", negligible = 0.01 }
    gates = [{ model = "logistic", at_most = 5 }]"""
    write_batch({"values": table(classes=0), "labels": table()}, spec)
    assert "set the table's task" in cli("check", "b.toml").out
    result = cli("run", "b.toml", "--untracked", "--json", "--set=datasets.0.task=regression")
    assert result.code == 0 and [one["metric"] for one in json.loads(result.out)["tables"]] == ["mae", "cost"]
    values, labels = (foldwise.open_run(f"runs/b/tables/{name}") for name in ("values", "labels"))
    assert (values.spec.compare.reference, values.info.gates) == ("linear", [])
    assert (labels.spec.compare.reference, len(labels.info.gates)) == (None, 1)
    assert (values.spec.compare.negligible, labels.spec.compare.negligible) == (None, 0.01)


@pytest.mark.parametrize(
    ("metric", "gate", "stray"),
    [
        ("cost", 'metric = "cost", at_most = 9', 9),
        ("cost", "at_most = 9", 9),
        ("log_loss", "at_most = 9", 0.5),
    ],
)
def test_a_stray_value_lifts_no_gate_in_a_batch(cli, table, metric, gate, stray):
    clean = table().with_columns(y=(pl.col("y") == "yes") * 1.0)
    spoilt = clean.with_columns(clean["y"].scatter([0, 1], stray))
    costs = ", costs = { false_positive = 1, false_negative = 2 }" * (metric == "cost")
    spec = f'models.tree = {{}}\nscore = {{ metrics = ["{metric}"]{costs} }}\ngates = [{{ model = "tree", {gate} }}]'
    write_batch({"clean": table(), "spoilt": spoilt}, spec)
    clean, spoilt = json.loads(cli("check", "b.toml", "--json").out)["datasets"]
    assert (
        "error" not in clean
        and ("does not suit" if metric == "cost" else "what a gate judges") in spoilt["error"]
    )


def test_only_tables_of_two_classes_use_a_threshold(cli, table):
    tables = {"two": table(), "three": table(classes=3), "values": table(classes=0)}
    write_batch(tables, "models.tree.threshold = 0.2")
    assert cli("run", "b.toml", "--untracked").code == 0
    used = [foldwise.open_run(f"runs/b/tables/{name}").spec.models["tree"].threshold for name in tables]
    assert used == [0.2, None, None]
    write_batch(tables, 'models.tree.threshold = 0.2\ngates = [{ model = "tree", max_drop = 0.1 }]')
    checked = json.loads(cli("check", "b.toml", "--json").out)["datasets"]
    assert ["error" in one for one in checked] == [False, True, False]
