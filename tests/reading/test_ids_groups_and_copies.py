import numpy as np
import polars as pl
import pytest


def test_a_row_number_is_no_feature_however_the_rows_were_shuffled_or_filtered(load, noise, found):
    numbered = noise.sort("y").with_row_index("n")
    for table in (numbered, numbered.sample(150, shuffle=True, seed=1), numbered.gather_every(5)):
        assert found(load(table), "row_number") == ["n"]
    assert load(numbered).features.columns == ["a", "b", "c"]
    assert "n" in load(numbered, keep=["n"]).features.columns


def test_ids_and_free_text_are_left_out_but_lookalikes_stay(load, noise, rng):
    dataset = load(
        noise.with_columns(
            customerID=rng.choice(10**9, 200, replace=False),
            order_no=rng.choice(10**9, 200, replace=False),
            token=pl.Series([f"{at:x}z" for at in range(200)]),
            note=pl.Series([f"the customer rang about item {at % 90}" for at in range(200)]),
            paid=rng.choice(10**6, 200, replace=False),
            price_index=rng.choice(10**6, 200, replace=False),
            region_id=rng.integers(4, size=200),
        )
    )
    assert dataset.spec.ignore == ["customerID", "order_no", "token", "note"]
    assert dataset.columns.filter(kind="text")["column"].to_list() == ["token", "note"]
    assert dataset.groups is None


def test_an_id_that_repeats_becomes_the_group(load, noise):
    table = noise.with_columns(patient_id=pl.Series([None, None, *(900 - at // 4 for at in range(198))]))
    dataset = load(table)
    assert dataset.spec.group == "patient_id" and "patient_id" not in dataset.features.columns
    assert list(dataset.groups) == [0, 1, *(2 + at // 4 for at in range(198))]
    assert load(table, group=False).groups is None


def test_an_id_with_a_dominant_value_is_only_suggested(load, noise, found):
    dataset = load(noise.with_columns(shop_id=np.maximum(np.arange(200) // 2, 20)))
    assert dataset.groups is None and found(dataset, "possible_group") == ["shop_id"]


def test_copies_of_a_record_stay_together_whatever_their_row_numbers(load, noise):
    stacked = pl.concat([noise, noise]).with_row_index()
    assert list(load(stacked).groups) == [*range(200), *range(200)]
    assert load(stacked, copies=False).groups is None


def test_copies_join_the_groups_that_they_span(load, noise):
    table = pl.concat([noise[:199], noise[:1]]).with_columns(home=np.arange(200) // 2)
    assert list(load(table, group="home").groups) == [*(np.arange(198) // 2), 0, 0]


@pytest.mark.parametrize("levels", [2, 5, 12, 40])
def test_a_coarse_table_repeats_naturally(load, rng, levels, found):
    table = {name: [f"v{level}" for level in rng.integers(levels, size=2000)] for name in "abc"}
    dataset = load(table | {"y": rng.integers(2, size=2000)})
    assert dataset.groups is None and found(dataset, "natural_repeats")


def test_one_very_common_row_is_no_copy(load, rng):
    values = rng.normal(size=(2000, 12)) * (rng.random((2000, 1)) < 0.7)
    assert load(pl.DataFrame(values).with_columns(y=rng.integers(2, size=2000))).groups is None


def test_rows_that_would_chain_the_groups_into_one_are_no_copies(load, noise, rng):
    table = noise[rng.integers(200, size=600)].with_columns(user_id=np.arange(600) // 10)
    assert list(load(table).groups) == list(np.arange(600) // 10)


@pytest.mark.parametrize("again", [40, 300, 2000])
@pytest.mark.parametrize("ignore", [[], ["n"]])
def test_a_counter_stays_out_and_proves_that_coarse_rows_were_loaded_twice(load, rng, again, ignore):
    coarse = pl.DataFrame({name: rng.integers(4, size=2000) for name in "abcd"})
    table = coarse.with_columns(y=rng.integers(2, size=2000), n=np.arange(2000))
    assert load(table, ignore=ignore).groups is None
    dataset = load(pl.concat([table, table[:again]]), ignore=ignore)
    assert "n" not in dataset.features.columns and list(dataset.groups) == [*range(2000), *range(again)]


def test_keep_does_not_settle_a_doubt_about_groups(load, noise, found):
    ids = noise.with_columns(patient_id=np.arange(200) // 4, order_id=np.arange(200))
    assert found(load(ids, keep=["patient_id", "order_id"]), "possible_group") == ["patient_id"]


def test_a_group_that_is_padded_stays_whole_and_one_that_goes_blank_is_named(load, noise, found):
    padded = noise.with_columns(home=pl.Series([f"{at % 50:0{1 if at < 100 else 4}d}" for at in range(200)]))
    dataset = load(padded, group="home")
    assert list(dataset.groups) == list(np.arange(200) % 50) and not found(dataset, "missing_group")
    assert found(load(padded.with_columns(pl.col("home").shift(40)), group="home"), "missing_group") == [
        "home"
    ]


def test_an_id_is_judged_in_one_spelling_and_by_its_values(load, noise, found):
    twice = pl.Series([f"{form}{at}" for form in ("p", "P") for at in range(100)])
    assert list(load(noise.with_columns(patient_id=twice)).groups) == [*range(100)] * 2
    assert found(load(noise.with_columns(g=twice.scatter(range(40), "NA")), group="g"), "missing_group")
    emails = noise.with_columns(email=pl.Series([f"u{at % 190}@example.org" for at in range(200)]))
    assert found(load(emails, keep=["email"]), "possible_group") == ["email"]


def test_a_group_called_na_stays_whole(load, noise, found):
    def countries(count):
        return noise.with_columns(g=pl.Series(["NA", *(f"c{at}" for at in range(1, count))] * (200 // count)))

    assert list(load(countries(25), group="g").groups) == [*range(25)] * 8
    assert (
        "data.missing = []"
        in load(countries(5), group="g").findings.filter(code="missing_group")["message"][0]
    )
    settled = load(countries(5), group="g", missing=[])
    assert list(settled.groups) == [*range(5)] * 40 and not found(settled, "missing_group")


@pytest.mark.parametrize("schools", [4, 50])
def test_rows_that_are_alike_never_chain_the_groups_into_one(load, rng, schools):
    pupils = {
        "school": np.arange(1000) % schools,
        "mark": rng.integers(300, size=1000),
        "y": rng.normal(size=1000),
    }
    for copies in (None, True):
        assert list(load(pupils, group="school", copies=copies).groups) == list(pupils["school"])


def test_another_missing_marker_does_not_make_na_an_id(load, noise):
    ids = pl.Series([f"p{at % 100}" for at in range(200)]).scatter(range(20), "N/A")
    assert load(noise.with_columns(patient_id=ids), missing=["-999"]).spec.group == "patient_id"


def test_copies_that_no_split_by_group_can_keep_together_are_a_serious_finding(load, noise, rng, found):
    table = pl.concat([noise, noise[:50]]).with_columns(site=rng.integers(8, size=250))
    dataset = load(table, group="site")
    assert len(set(dataset.groups)) == 8 and found(dataset, "copies_across_groups")
    assert not found(load(table, group="site", copies=False), "copies_across_groups")
