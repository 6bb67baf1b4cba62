import csv
import gzip
import io
from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise.schemas.errors import FoldwiseError

ROWS = st.lists(
    st.tuples(
        st.integers(-(10**8), 10**8),
        st.none() | st.integers(-5000, 5000),
        st.sampled_from(["New York", "NA", "a;b", "c, d", '5" disk', "St John's", "two\nlines", "서울"]),
        st.dates(date(1990, 1, 1), date(2040, 1, 1)),
    ),
    min_size=3,
    max_size=12,
)
ANCHOR = (123456, 7, "Paris", date(2020, 1, 31))  # settles the decimal mark and the day


@given(
    rows=ROWS,
    separator=st.sampled_from(",;\t| "),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    marks=st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\u00a0", ","), ("'", ".")]),
    missing=st.sampled_from(["NA", "?", "n/a", "NaN", "null"]),
    dates=st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y", "%B %d, %Y"]),
    above=st.sampled_from(["", "\ufeff", "Quarterly export\n\n", "\n\n", "sep={}\n"]),
    pad=st.sampled_from(["", " "]),
    trailing=st.sampled_from([[], [""]]),
    empty_rows=st.booleans(),
)
def test_any_dialect_reads_back_as_written(
    load, rows, separator, end, quoting, marks, missing, dates, above, pad, trailing, empty_rows
):
    rows = [ANCHOR, *rows]
    labels = [["no", "yes"][at % 2] for at in range(len(rows))]
    spelling = str.maketrans({",": marks[0], ".": marks[1]})
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, lineterminator="\n", quoting=quoting)
    writer.writerow([f"{pad}{name}{pad}" for name in ("price", "count", "city", "seen", "Y")] + trailing)
    for (cents, count, city, day), label in zip(rows, labels, strict=True):
        count = missing if count is None else f"{count:,}".translate(spelling)
        cells = [f"{cents / 100:,.2f}".translate(spelling), count, city, day.strftime(dates), label]
        writer.writerow([f"{pad}{cell}{pad}" for cell in cells] + trailing)
        file.write(f"\n{separator * 4}\n" * empty_rows)
    text = (above.format(separator) + file.getvalue()).replace("\n", end)

    dataset = load(text, keep=["price", "count", "city", "seen"])

    assert dataset.features.rows() == [(cents / 100, *rest) for cents, *rest in rows]
    assert dataset.target.to_list() == labels
    assert dataset.spec.target == "Y"


@given(
    rows=st.lists(
        st.tuples(st.integers(0, 999), st.sampled_from(["A11", "b-c", "x"])), min_size=4, max_size=30
    ),
    separator=st.sampled_from([",", ", ", ";", "\t", " ", "   ", "|"]),
)
def test_a_file_without_a_header_loses_no_row(load, rows, separator):
    rows = [(number + at / 64, word) for at, (number, word) in enumerate(rows)]
    text = "".join(separator.join([*map(str, row), "ab"[at % 2]]) + "\n" for at, row in enumerate(rows))
    dataset = load(text, target="column_3", keep=["column_1", "column_2"])
    assert dataset.features.rows() == rows
    assert dataset.spec.header is False


def column(load, cells, separator=";", **keys):
    lines = [f"{cell}{separator}{at % 3}{separator}{'ab'[at % 2]}" for at, cell in enumerate(cells)]
    return load("\n".join([separator.join("xzy"), *lines]), keep=["x", "z"], **keys).features["x"].to_list()


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (["1"] * 150 + ["1.5"], [1] * 150 + [1.5]),
        (["1", "NA", "?", " ", "2.5"], [1, None, None, None, 2.5]),
        (["00501", "10001", "NA", "94110"], ["00501", "10001", None, "94110"]),
        (["1" * 45, "1" * 44 + "2"] * 2, ["1" * 45, "1" * 44 + "2"] * 2),
        ([str(2**53 + 1), "1"] * 2, [2**53 + 1, 1] * 2),
        (["EU", "NA", "None", "?"], ["EU", "NA", "None", None]),
        (["$1,200.50", "-$3", "(7)", "−2", "4-"], [1200.5, -3, -7, -2, -4]),
        (["12%", "7.5%"] * 2, [12, 7.5] * 2),
        (["3 kg", "4 lb"] * 2, ["3 kg", "4 lb"] * 2),
        (["TRUE", "false", "NA", "True"], [True, False, None, True]),
        (["t", "f"] * 2, ["t", "f"] * 2),
        (["'-1'", "'1'"] * 2, [-1, 1] * 2),
        (['5" disk', "tape", '3" disk', 'a 5" b 6"'], ['5" disk', "tape", '3" disk', 'a 5" b 6"']),
        (["1.2.10", "1.3.11"] * 2, ["1.2.10", "1.3.11"] * 2),
        (["10-19", "20-29"] * 2, ["10-19", "20-29"] * 2),
        (["2020-01", "2020-02"] * 2, [date(2020, 1, 1), date(2020, 2, 1)] * 2),
        (
            [
                "2020-01-01T05:30:00+05:30",
                "2020-01-01 00:00Z",
                "1/1/2020 12:00 AM",
                "2019-12-31T19:00:01-0500",
            ],
            [datetime(2020, 1, 1)] * 3 + [datetime(2020, 1, 1, 0, 0, 1)],
        ),
    ],
)
def test_cells_mean_what_their_writer_meant(load, cells, meant):
    assert column(load, cells) == meant


def test_spaces_after_commas_leave_two_numeric_columns(load):
    dataset = load("1, 2\n3, 4\n8, 1\n", target="column 2")
    assert (dataset.features["column_1"].to_list(), list(dataset.y)) == ([1, 3, 8], [2, 4, 1])


def test_an_ambiguous_date_waits_for_day_first(load):
    cells = ["01/02/2024", "03/04/2024"] * 2
    with pytest.raises(FoldwiseError, match=r'line 2: "01/02/2024".*data\.day_first'):
        column(load, cells)
    assert column(load, cells, day_first=True)[0] == date(2024, 2, 1)
    assert column(load, cells, day_first=False)[0] == date(2024, 1, 2)


def test_two_digit_years_are_not_taken_for_days(load):
    cells = ["22-01-05", "22-01-31", "22-02-14", "23-03-01"]
    with pytest.raises(FoldwiseError, match=r"day or the year.*data\.year_first"):
        column(load, cells)
    assert column(load, cells, year_first=True)[1] == date(2022, 1, 31)
    assert column(load, cells, year_first=False)[1] == date(2031, 1, 22)
    assert column(load, ["99-01-31", "01-02-14"] * 2)[:2] == [date(1999, 1, 31), date(2001, 2, 14)]
    assert column(load, ["05/01/22", "31/01/23"] * 2)[:2] == [date(2022, 1, 5), date(2023, 1, 31)]


def test_one_mistyped_date_does_not_put_the_year_first(load):
    cells = [f"{day:02}/01/23" for day in range(1, 31)] + ["31/04/23"]
    with pytest.raises(FoldwiseError, match=r'except in 1 row .line 32: "31/04/23"'):
        column(load, cells)


def test_one_mistyped_date_does_not_overrule_day_first(load):
    cells = [f"01/{month:02}/{year}" for year in (2020, 2021, 2022) for month in range(1, 13)]
    with pytest.raises(FoldwiseError, match=r'except in 1 row .line 38: "01/13/2022"'):
        column(load, [*cells, "01/13/2022"], day_first=True)


def test_dates_that_start_in_the_year_00_ask_for_year_first(load):
    cells = [f"{year:02}-{month:02}-{2 * month + 5:02}" for year in range(21) for month in range(1, 13)]
    with pytest.raises(FoldwiseError, match=r"data\.year_first"):
        column(load, cells)


def test_a_last_row_of_sums_and_means_is_skipped_though_the_columns_have_gaps(load, rng):
    table = pl.DataFrame(rng.integers(100, 999, (40, 4)) * 1.0, schema=[*"abcy"])
    table = table.with_columns(pl.when(pl.int_range(40) % 10 > 0).then(pl.col(name)) for name in "ab")
    summary = table.select(pl.col("a", "b").mean(), pl.col("c", "y").sum())
    assert len(load(pl.concat([table, summary]).write_csv()).y) == 40


def test_two_digit_years_keep_their_order(load):
    assert [day.year for day in column(load, ["3/27/45", "3/27/60", "3/27/85", "3/27/03"])] == [
        1945,
        1960,
        1985,
        2003,
    ]


@pytest.mark.parametrize(("usual", "odd"), [("{}000", "1.92 M"), ("{}%", "0.35"), ("{} k", "900")])
def test_a_number_on_another_scale_is_refused(load, usual, odd):
    with pytest.raises(FoldwiseError, match=f'except in 1 row .line 32: "{odd}"'):
        column(load, [usual.format(n) for n in range(1, 31)] + [odd])


@pytest.mark.parametrize(
    ("last", "rows"), [(";;21,6", 6), (";21;21,6", 6), ("Gesamt;3,5;21,6", 6), (";20;21,6", 7), (";;9", 7)]
)
def test_a_last_row_of_sums_needs_no_label(load, last, rows):
    lines = [f"{'ab'[n % 2]};{n};{n},1" for n in range(1, 7)]
    dataset = load("\n".join(["kind;n;y", *lines, last]), ignore=["n"])
    assert len(dataset.y) == rows


def test_an_ambiguous_comma_waits_for_decimal(load):
    cells = ["1,395", "477"] * 2
    with pytest.raises(FoldwiseError, match=r'line 2: "1,395".*data\.decimal'):
        column(load, cells)
    assert column(load, cells, decimal=",")[0] == 1.395
    assert column(load, cells, decimal=".")[0] == 1395
    assert column(load, ['"1,395"', "477"] * 2, separator=",")[0] == 1395


def test_a_stray_word_among_numbers_is_named_with_its_line(load):
    cells = [*map(str, range(30)), "about 7"]
    with pytest.raises(FoldwiseError, match=r'line 32: "about 7".*data\.missing'):
        column(load, cells)
    assert column(load, cells, missing=["about 7", "3.0"]) == [0, 1, 2, None, *range(4, 30), None]
    assert column(load, cells, categorical=["x"]) == cells


def test_an_ignored_column_may_hold_anything(load):
    assert (
        load("x,z,y\n" + "01/02/2024,1,a\n03/04/2024,1,b\n03/04/2024,2,b\n" * 2, ignore=["x"]).features.width
        == 1
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [("1,a", "line 4 has 2 cells"), ("1,2,a,9", "line 4 has 4 cells"), ('1,2,"a', "line 4 opens a quote")],
)
def test_a_broken_line_is_named(load, line, message):
    with pytest.raises(FoldwiseError, match=f"t.csv: {message}"):
        load(f"x,z,y\n1,2,a\n2,2,b\n{line}\n3,4,b\n5,4,a\n")


def test_lines_are_counted_through_titles_and_breaks_in_cells(load):
    with pytest.raises(FoldwiseError, match="line 6: 455"):
        load('Title\n\nx,z,y\n1,"a\nb",a\n455,c,b\n', checks={"x": {"max": 100}})


def test_skipped_rows_are_reported(load, found):
    dataset = load("k,x,y\np,1,a\nq,2,b\nk,x,y\np,4,b\nq,3,a\nTotal,10,\n")
    assert dataset.features["x"].to_list() == [1, 2, 4, 3]
    assert len(found(dataset, "rows_skipped")) == 2


def test_a_label_spelled_like_the_target_is_no_header(load):
    assert len(load(",x,spam\n1,7,spam\n2,5,ham\n3,5,spam\n4,9,ham\n5,1,ham\n", target="spam").y) == 5


def test_row_names_without_a_header_cell_do_not_shift_the_columns(load):
    dataset = load('"x" "y"\n"1" 7 "a"\n"2" 5 "b"\n"3" 5 "a"\n"4" 9 "b"\n"5" 1 "b"\n')
    assert dataset.features.to_dict(as_series=False) == {"x": [7, 5, 5, 9, 1]}


def test_a_repeated_name_keeps_both_columns(load, found):
    dataset = load("x,x,y,\n1,5,a\n2,5,b\n4,6,a\n4,8,b\n")
    assert dataset.features.columns == ["x", "x_2"] and found(dataset, "renamed_column") == ["x_2"]


def test_text_is_utf8_unless_the_spec_says_otherwise(load):
    content = "°C,y\n1,a\n2,b\n4,a\n4,b\n".encode("cp1252")
    with pytest.raises(FoldwiseError, match=r"data\.encoding"):
        load(content)
    assert load(gzip.compress(content), file="t.csv.gz", encoding="cp1252").features.schema == {
        "°C": pl.Int64
    }


@pytest.mark.parametrize("text", ["", "\n \n", "x,y\n", "x,y\n,\n"])
def test_a_file_without_rows_is_refused(load, text):
    with pytest.raises(FoldwiseError, match="no rows"):
        load(text)


def test_a_pinned_separator_that_the_file_has_dropped_is_named(load, noise):
    with pytest.raises(FoldwiseError, match="the header is split by ';'"):
        load(noise.write_csv(separator=";", decimal_comma=True), separator=",", header=True)


def test_an_ambiguous_dot_among_semicolons_waits_for_decimal(load):
    cells = ["2.931", "490"] * 2
    with pytest.raises(FoldwiseError, match=r'the dot.*line 2: "2.931".*data\.decimal'):
        column(load, cells)
    assert column(load, cells, decimal=",")[0] == 2931
    assert column(load, cells, separator=",")[0] == column(load, [*cells, "0.5", "1"])[0] == 2.931


@pytest.mark.parametrize("cells", [["1,5", "-999,0"], ["$1.50", "-$999.00"]])
def test_a_missing_number_is_known_however_the_file_writes_it(load, cells):
    assert column(load, [*cells, *cells, cells[0].replace("1", "2"), cells[1]], missing=["-999"])[:2] == [
        1.5,
        None,
    ]


@pytest.mark.parametrize("month", ["12.2023", "2023.12"])
def test_a_month_with_a_dot_is_a_date_and_says_nothing_of_the_decimal_mark(load, month):
    text = "sales;rate;month;y\n" + f"1.442;2,42;{month};a\n870;3,5;{month};b\n" * 2 + "5;1,5;NA;a\n"
    features = load(text).features
    assert features.row(0)[:2] == (1442, 2.42) and str(features["month"][0]) == "2023-12-01"
    with pytest.raises(FoldwiseError, match=r'"sales", the dot'):
        load(text.replace(",", ""), ignore=["month"])


def test_columns_that_disagree_on_the_decimal_mark_are_each_read_or_refused(load):
    with pytest.raises(FoldwiseError, match=r'^[^\n]*"kg", the comma[^\n]*$'):
        load("a\tb\tkg\ty\n" + "0.5\t2,42\t2,251\ta\n1.25\t3,5\t2\tb\n" * 2)
    rows = "".join(f"0.{at};{at},5;{'ab'[at % 2]}\n" for at in range(30))
    with pytest.raises(FoldwiseError, match=r'"b" holds numbers, except.*k\.A\.'):
        load(f"a;b;y\n{rows}0.5;k.A.;a\n")
    mixed = load("a;b;y\n" + "0.5;2,42;a\n1.25;3,5;b\n" * 2, keep=["a", "b"])
    assert mixed.features.row(0) == (0.5, 2.42)


def test_whole_numbers_stay_whole_without_their_missing_marker(load):
    rows = "".join(f"{at % 7};{y}\n" for at, y in enumerate(["1", "2", "3", "-99,9"] * 5))
    assert load(f"x;y\n{rows}", missing=[-99.9]).classes == ("1", "2", "3")
