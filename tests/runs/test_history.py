import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from threading import Barrier

import polars as pl
import pytest
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB

import foldwise
from foldwise.schemas.result import FRAMES
from foldwise.tasks.runs.folder import save

SPEC = """
data = { path = "t.csv", target = "y" }
split.repeats = 1
bootstrap.rounds = 0
models.logistic = {}
models.tree = {}
"""


@pytest.fixture
def week(cli):
    def run(frame, gate="", *words):
        frame.write_csv("t.csv")
        Path("t.toml").write_text(SPEC + gate)
        result = cli("run", "t.toml", "--untracked", "--json", *words)
        return result.code, foldwise.open_run(json.loads(result.out)["run_dir"])

    return run


def test_three_weeks_pass_fail_and_recover(week, cli, table):
    gate = '[[gates]]\nmodel = "logistic"\nmax_drop = 0.05'
    tables = [table(400), table(400, noise=5), table(400, noise=5), table(420)]
    codes, runs = zip(*(week(frame, gate) for frame in tables), strict=True)
    assert codes == (0, 3, 3, 0)  # a failed run does not become the new standard
    assert runs[0].info.run_id in runs[2].failed_gates[0] and (runs[1].run_dir / "report.html").exists()
    assert runs[3].info.changes == ["The data changed (400 rows became 420)."]
    shown = runs[3].history.filter(model="logistic", metric="roc_auc")
    assert shown["run_id"].to_list() == [run.info.run_id for run in runs]
    printed = cli("history", "t.toml").out
    assert printed.count("A gate FAILED") == 2 and "400 rows became 420" in printed


def test_another_positive_class_starts_afresh_and_a_spec_change_is_named(week, table):
    gate = '[[gates]]\nmodel = "logistic"\nmax_drop = 0'
    week(table(), gate)
    code, other = week(table(noise=9), gate, "--positive", "no")
    assert (code, other.info.changes, other.history["run_id"].n_unique()) == (0, [], 1)
    _, changed = week(table(), gate, "--set", "models.tree.params.max_depth=2")
    assert (
        "models.tree.params.max_depth" in changed.info.changes[0]
        and changed.history["run_id"].n_unique() == 2
    )


def test_a_new_leader_is_news_only_when_significant(week, table):
    def ring(frame):
        return frame.with_columns(
            y=pl.when(pl.col("a").abs() > 0.7).then(pl.lit("yes")).otherwise(pl.lit("no"))
        )

    keep = ["--set", "data.keep=['a']"]
    assert week(table(400), "", *keep)[1].info.conclusion.leader == "logistic"
    assert (
        week(ring(table(400)), "", *keep)[1].info.changes[0].startswith("New leader: tree now beats logistic")
    )
    quiet = week(table(40), "", *keep)[1].info
    assert quiet.conclusion.leader == "logistic" and not any("leader" in change for change in quiet.changes)


def test_each_kind_of_gate(week, table):
    gates = """
    models.broken = { use = "knn", params = { n_neighbors = 5000 } }
    gates = [
        { model = "logistic", at_least = 0.6 }, { model = "logistic", at_least = 0.99 },
        { model = "logistic", metric = "log_loss", at_most = 1 }, { model = "tree", metric = "log_loss", at_most = 1 },
        { model = "logistic", unbeaten = true }, { model = "baseline", unbeaten = true },
        { model = "broken", at_least = 0 }, { model = "baseline", metric = "mcc", at_least = -1 },
    ]"""
    code, run = week(table(400), gates)
    assert code == 3 and [gate.passed for gate in run.info.gates] == [True, False] * 3 + [False, False]


def test_two_runs_that_start_in_the_same_second_lose_nothing(tmp_path):
    started, both_rendering = datetime.now(UTC), Barrier(2)

    def run(who):
        waits = [both_rendering.wait]

        def make(run_dir):
            if waits:  # both have now picked the same name
                waits.pop()()
            return run_dir, {"who": f"{who} {run_dir.name}".encode()}

        return save(tmp_path, started, make)

    with ThreadPoolExecutor(2) as threads:
        folders = list(threads.map(run, ["a", "b"]))
    assert set(folders) == set(tmp_path.iterdir()) and len(set(folders)) == 2
    assert [(folder / "who").read_text() for folder in folders] == [
        f"a {folders[0].name}",
        f"b {folders[1].name}",
    ]


def test_two_processes_share_one_output_folder(start, table, tmp_path):
    table().write_csv(tmp_path / "t.csv")
    (tmp_path / "t.toml").write_text(SPEC)
    both = [start("foldwise", "run", "t.toml", "--untracked", "--jobs", 1, cwd=tmp_path) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    one, other = map(foldwise.open_run, (tmp_path / "runs" / "t").iterdir())
    assert one.scores.equals(other.scores)


def test_a_run_stored_in_format_1_opens_whole_and_renders(cli):
    run_dir = shutil.copytree(Path(__file__).parent / "format_1", Path("stored"))
    run = foldwise.open_run(run_dir)
    for name, model in FRAMES.items():
        assert model.validate(getattr(run, name)).height
    assert cli("report", run_dir).code == 0
    assert run.verdict.split(".")[0] in (run_dir / "report.html").read_text()

    stored = json.loads((run_dir / "run.json").read_text())
    (run_dir / "run.json").write_text(json.dumps(stored | {"format_version": 2}))
    assert "Upgrade foldwise" in cli("report", run_dir).err


def test_max_drop_is_not_reset_by_an_ungated_run_or_a_flipped_class(week, table):
    gate = '[[gates]]\nmodel = "logistic"\nmax_drop = 0.05'
    renamed = pl.col("y").replace({"yes": "left", "no": "stayed"})
    good, bad = table(400).with_columns(renamed), table(400, noise=9).with_columns(renamed)
    fewer = {label: (pl.col("y") != label) | (pl.int_range(400) > 40) for label in ("left", "stayed")}
    assert week(good.filter(fewer["left"]), gate)[0] == week(bad.filter(fewer["left"]))[0] == 0
    assert week(bad.filter(fewer["left"]), gate)[0] == 3
    code, flipped = week(bad.filter(fewer["stayed"]), gate)
    assert code == 3 and "Set data.positive" in flipped.failed_gates[0]


def test_the_gate_of_the_only_model_fails_with_a_report_when_that_model_fails(week, table):
    gate = 'models.knn.params.n_neighbors = 5000\ngates = [{ model = "knn", at_least = 0.5 }]'
    code, run = week(table(), gate, "--models", "knn")
    assert (code, run.failed_gates) == (3, ["knn failed, so it has no ROC AUC."])
    assert "knn" in (run.run_dir / "report.md").read_text()


def test_another_failing_gate_does_not_disarm_max_drop(week, table):
    gates = '[[gates]]\nmodel = "logistic"\nmax_drop = 0.05\n[[gates]]\nmodel = "baseline"\nat_least = 0.9'
    first, second = (week(table(400, noise=noise), gates)[1] for noise in (1, 9))
    assert [run.info.gates[0].passed for run in (first, second)] == [True, False]


def test_a_shuffled_experiment_is_no_standard_for_a_grouped_study(week, table):
    frame = table(400, noise=9).with_columns(shop=pl.int_range(400) // 40)
    frame = frame.with_columns(hint=pl.col("a") + 3 * (pl.col("y") == "yes"))
    gate = '[[gates]]\nmodel = "logistic"\nmax_drop = 0.05'
    week(frame, gate)
    code, run = week(frame, gate, "--set", "data.group=shop", "--set", 'data.ignore=["hint"]')
    assert code == 0 and "nothing to drop from" in run.info.gates[0].text
    assert run.info.changes[0].endswith("which the change of spec may explain.")


def test_new_data_that_changes_the_inferred_split_does_not_disarm_max_drop(week, table):
    gate = '[[gates]]\nmodel = "logistic"\nmax_drop = 0.05'
    week(table(400), gate)
    code, run = week(table(400, noise=9).with_columns(customer_id=pl.int_range(400) // 2), gate)
    assert code == 3 and "Set data.group" in run.failed_gates[0]


def test_another_file_with_as_many_rows_is_a_change_of_data(week, table):
    week(table(400))
    table(400, noise=9).write_csv("next.csv")
    assert (
        week(table(400), "", "--set", "data.path=next.csv")[1].info.changes[0].startswith("The data changed")
    )


def test_the_recommendation_owns_up_to_the_failed_gate_of_any_model_that_it_names(week, table):
    gate = 'models.twin.use = "logistic"\ngates = [{ model = "twin", at_least = 1.0 }]'
    conclusion = week(table(400), gate)[1].info.conclusion
    assert conclusion.leader == "logistic" and conclusion.recommendation.endswith(
        "Note that twin fails a gate."
    )


def test_an_own_parameter_called_threshold_is_tuned_like_any_other(table, tmp_path):
    model = {"use": FixedThresholdClassifier(GaussianNB()), "tune": {"threshold": ["auto", 0.3]}}
    settings = {"split.repeats": 1, "bootstrap.rounds": 0}
    run = foldwise.evaluate(
        table().select("a", "y"),
        target="y",
        models={"own": model},
        settings=settings,
        out=tmp_path,
        tracked=False,
    )
    assert run.tuning.height == 5 and set(run.tuning["value"]) <= {"auto", "0.3"}


def test_a_feature_that_arrives_empty_is_named(week, table):
    week(table())
    assert "No longer a feature: a." in week(table().with_columns(a=None))[1].info.changes


def test_unbeaten_fails_when_no_model_learns_anything(week, table):
    frame = table(400).with_columns(pl.col("y").shuffle(0))
    code, run = week(frame, 'gates = [{ model = "logistic", unbeaten = true }]')
    assert code == 3 and run.failed_gates[0].endswith("it may be no better than chance.")


def test_gates_that_cannot_catch_a_worse_model_are_called_out(week, table):
    run = week(
        table(),
        'gates = [{ model = "tree", max_drop = 5 }, { model = "tree", metric = "f1", at_most = 0.99 }]',
    )[1]
    assert run.findings["code"].to_list().count("doubtful_gate") == 2


def test_max_drop_holds_when_a_pinned_group_stops_repeating(week, table):
    gate, group = '[[gates]]\nmodel = "logistic"\nmax_drop = 0.05', "--set=data.group=customer_id"
    week(table(400).with_columns(customer_id=pl.int_range(400) // 2), gate, group)
    code, run = week(table(400, noise=9).with_columns(customer_id=pl.int_range(400)), gate, group)
    assert code == 3 and "may worsen by 0.05" in run.failed_gates[0]


def test_after_a_grouped_experiment_max_drop_looks_back_to_the_study_itself(week, table):
    frame, gate = (
        table(400).with_columns(shop=pl.int_range(400) % 10),
        '[[gates]]\nmodel = "logistic"\nmax_drop = 0',
    )
    first = week(frame, gate)[1]
    week(frame, gate, "--set=data.group=shop")
    code, run = week(frame, gate)
    assert code == 0 and f"in run {first.info.run_id}," in run.info.gates[0].text


def test_a_header_in_another_case_keeps_the_history_and_max_drop(week, table):
    gate, shop = '[[gates]]\nmodel = "logistic"\nmax_drop = 0.05', pl.int_range(400) % 10
    week(table(400).with_columns(shop=shop), gate, "--set=data.group=shop")
    code, run = week(
        table(400, noise=9).with_columns(shop=shop).rename(str.upper), gate, "--set=data.group=shop"
    )
    assert code == 3 and "may worsen by 0.05" in run.failed_gates[0]
    assert run.history["run_id"].n_unique() == 2
    assert run.info.changes == ["The data changed (still 400 rows)."]


def test_labels_in_another_case_keep_max_drop(week, table):
    gate = '[[gates]]\nmodel = "logistic"\nmax_drop = 0.05'
    week(table(400), gate, "--positive=yes")
    assert (
        week(table(400, noise=9).with_columns(pl.col("y").str.to_uppercase()), gate, "--positive=YES")[0] == 3
    )


@pytest.mark.parametrize("name", ["spec.toml", "report.parquet"])
def test_a_damaged_standard_fails_the_gate_and_not_the_run(week, table, name):
    gate = '[[gates]]\nmodel = "logistic"\nmax_drop = 0.05'
    (week(table(), gate)[1].run_dir / name).unlink()
    code, run = week(table(), gate, "--set=seed=1")
    assert code == 3 and name in run.failed_gates[0]


def test_a_stray_value_that_changes_the_inferred_task_does_not_disarm_max_drop(week, table):
    gate, ratings = (
        '[[gates]]\nmodel = "tree"\nmax_drop = 0.05',
        table(classes=3).with_columns(pl.col("y").rank("dense") * 1.0),
    )
    week(ratings, gate, "--models=tree")
    ratings[0, "y"] = 2.5
    code, run = week(ratings, gate, "--models=tree")
    assert code == 3 and "Set data.task" in run.failed_gates[0]
    assert week(ratings, gate, "--models=tree", "--set=data.task=regression")[0] == 0


def test_compare_takes_a_studys_latest_run(week, cli, table):
    week(table())
    latest = week(table(), "", "--models=knn")[1]
    assert json.loads(cli("compare", "runs/t", "--json").out)["verdict"] == latest.verdict


def test_changes_tell_an_edit_from_an_inference_and_name_a_new_feature(week, table):
    week(table(200))
    grown = table(200).with_columns(customer_id=pl.int_range(200) // 2, extra=pl.col("a") ** 2)
    assert week(grown, "", "--set=seed=1")[1].info.changes[1:] == [
        "New as a feature: extra.",
        "The spec changed: seed.",
        "Inferred differently: data.group.",
    ]


def test_a_target_in_another_unit_is_questioned(week, table):
    tables = [table(classes=0), table(classes=0, seed=1), table(classes=0).with_columns(pl.col("y") / 100)]
    said = ["unit" in " ".join(week(frame, "", "--models=linear")[1].info.changes) for frame in tables]
    assert said == [False, False, True]


def test_an_edit_and_new_data_are_each_blamed_for_their_own_doing(week, table):
    whole, bayes = table(200).drop_nulls().drop("colour"), "--models=naive_bayes,tree"
    week(whole, "", bayes)
    gappy = whole.with_columns(pl.col("a").shift())
    assert week(gappy, "", bayes)[1].info.changes[1:] == [
        "Inferred differently: models.naive_bayes.params.var_smoothing."
    ]
    assert week(gappy, "", "--models=tree")[1].info.changes == ["The spec changed: models.naive_bayes."]


def test_a_change_is_noticed_after_a_run_that_did_not_store_its_spec_as_given(week, table):
    stored = week(table())[1].run_dir / "run.json"
    stored.write_text(json.dumps(json.loads(stored.read_text()) | {"given": None}))
    assert week(table(), "", "--set=seed=1")[1].info.changes == ["The settings changed."]


def test_unbeaten_fails_beside_a_verdict_that_the_baseline_stands(week, table):
    rare = table(600, classes=0, noise=2).with_columns(y=pl.col("y") > pl.col("y").quantile(0.95))
    code, run = week(
        rare,
        'gates = [{ model = "logistic", unbeaten = true }]',
        "--metrics=accuracy",
        "--set=split.repeats=3",
    )
    assert "logistic" not in run.info.conclusion.at_chance
    assert code == 3 and run.failed_gates[0].endswith("no model is shown to beat the baseline on it.")


def test_history_shows_the_week_that_leaked_and_the_gate_says_how_to_move_on(week, cli, table):
    gate = '[[gates]]\nmodel = "logistic"\nmax_drop = 0.05'
    week(table().with_columns(reason=(pl.col("y") == "yes") + pl.col("a") / 100), gate)
    assert "run once with a larger max_drop" in week(table(), gate)[1].failed_gates[0]
    assert cli("history", "t.toml").out.count('Warning: "reason" alone explains') == 1


def test_in_time_order_other_folds_are_no_standard_and_r2_says_what_it_measures(week, table):
    frame = table(300, classes=0).with_columns(day=pl.int_range(300), level=pl.int_range(300) + pl.col("a"))
    frame = frame.with_columns(y=pl.col("y") + pl.col("level"))
    gate, words = (
        'gates = [{ model = "linear", metric = "r2", max_drop = 0 }]',
        ["--models=linear", "--set=data.time=day"],
    )
    first = week(frame, gate, *words)[1]
    code, finer = week(frame, gate, *words, "--set=split.folds=30")
    assert code == 0 and "within each period" in finer.report.filter(model="linear", metric="r2")["note"][0]
    assert f"in run {first.info.run_id}," in week(frame, gate, *words)[1].info.gates[0].text


def test_a_number_that_turns_into_text_is_named(week, table):
    week(table())
    censored = (
        pl.when(pl.col("a") < -0.8).then(pl.lit("<-0.8")).otherwise(pl.col("a").round(1).cast(pl.String))
    )
    assert (
        "Read as another kind: a (numeric to categorical)."
        in week(table().with_columns(a=censored))[1].info.changes
    )


def test_new_data_that_allows_fewer_folds_in_time_order_fails_max_drop(week, table):
    gate, frame = (
        '[[gates]]\nmodel = "logistic"\nmax_drop = 0.5',
        table(400).with_columns(day=pl.int_range(400)),
    )
    words = ["--set=data.time=day", "--set=split.folds=5"]
    first = week(frame, gate, *words)[1]
    code, run = week(frame.with_columns(pl.col("day") // 134), gate, *words)
    assert code == 3 and "the new data gives 2" in run.failed_gates[0]
    assert f"in run {first.info.run_id}," in week(frame, gate, *words)[1].info.gates[0].text
