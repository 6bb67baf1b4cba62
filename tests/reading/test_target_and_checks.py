import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pandera.config import config_context

from foldwise.schemas.data_spec import DataSpec
from foldwise.schemas.errors import FoldwiseError
from foldwise.tasks.reading.notes import FINDINGS


@pytest.fixture
def labelled(load, rng):
    return lambda y, **keys: load({"x": rng.normal(size=len(y)), "y": y}, **keys)


@pytest.mark.parametrize(
    ("y", "classes", "positive"),
    [
        (["no"] * 10 + ["yes"] * 10, ("no", "yes"), "yes"),
        (["Yes"] * 9 + ["no"] * 3, ("Yes", "no"), "Yes"),
        ([1.0] * 9 + [0.0] * 3, ("0", "1"), "1"),
        ([True] * 9 + [False] * 3, ("false", "true"), "true"),
        ([10] * 9 + [2] * 3, ("2", "10"), "2"),
        (["None"] * 9 + ["Mild"] * 3, ("Mild", "None"), "Mild"),
    ],
)
def test_the_positive_class_is_yes_or_else_the_rarer(labelled, y, classes, positive):
    dataset = labelled(y)
    assert (dataset.classes, dataset.classes[dataset.positive]) == (classes, positive)
    assert dataset.target.to_list() == y
    assert dataset.spec.positive == positive


def test_the_spec_may_name_the_positive_class_in_its_own_type(labelled):
    assert labelled([0, 1] * 5, positive=0).positive == 0
    assert labelled(["TRUE", "FALSE"] * 5, positive=False).positive == 0
    with pytest.raises(FoldwiseError, match=r'holds "no" and "yes"\. Did you mean "yes"'):
        labelled(["no", "yes"] * 5, positive="Yes ")


def test_few_whole_numbers_are_classes_and_the_choice_says_how_to_differ(labelled):
    dataset = labelled([1, 2, 3] * 9)
    assert dataset.classes == ("1", "2", "3")
    assert any('data.task = "regression"' in choice.reason for choice in dataset.choices)
    assert labelled([1, 2, 3] * 9, task="regression").y.dtype == np.float64
    assert labelled([0, 2, 4, 6, 8, 10]).classes == ()


def test_a_tiny_class_is_named(labelled):
    findings = labelled(list("aaaaaabcccccc")).findings.filter(code="tiny_class")
    assert [message[:9] for message in findings["message"]] == ['Class "b"']


def test_rows_without_a_target_are_counted_and_the_rest_keep_their_positions(labelled):
    dataset = labelled([1.5, None, 2.5, float("inf"), float("nan"), 4.0])
    assert list(dataset.rows) == [0, 2, 5]
    assert "3 rows" in dataset.findings.filter(code="missing_target")["message"].item()


@pytest.mark.parametrize(
    ("y", "keys", "message"),
    [
        (["a"] * 5, {}, "same value"),
        (["a"] * 5 + ["b"], {}, 'class "b".*only one row'),
        ([None] * 5, {}, "no values"),
        ([f"c{at}" for at in range(101)] * 2, {}, "limit is 100"),
        (["a", "b"] * 3, {"task": "regression"}, "does not hold numbers"),
        (["a", "b", "c"] * 3, {"positive": "a"}, "needs two classes"),
        (["a", "b"] * 3, {"target": "yy"}, 'Did you mean "y"'),
        (["a", "b"] * 3, {"ignore": ["y"]}, "is the target"),
        (["a", "b"] * 3, {"ignore": ["x"]}, "no column that varies"),
        (["yes", "no", "NA"] * 3, {}, r"data\.missing"),
    ],
)
def test_an_unusable_target_is_refused(labelled, y, keys, message):
    with pytest.raises(FoldwiseError, match=message):
        labelled(y, **keys)


@pytest.mark.parametrize("variant", [">50K.", ">50k"])
def test_labels_that_nearly_match_wait_for_merge(labelled, variant):
    y = [">50K", variant, "low"] * 4
    with pytest.raises(FoldwiseError, match=r"data\.merge"):
        labelled(y)
    assert labelled(y, merge={"y": {variant: ">50K"}}).classes == (">50K", "low")
    assert len(labelled(y, merge={"y": {variant: variant}}).classes) == 3


def test_odd_columns_are_reported_and_handled(load, noise, found):
    dataset = load(
        noise.with_columns(
            a=pl.Series([np.inf, *noise["a"][1:]]),
            same=1,
            empty=None,
            town=pl.Series([f"t{at % 60}" for at in range(200)]),
            plan=pl.Series(["Pro", "pro", "NA", "free"] * 50),
            children=pl.Series(["0", "1", "2", "3+"] * 50),
        )
    )
    assert dataset.features["a"][0] is None and "empty" not in dataset.features.columns
    codes = [
        "infinite_values",
        "constant_column",
        "empty_column",
        "many_levels",
        "similar_levels",
        "marker_kept",
    ]
    assert [found(dataset, code) for code in codes] == [
        ["a"],
        ["same"],
        ["empty"],
        ["town"],
        ["plan"],
        ["plan"],
    ]
    assert found(dataset, "mixed_column") == ["children"]


PEOPLE = "age,plan,code,y\n30,free,1,a\n455,pro,2,b\n17,gold,2,a\n,pro,3.5,b\n130,free,x,a\n"


def test_all_failed_checks_come_at_once_with_their_lines(load):
    checks = {
        "age": {"min": 18, "max": 100, "max_missing": 0.1},
        "plan": {"allowed": ["free", "pro"], "type": "date"},
        "code": {"type": "integer", "unique": True},
    }
    with pytest.raises(FoldwiseError) as caught:
        load(PEOPLE, checks=checks)
    lines = [re.findall(r"line (\d)", problem) for problem in str(caught.value).splitlines()[1:]]
    assert lines == [["4"], ["3", "6"], ["5"], ["2", "3", "4"], ["4"], ["5", "6"], ["4"]]
    assert "at most 100, but fails in 2 rows (line 3: 455, line 6: 130)" in str(caught.value)


def test_checks_hold_at_their_bounds(load):
    age = {"type": "integer", "min": 17, "max": 455, "max_missing": 0.2, "allowed": [17, 30.0, 130, 455]}
    assert len(load(PEOPLE, checks={"age": age | {"unique": True}, "code": {"type": "text"}}).y) == 5


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_the_users_own_schema_is_applied(load, tmp_path, library):
    (tmp_path / "rules.py").write_text(
        f"import pandera.{library} as pa\n"
        "class Loose(pa.DataFrameModel):\n    age: float = pa.Field(nullable=True)\n"
        "class Strict(pa.DataFrameModel):\n    age: float = pa.Field(le=100, nullable=True)\n    height: float\n"
    )
    assert len(load(PEOPLE, folder=tmp_path, schema="rules:Loose").y) == 5
    with pytest.raises(FoldwiseError, match="line 3: 455") as caught:
        load(PEOPLE, folder=tmp_path, schema="rules:Strict")
    assert "height" in str(caught.value)
    with pytest.raises(FoldwiseError, match="no Pandera"):
        load(PEOPLE, folder=tmp_path, schema="rules:pa")


def test_the_docs_explain_every_finding_and_key():
    docs = (Path(__file__).parents[2] / "docs" / "data.md").read_text(encoding="utf-8")
    assert dict(re.findall(r"^\| `(\w+)` \| (info|warning|serious) \|", docs, re.MULTILINE)) == FINDINGS | {
        "doubtful_gate": "serious",
        "model_warning": "warning",
    }
    assert [key for key in DataSpec(target="y").model_dump() if f"`{key}`" not in docs] == []


def test_levels_that_occur_once_are_counted_as_merged(load, rng):
    levels = [f"k{i}" for i in range(20)] * 15 + [f"u{i}" for i in range(100)]
    findings = load({"c": levels, "x": rng.normal(size=400), "y": rng.normal(size=400)}).findings
    message = findings.filter(code="merged_levels")["message"].item()
    assert "the 20 commonest" in message and "25% of its filled cells" in message


def test_a_marker_and_a_bound_match_a_float32_as_it_is_written(load, noise):
    table = noise.with_columns(a=pl.Series([-99.9, 0.3, 0.1, 0.2] * 50, dtype=pl.Float32))
    assert load(table, missing=["-99.9"], checks={"a": {"max": 0.3}}).features["a"].null_count() == 50


@pytest.mark.parametrize("labels", [["True", "False"], ["36 months", "60 months"], ["2024-01", "2024-02"]])
def test_allowed_knows_a_cell_as_the_file_writes_it(load, labels):
    table = {"x": labels * 4, "y": ["no", "no", "yes", "yes"] * 2}
    assert load(table, checks={"x": {"allowed": labels}}).features["x"].n_unique() == 2
    with pytest.raises(FoldwiseError, match="fails in 4 rows"):
        load(table, checks={"x": {"allowed": labels[:1]}})


def test_checks_hold_where_pandera_is_turned_off(load, noise):
    with config_context(validation_enabled=False), pytest.raises(FoldwiseError, match="at least 0"):
        load(noise, checks={"a": {"min": 0}})
