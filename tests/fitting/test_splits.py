import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import TimeSeriesSplit

from foldwise.tasks.fitting.splits import Layout, Split, draw_splits


def draw(layout, method="stratified_kfold", folds=5, repeats=1, rounds=0, seed=0):
    return draw_splits(layout, method, folds=folds, repeats=repeats, test_size=0.25, rounds=rounds, seed=seed)


def rows_of(splits):
    return [splits.rows(split) for split in splits.all()]


def test_ten_frauds_land_two_in_each_fold():
    y = (np.arange(10_000) < 10).astype(int)
    tests = [test for _, test in rows_of(draw(Layout(np.arange(10_000), y), repeats=3))]
    assert [(len(test), y[test].sum()) for test in tests] == [(2000, 2)] * 15


@given(st.lists(st.integers(0, 3), min_size=6, max_size=60), st.integers(2, 6), st.integers(0, 99))
def test_folds_cover_each_row_once_and_keep_class_shares(labels, folds, seed):
    y = np.array(labels)
    tests = [test for _, test in rows_of(draw(Layout(np.arange(len(y)), y), folds=folds, seed=seed))]
    assert sorted(np.concatenate(tests)) == list(range(len(y)))
    assert np.ptp([np.bincount(y[test], minlength=4) for test in tests], axis=0).max() <= 1
    assert np.ptp([len(test) for test in tests]) <= 1


@pytest.mark.parametrize("method", ["stratified_kfold", "kfold", "holdout", "loocv", "five_by_two"])
@given(sizes=st.lists(st.integers(1, 9), min_size=6, max_size=15), seed=st.integers(0, 99))
def test_a_group_is_never_on_both_sides(method, sizes, seed):
    units = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(sizes)), sizes))
    splits = draw(Layout(units, np.arange(len(units)) % 2), method, folds=2, repeats=2, rounds=3, seed=seed)
    for split in splits.all():
        if split.scheme != "apparent":
            train, test = splits.rows(split)
            assert len(train) and len(test)
            assert not set(units[train]) & set(units[test])
            assert {*train, *test} == set(range(len(units)))


def test_folds_are_shuffled_by_the_seed_and_differ_between_repeats():
    layout = Layout(np.arange(30))
    first, again, other = (draw(layout, "kfold", 3, 2, seed=seed).fold_of_row for seed in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()
    assert (first[0] != first[1]).any()
    assert (np.diff(first[0]) < 0).any()


def test_renaming_the_classes_changes_no_split():
    rows, y = np.arange(20), np.arange(20) // 10
    assert (draw(Layout(rows, y)).fold_of_row == draw(Layout(rows, 1 - y)).fold_of_row).all()


def test_time_order_matches_scikit_learn():
    rows = np.arange(60)
    splits = draw(Layout(rows, times=rows), "time")
    for ours, expected in zip(rows_of(splits), TimeSeriesSplit(5).split(rows), strict=True):
        assert [side.tolist() for side in ours] == [side.tolist() for side in expected]
    assert (splits.design.test_share, splits.design.test_to_train) == pytest.approx((1 / 6, 1 / 3))


@pytest.mark.parametrize("method", ["time", "holdout"])
@given(moments=st.lists(st.integers(0, 8), min_size=2, max_size=40))
def test_training_rows_come_strictly_before_test_rows(method, moments):
    times = np.unique(moments, return_inverse=True)[1]
    splits = draw(Layout(np.arange(len(times)), times=times), method, repeats=3)
    assert splits.design.repeats == 1
    assert splits.design.folds > 0 or times.max() == 0
    for train, test in rows_of(splits):
        assert times[train].max() < times[test].min()


def test_a_holdout_takes_its_share_of_each_class():
    y = np.repeat([0, 1], [80, 20])
    splits = draw(Layout(np.arange(100), y), "holdout", repeats=2)
    assert [np.bincount(y[test]).tolist() for _, test in rows_of(splits)] == [[20, 5]] * 2
    assert splits.design.test_to_train == pytest.approx(1 / 3)


def test_a_bootstrap_round_leaves_out_368_rows_in_1000():
    splits = draw(Layout(np.arange(1000)), rounds=30)
    rounds = [splits.rows(Split("bootstrap", fold)) for fold in range(30)]
    assert {len(train) for train, _ in rounds} == {1000}
    assert np.mean([len(test) for _, test in rounds]) == pytest.approx(368, abs=6)
