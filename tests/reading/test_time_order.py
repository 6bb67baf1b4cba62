import re
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from foldwise.schemas.errors import FoldwiseError

DAYS = pl.Series([date(2020, 1, 1) + timedelta(day) for day in range(200)])


@pytest.fixture
def series(noise, rng):
    return noise.with_columns(day=DAYS, y=rng.normal(size=200).cumsum())


def test_a_time_series_is_split_by_time_in_either_direction(load, series):
    assert list(load(series).times) == list(range(200))
    assert list(load(series.reverse()).times) == list(range(199, -1, -1))
    assert load(series.with_columns(y=pl.col("y") > pl.col("y").median())).spec.time == "day"


def test_other_dates_are_ordinary_columns(load, noise, series, found):
    shuffled = series.sample(fraction=1, shuffle=True, seed=1)
    sorted_within_days = noise.with_columns(day=DAYS.gather(np.arange(200) // 10)).sort("day", "y")
    for table in (noise.with_columns(day=DAYS), sorted_within_days, shuffled):
        dataset = load(table)
        assert dataset.times is None and dataset.features["day"].dtype == pl.Date
    assert found(load(shuffled), "possible_time_series") == ["day"]


def test_time_wins_over_an_inferred_group_and_an_explicit_key_over_both(load, series):
    table = series.with_columns(user_id=np.arange(200) % 50)
    assert (load(table).spec.time, load(table).groups) == ("day", None)
    assert load(table, group="user_id").times is None
    assert load(table, time=False).spec.group == "user_id"
    with pytest.raises(FoldwiseError, match="Choose one"):
        load(table, group="user_id", time="day")


def test_a_time_column_needs_a_moment_in_every_row(load, series):
    for time in ("day", None):
        with pytest.raises(FoldwiseError, match="missing in 1 row"):
            load(series.with_columns(pl.col("day").shift()), time=time)
    with pytest.raises(FoldwiseError, match="dates or numbers"):
        load(series.with_columns(day=pl.Series(["May", "June"] * 100)), time="day")


def test_an_ignored_id_or_date_still_shapes_the_splits(load, noise, series):
    assert load(noise.with_columns(patient_id=np.arange(200) // 4), ignore=["patient_id"]).groups is not None
    assert load(series, ignore=["day"]).spec.time == "day"
    assert load(series, ignore=["day"], time=False).times is None


def test_an_unnamed_index_of_dates_orders_the_rows(load, series):
    frame = pd.DataFrame(
        series.drop("day").to_dict(as_series=False), index=pd.date_range("2020", periods=200)
    )
    for index in (frame.index, pd.period_range("2020", periods=200, freq="W"), frame.index.date):
        assert list(load(frame.set_axis(index)).times) == list(range(200))


def test_a_group_does_not_hide_a_time_series(load, series, found):
    panel = series.with_columns(user_id=np.arange(200) % 50).sample(fraction=1, shuffle=True, seed=1)
    assert found(load(panel), "possible_time_series") == ["day"]  # and again once the group is pinned
    assert not found(load(panel, time=False), "possible_time_series")


def test_in_a_time_series_a_rising_column_is_not_suspicious_but_a_near_copy_is(load, rng, found):
    y = rng.normal(size=200).cumsum()
    table = {
        "day": DAYS,
        "rising": rng.uniform(1, 2, 200).cumsum(),
        "copy": y + rng.normal(0, 0.05, 200),
        "y": y,
    }
    assert found(load(table), "suspicious_feature") == ["copy"]


def test_a_near_copy_of_a_target_that_lingers_in_time_is_named(load, rng, found):
    y = np.arange(200) // 50 % 2
    table = {"day": DAYS, "leak": y ^ (np.arange(200) % 67 == 9), "x": rng.normal(size=200), "y": y}
    assert found(load(table, time="day"), "suspicious_feature") == ["leak"]


def test_a_noisy_copy_of_a_trending_target_is_named(load, rng, found):
    y = rng.normal(0.15, 1, 200).cumsum() + np.linspace(0, 30, 200)
    table = {
        "day": DAYS,
        "rising": rng.uniform(1, 2, 200).cumsum(),
        "copy": y + rng.normal(0, 0.6, 200),
        "y": y,
    }
    assert found(load(table, time="day"), "suspicious_feature") == ["copy"]


def test_shops_by_day_are_a_time_series_though_the_shops_differ_most(load, rng):
    shop, day = np.tile(np.arange(30), 200), np.repeat(np.arange(200), 30)
    level, noise = rng.normal(0, 10, 30)[shop], rng.normal(size=6000)
    table = {"day": pl.Series(DAYS).gather(day), "x": rng.normal(size=6000)}
    assert load(table | {"y": level + noise + day / 50}).spec.time == "day"
    assert load(table | {"y": level + noise}).times is None


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("year", 1820 + np.arange(200)),
        ("date", 2000 + np.arange(200) / 12),
        ("OrderDate", 45_000 + np.arange(200)),
        ("created_at", 1_700_000_000_000 + 86_400_000 * np.arange(200)),
        ("date", 86_400_000 * 30 * (np.arange(200) - 50)),
        ("event_time", 1_700_000_000 + 3600 * np.arange(200)),
        ("week", np.arange(200) // 2),
        ("when", [f"{1950 + at // 4}Q{1 + at % 4}" for at in range(200)]),
        ("when", [f"Q{1 + at % 4} {1950 + at // 4}" for at in range(200)]),
    ],
)
def test_time_need_not_be_written_as_a_date(load, series, rng, name, values):
    table = series.drop("day").with_columns(pl.Series(name, values))
    dataset = load(table)
    assert dataset.spec.time == name and (np.diff(dataset.times) >= 0).all()
    assert load(table.with_columns(y=rng.normal(size=200))).times is None


def test_a_date_in_several_columns_is_one_time(load, series):
    at = np.arange(200)
    years = series.drop("day").with_columns(year=2010 + at // 108)
    dated = load(years.with_columns(month=at // 9 % 12 + 1, day=at % 9 * 3 + 1))
    assert dated.spec.time == "year" and list(dated.times) == list(at)
    assert load(years.with_columns(year=2010, month=at // 28 + 1, day=at % 28 + 1)).times.max() == 199
    assert load(years.with_columns(month=at * 5 % 12), time="year").times.max() == 1
    assert load(years).times is None


def test_a_number_that_describes_a_row_or_starts_again_is_not_its_time(load, series, rng):
    table = series.with_columns(
        day=np.arange(200) % 31 + 1, wait_time=np.arange(200) / 7, pay_per_year=np.geomspace(25e3, 5e4, 200)
    )
    assert load(table).times is None
    cars = series.drop("day").with_columns(year=1980 + np.arange(200) // 5).sample(200, shuffle=True, seed=0)
    assert load(cars).times is None


def test_countries_by_year_are_named_as_a_possible_time_series(load, noise, found):
    years = pl.int_range(200) % 18
    panel = noise.with_columns(year=1990 + years, y=years + pl.col("a") ** 2)
    assert found(load(panel), "possible_time_series") == ["year"]


def test_rows_loaded_twice_are_named_in_time_order_too(load, series):
    dataset = load(pl.concat([series, series.tail(20)]))
    messages = dict(dataset.findings.select("code", "message").rows())
    assert (
        messages["copies"].startswith("40 rows are copies of another row, in 20") and dataset.groups is None
    )
    shown = float(re.search(r"\((\S+) from", messages["time_series"])[1])
    assert shown == pytest.approx(series["y"].rank().to_pandas().autocorr(), abs=0.02)


DAILY = pd.date_range("2021-04-01", periods=1000)
HOURLY = pd.date_range("2021-12-01", periods=1000, freq="h")


@pytest.mark.parametrize(
    ("parts", "moments"),
    [
        (
            {
                "year": HOURLY.year,
                "month": HOURLY.strftime("%b"),
                "day": HOURLY.strftime("%d"),
                "hour": HOURLY.hour,
            },
            1000,
        ),
        ({"year": DAILY.year, "month": DAILY.month, "day": DAILY.day, "week": DAILY.strftime("%V")}, 1000),
        ({"year": DAILY.year, "day": DAILY.day_of_year}, 1000),
        ({"year": DAILY.year, "month": DAILY.month.where(DAILY != "2022-03-10"), "day": DAILY.day}, 1000),
        ({"year": DAILY.year, "month": DAILY.month, "day": DAILY.day_of_week}, 33),
        ({"year": DAILY.year, "week": DAILY.isocalendar()["week"].to_numpy(int)}, 3),
        ({"year": DAILY.year - (DAILY.month < 4), "month": DAILY.month, "day": DAILY.day}, 3),
    ],
)
def test_a_date_in_parts_is_found_and_never_puts_the_future_first(load, rng, parts, moments):
    table = pd.DataFrame(parts).assign(a=rng.normal(size=1000), y=rng.normal(size=1000).cumsum())
    dataset = load(table)
    assert (np.diff(dataset.times) >= 0).all() and dataset.times.max() + 1 == moments
    assert ("coarse_time" in dataset.findings["code"]) == (moments < 1000)
    assert moments < 1000 or (load(table[::-1]).times == dataset.times[::-1]).all()


def test_an_autumn_term_stays_before_the_spring_of_its_school_year(load, noise):
    terms = noise.with_columns(year=2000 + np.arange(200) // 20, month=np.repeat([9, 2] * 10, 10))
    assert list(load(terms, time="year").times) == list(np.arange(200) // 20)


def test_a_date_in_parts_that_cannot_order_the_rows_is_named(load, rng, found):
    days = DAILY[:250]
    table = pd.DataFrame(
        {"year": 2021, "month": days.month, "day": days.day, "y": rng.normal(size=250).cumsum()}
    )
    assert found(load(table.sample(frac=1, random_state=0)), "possible_time_series") == ["year"]
    with pytest.raises(FoldwiseError, match="missing in 1 row"):
        load(table.assign(year=[None, *[2021] * 249]))


def test_a_kept_date_is_a_feature_and_still_orders_the_splits(load, series):
    for dataset in (load(series, keep=["day"]), load(series, keep=["day"], time="day")):
        assert dataset.spec.time == "day" and "day" in dataset.features.columns
        assert dataset.columns.filter(role="feature")["column"].to_list() == dataset.features.columns
    assert "day" not in load(series).features.columns
    with pytest.raises(FoldwiseError, match=r"Take it out of data\.keep"):
        load(series, keep=["day"], group="day")


@pytest.mark.parametrize(("name", "size"), [("spend_to_date", 1e9), ("balance_at_date", 1e7)])
def test_large_amounts_are_no_unix_time(load, rng, name, size):
    amounts = np.sort(size * rng.lognormal(0, 2, 300))
    dataset = load({name: amounts, "y": np.log(amounts) + rng.normal(0, 2, 300)})
    assert dataset.times is None and name in dataset.features.columns


def test_a_sorted_number_called_date_is_the_time_in_any_form(load, series):
    assert (
        load(series.drop("day").with_columns(date=800_102 + 3 * pl.int_range(pl.len()))).spec.time == "date"
    )


@pytest.mark.parametrize(("drift", "time"), [(0.3, "month"), (0, None)])
def test_a_dozen_dates_with_many_rows_each_can_be_a_series(load, rng, drift, time):
    month = np.repeat(np.arange(12), 40)
    table = {"month": month, "a": rng.normal(size=480), "y": drift * month + rng.normal(size=480)}
    assert load(table).spec.time == time


def test_the_hour_of_the_day_makes_no_series_of_a_year(load, rng):
    hour = rng.integers(24, size=1200)
    table = {
        "year": np.repeat([2022, 2023], 600),
        "hour": hour,
        "y": np.sin(hour / 4) + rng.normal(size=1200) / 3,
    }
    assert not [code for code in load(table).findings["code"] if "time" in code]
