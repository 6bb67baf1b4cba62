import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import foldwise
from foldwise.tasks.render.plots.labels import text_width, wrap
from foldwise.tasks.render.plots.rows import tied_groups
from foldwise.tasks.render.text import Digits, per_hundred, plain, setting


@given(st.text())
def test_plain_text_has_no_control_character(text):
    assert all(unicodedata.category(letter) != "Cc" for letter in plain(text))


@pytest.mark.parametrize(
    ("share", "shown"), [(0, "0"), (0.494, "49"), (0.999, "99.9"), (0.0001, "0.01"), (1, "100")]
)
def test_nearly_all_is_never_rounded_to_all_nor_a_few_to_none(share, shown):
    assert per_hundred(share) == shown


@given(st.floats(0, 0.99999))
def test_a_score_that_is_not_perfect_never_reads_as_one(score):
    assert float(Digits.for_shares([score])(score)) < 1


@given(st.floats(1e-30, 1e30))
def test_an_amount_of_any_size_keeps_three_digits(amount):
    assert float(Digits.for_amounts([amount])(amount).replace(",", "")) == pytest.approx(
        amount, rel=0.006, abs=0
    )


def test_a_small_loss_beside_large_ones_is_not_shown_as_zero():
    assert Digits.for_amounts([0.0021, 480.0, 520.0])(0.0021) == "0.0021"
    assert Digits.for_amounts([1e-16, 0.887])(0.887) == "0.887"


@given(st.text(max_size=200))
def test_a_wrapped_name_fits_its_box(name):
    lines = wrap(name, 165, lines=3)
    assert len(lines) <= 3
    assert max(map(text_width, lines)) <= 165


def test_long_names_that_differ_at_the_end_stay_distinct():
    assert wrap("x" * 200 + "_v1", 165, lines=3) != wrap("x" * 200 + "_v2", 165, lines=3)


def test_bars_join_the_longest_runs_of_ranks_within_the_critical_difference():
    assert tied_groups([1.0, 1.5, 2.1, 2.9, 5.0], 1.25) == [(0, 2), (2, 3)]
    assert tied_groups([1.0, 3.0], 1.25) == []


def test_a_threshold_near_one_keeps_its_digits():
    assert list(map(setting, [0.23456, 0.99998412, 1.0, 400.0])) == ["0.235", "0.9999841", "1", "400"]


def test_comparing_a_runs_folder_names_its_failed_model(hostile):
    assert "The verdict leaves out [b]x[/b], which failed." in foldwise.compare(hostile.run_dir).notes
