from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from foldwise.schemas.errors import FoldwiseError

DAYS = pl.Series([date(2020, 1, 1) + timedelta(day) for day in range(200)])
YES = pl.col("y") == "yes"


@pytest.mark.parametrize(
    "leak",
    [
        pl.col("y"),
        YES,
        pl.when(YES).then(3).otherwise(8),
        pl.when(YES).then(pl.lit("closed")),
        pl.when(pl.col("a") > -1).then(~YES),
    ],
)
def test_a_recoded_class_is_refused_until_the_spec_decides(load, noise, found, leak):
    table = noise.with_columns(outcome=leak)
    with pytest.raises(FoldwiseError, match=r'"outcome" is a copy.*data\.ignore.*data\.keep'):
        load(table)
    assert load(table, ignore=["outcome"]).findings.filter(severity="serious").is_empty()
    assert found(load(table, keep=["outcome"]), "leak_kept") == ["outcome"]


@pytest.mark.parametrize("leak", [pl.col("y") * 2 + 1, -pl.col("y").exp()])
def test_a_rescaled_amount_is_refused(load, noise, rng, leak):
    with pytest.raises(FoldwiseError, match='"other" is a copy'):
        load(noise.with_columns(y=rng.normal(size=200)).with_columns(other=leak))


@pytest.mark.parametrize("gaps", [0, 30])
def test_an_exact_sum_is_refused_and_only_its_terms_are_named(load, noise, found, gaps):
    table = noise.with_columns(y=pl.col("a") - 3 * pl.col("c") + 5).with_columns(
        a=pl.when(pl.int_range(200) >= gaps).then("a")
    )
    with pytest.raises(FoldwiseError, match='t: "a" and "c" combine linearly'):
        load(table)
    assert not found(load(table, ignore=["a"]), "leak_kept")
    assert found(load(table, keep=["a", "c"]), "leak_kept") == ["a"]


def test_a_sum_is_seen_inside_a_few_groups(load, rng):
    table = pl.DataFrame(rng.normal(size=(240, 30))).with_columns(shop=np.arange(240) % 12)
    with pytest.raises(FoldwiseError, match="combine linearly"):
        load(table.with_columns(y=pl.sum_horizontal(pl.nth(range(6)))), group="shop")


def test_wide_noise_is_no_leak_although_it_fits_exactly(load, rng):
    table = pl.DataFrame(rng.normal(size=(200, 2000))).with_columns(y=rng.normal(size=200))
    assert load(table).findings.is_empty()


def test_a_chance_match_in_a_tiny_table_is_no_leak(load):
    assert load({"x": [5, 5, 9, 9], "y": list("aabb")}).findings.filter(severity="serious").is_empty()


def test_what_is_constant_within_groups_is_no_recoding(load, rng):
    people = pl.DataFrame({"user_id": range(30), "height": rng.normal(size=30), "y": rng.normal(size=30)})
    visits = people[np.repeat(np.arange(30), 8)].with_columns(pulse=rng.normal(size=240))
    assert load(visits).findings.filter(severity="serious").is_empty()


def test_a_leak_of_a_rare_class_is_seen_in_a_large_table(load, rng, found):
    y = np.arange(60_000) % 6000 == 0
    dataset = load({"x": rng.normal(size=len(y)) + 20 * y, "y": y})
    assert found(dataset, "suspicious_feature") == ["x"]


def test_keep_settles_a_suspicion_and_leaves_room_for_the_next(load, noise, rng, found):
    hints = {f"h{at}": (noise["y"] == "yes") + pl.Series(rng.normal(size=200)) / 10 for at in range(6)}
    dataset = load(noise.with_columns(**hints), keep=list(hints)[:5])
    assert found(dataset, "suspicious_feature") == ["h5"] and found(dataset, "strong_feature")


def test_a_nearly_perfect_feature_is_named_and_a_merely_good_one_is_not(load, noise, found):
    table = noise.sort("y").with_columns(
        refund=YES * 10 + pl.col("a"),
        closed_on=pl.when(YES).then(DAYS),
        good=YES * 2 + pl.col("b"),
        flag=pl.col("c") > 0,
    )
    assert sorted(found(load(table, time=False), "suspicious_feature")) == ["closed_on", "refund"]
