import csv
import html
import io
import re
import zipfile
from collections import Counter
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from sklearn import metrics

import foldwise
from foldwise.tasks.render import details, mistakes, tables, words
from foldwise.tasks.render.files import render_batch, render_run
from foldwise.tasks.render.markdown import run_markdown
from foldwise.tasks.render.methods import run_methods

MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])


def labels_of(run, model):
    rows = run.predictions.filter(pl.col("model") == model)
    return rows["truth"].to_list(), rows["prediction"].to_list()


def page_of(run):
    return html.unescape((run.run_dir / "report.html").read_text(encoding="utf-8"))


def test_a_stored_run_renders_to_the_files_that_it_came_with(hostile, batch):
    for result, render in ((hostile, render_run), (batch, render_batch)):
        files = render(foldwise.open_run(result.run_dir))
        assert set(files) == {"report.html", "report.md", "report.csv", "report.xlsx"}
        assert [name for name in files if files[name] != (result.run_dir / name).read_bytes()] == []


def test_the_table_shows_the_mean_of_the_folds_best_first(regression):
    rows = tables.display_rows(regression)
    folds = regression.scores.filter(model="linear", scheme="cv", metric="rmse")["value"]
    assert [row["model"] for row in rows] == ["linear", "tree", "baseline"]
    assert rows[0]["RMSE (95% interval)"].startswith(f"{folds.mean():.2f} [")


def test_the_confusion_in_words_is_recall_and_then_precision(binary):
    truth, said = labels_of(binary, "tree")
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        truth, said, pos_label="bad", average="binary"
    )
    assert words.in_practice(binary, "tree") == (
        f'Of 100 "bad" rows, tree catches {100 * recall:.0f}. '
        f'Of 100 that it flags, {100 * precision:.0f} are "bad".'
    )


def test_each_cell_of_a_binary_matrix_has_its_name_and_its_mean_count(binary):
    matrix = mistakes.matrices(binary)[0]
    pairs = Counter(zip(*labels_of(binary, matrix.model), strict=True))
    assert {cell.name: 2 * float(cell.text) for row in matrix.cells for cell in row} == {
        "caught": pairs["bad", "bad"],
        "missed": pairs["bad", "good"],
        "false alarm": pairs["good", "bad"],
        "rightly passed": pairs["good", "good"],
    }


def test_scores_by_class_are_scikit_learns(hostile):
    classes, _, *scores = mistakes.by_class(hostile)
    expected = metrics.precision_recall_fscore_support(
        *labels_of(hostile, hostile.info.conclusion.leader), labels=classes.cells
    )
    for column, values in zip(scores, expected[:3], strict=True):
        assert list(map(float, column.cells)) == pytest.approx(values, abs=0.00051)


def test_632_is_said_to_flatter_a_memoriser_but_not_a_linear_model(binary):
    assert "bagging (" in details.flattered(binary)
    assert "logistic" not in details.flattered(binary)


def test_tuning_counts_each_cross_validation_split_once(binary):
    ((model, setting, chosen, on_all_rows),) = tables.rows_of(details.tuning(binary))
    assert (model, setting) == ("tree", "max_depth")
    assert on_all_rows == binary.tuning.filter(scheme="apparent")["value"].item()
    assert sum(map(int, re.findall(r"(\d+) of 10 splits", chosen))) == 10


def test_the_methods_state_the_design(binary):
    for fact in (
        "stratified 5-fold cross-validation, repeated 2 times",
        "Holm",
        "6 bootstrap",
        'class "bad"',
    ):
        assert fact in run_methods(binary)


@pytest.fixture(scope="module")
def bare_runs(evaluate, labelled, tmp_path_factory):
    """One study run twice, with no bootstrap, no probabilities, and a gate that fails."""
    out, gates = (
        tmp_path_factory.mktemp("study"),
        [{"model": "perceptron", "metric": "f1", "at_least": 0.999}],
    )
    settings = {"data.positive": "a", "bootstrap.rounds": 0, "gates": gates}
    return [
        evaluate(labelled(["a", "b"], rows), ["perceptron"], settings | {"split.method": method}, out=out)
        for rows, method in ((30, "loocv"), (240, "holdout"))
    ]


def test_a_bare_run_leaves_out_what_it_lacks(bare_runs):
    for run, fact in zip(bare_runs, ["No significance test was made", "DeLong's test"], strict=True):
        assert fact in page_of(run)
        assert ".632" not in re.sub("<svg.*?</svg>", "", page_of(run), flags=re.S)
        assert not {"calibration", "estimators", "bias_variance"} & set(run.plots)


def test_a_second_run_shows_both_runs_and_its_failed_gate(bare_runs):
    first, second = bare_runs
    assert "history_recall" not in first.plots
    assert second.plot_data("history_recall").filter(model="perceptron").select(
        "run_id", "estimate"
    ).rows() == [
        (run.info.run_id, run.report.filter(model="perceptron", metric="recall")["estimate"].item())
        for run in bare_runs
    ]
    for fact in (first.info.run_id, second.info.changes[0], second.failed_gates[0]):
        assert fact in page_of(second)


def test_no_text_in_the_csv_starts_a_formula_and_numbers_keep_their_sign(hostile):
    rows = list(csv.DictReader(io.StringIO((hostile.run_dir / "report.csv").read_text(encoding="utf-8"))))
    assert "'=SUM(A1)" in {row["model"] for row in rows}
    differences = [float(row["difference"]) if row["difference"] else None for row in rows]
    assert differences == hostile.report["difference"].to_list()


def test_the_workbook_holds_the_report_as_text_and_numbers(hostile):
    file = hostile.run_dir / "report.xlsx"
    with zipfile.ZipFile(file) as book:
        assert not [name for name in book.namelist() if re.search(rb"<f[ >]|<hyperlink", book.read(name))]
    sheet = pl.read_excel(file, sheet_name="Report", infer_schema_length=None)
    assert sheet["model"].to_list() == hostile.report["model"].to_list()
    assert sheet["estimate"].to_list() == pytest.approx(hostile.report["estimate"].to_list())


def test_names_keep_their_own_cell_in_markdown(hostile):
    cells = re.findall(r"<tr>\n<td>([^<]*)</td>", MARKDOWN.render(run_markdown(hostile)))
    assert list(map(html.unescape, cells)) == hostile.report["model"].unique(maintain_order=True).to_list()


@given(st.text("a1 _*`[]()<>!&#|\\~$-+=.:", min_size=1).filter(lambda text: text == text.strip()))
def test_any_sentence_comes_through_markdown_as_it_is(regression, sentence):
    run = replace(regression, info=regression.info.model_copy(update={"changes": [sentence]}))
    item = MARKDOWN.render(run_markdown(run)).split("Since the last run</h2>")[1]
    shown = re.fullmatch(r"\n<ul>\n<li>([^<]*)</li>\n</ul>\n", item)
    assert shown
    assert html.unescape(shown[1]) == sentence
