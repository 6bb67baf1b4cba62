import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter

from foldwise.schemas.errors import FoldwiseError, SourceUnavailable


@pytest.fixture
def table(noise, rng):
    days = [date(2020, 1, 1) + timedelta(int(day)) for day in rng.integers(900, size=200)]
    return noise.with_columns(
        count=pl.Series([None, *rng.integers(9, size=199).tolist()]),
        region=rng.choice(["EU", "NA"], 200),
        day=pl.Series(days),
        seen=pl.Series([datetime(day.year, day.month, day.day, 9, 30) for day in days]),
        active=rng.random(200) < 0.5,
    )


@pytest.mark.parametrize("suffix", ["csv", "parquet", "arrow", "jsonl", "xlsx"])
def test_format_and_column_order_leave_the_digest_alone(load, table, tmp_path, suffix):
    writer = {"arrow": "ipc", "jsonl": "ndjson", "xlsx": "excel"}.get(suffix, suffix)
    getattr(table.select(table.columns[::-1]), f"write_{writer}")(tmp_path / f"t.{suffix}")
    dataset = load(tmp_path / f"t.{suffix}")
    assert dataset.features.equals(table.select(table.columns[::-1]).drop("y"))
    assert dataset.digest == load(table).digest == load(table.lazy()).digest


def test_any_change_of_a_value_changes_the_digest(load, table):
    changes = [table.with_columns(pl.col(name).reverse()) for name in table.columns]
    digests = {load(frame).digest for frame in [table, table.rename({"a": "z"}), *changes]}
    assert len(digests) == table.width + 2


def test_a_glob_stacks_its_files_with_their_partition_columns(load, noise, tmp_path):
    for part in (0, 1):
        (tmp_path / f"half={part}").mkdir()
        noise.slice(100 * part, 100).write_parquet(tmp_path / f"half={part}" / "data.parquet")
    features = load(tmp_path / "*" / "*.parquet").features
    assert features.equals(noise.drop("y").with_columns(half=pl.Series([0] * 100 + [1] * 100)))
    noise.drop("b").write_parquet(tmp_path / "half=1" / "other.parquet")
    with pytest.raises(FoldwiseError, match='do not both have "b"'):
        load(tmp_path / "*" / "*.parquet")


def test_only_a_missing_file_is_worth_a_retry(load, tmp_path):
    for name in ("none.csv", "*.parquet"):
        with pytest.raises(SourceUnavailable):
            load(tmp_path / name)
    for name in ("t.parquet", "t.arrow", "t.xlsx", "t.csv.gz", "t.jsonl", "t.arff"):
        with pytest.raises(FoldwiseError) as caught:
            load(b"not such a file at all", file=name)
        assert not isinstance(caught.value, SourceUnavailable)


def test_a_sheet_is_found_behind_notes_and_keeps_every_digit(load, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("notes").write_column(0, 0, ["read me"] * 9)
        sheet = book.add_worksheet("data")
        sheet.write(1, 1, "A title")
        rows = [
            ["x", "zip", "y"],
            [1e-12, "00501", "None"],
            ["?", "10001", "Mild"],
            [],
            [1 / 3, "00501", "Mild"],
        ]
        for at, row in enumerate([*rows, [7, "10001", "None"]]):
            sheet.write_row(3 + at, 1, row)
    dataset = load(tmp_path / "t.xlsx")
    assert dataset.features.rows() == [(1e-12, "00501"), (None, "10001"), (1 / 3, "00501"), (7, "10001")]
    assert (dataset.spec.sheet, dataset.classes) == ("data", ("Mild", "None"))
    with pytest.raises(FoldwiseError, match="row 9: 7"):
        load(tmp_path / "t.xlsx", sheet=2, checks={"x": {"max": 1}})
    with pytest.raises(FoldwiseError, match='Did you mean "data"'):
        load(tmp_path / "t.xlsx", sheet="dta")


def test_arff_keeps_declared_categories(load):
    text = (
        "% about\n@RELATION r\n@attribute 'the age' integer\n@attribute code{ 1, 2}\n@attribute y {'a, b', c}\n"
        "@data\n41,1,'a, b'\n% between\n?,2,c\n7,?,c\n9, 2, 'a, b'\n%\n"
    )
    dataset = load(text, file="t.arff")
    assert dataset.features.to_dict(as_series=False) == {
        "the age": [41, None, 7, 9],
        "code": ["1", "2", None, "2"],
    }
    assert dataset.classes == ("a, b", "c")


def test_json_lines_from_python_may_hold_nan(load):
    cells = zip(["1.5", "NaN", "-Infinity", "2"], ['"NaN here"', '"b"'] * 2, strict=True)
    dataset = load("".join(f'{{"x": {x}, "y": {y}}}\n' for x, y in cells), file="t.jsonl")
    assert (dataset.features["x"].to_list(), dataset.classes) == ([1.5, None, None, 2], ("NaN here", "b"))


def test_unusual_types_become_plain_ones(load, found):
    dataset = load({
        "money": [Decimal("1.50"), Decimal("2.25")] * 2,
        "wait": [timedelta(minutes=1), None] * 2,
        "huge": pl.Series([2**64 - 1, 1] * 2, dtype=pl.UInt64),
        "level": pl.Series(["1", "2"] * 2, dtype=pl.Enum(["2", "1"])),
        "at": pl.Series([datetime(2020, 1, 1, 5, tzinfo=UTC)] * 4).dt.convert_time_zone("Asia/Seoul"),
        "order_date": [20200131, 20200201] * 2,
        "tags": [["a"], []] * 2,
        "y": [0, 0, 1, 1],
    })  # fmt: skip
    assert dataset.features.row(0) == (
        1.5,
        60,
        str(2**64 - 1),
        "1",
        datetime(2020, 1, 1, 5),
        date(2020, 1, 31),
    )
    assert found(dataset, "nested_column") == ["tags"]


@pytest.mark.parametrize("target", ["y", "^y.*$"])
def test_no_column_name_is_a_pattern(load, noise, target):
    names = ["*", "^a.*$", "<script>dose[mg]"]
    text = noise.write_csv().replace("a,b,c,y", ",".join([*names, target]), 1)
    dataset = load(text, target=target, checks={name: {"min": -9, "unique": False} for name in names})
    assert dataset.features.columns == names and dataset.features.rows() == noise.drop("y").rows()


PANDAS_WITHOUT_PYARROW = """
import sys
sys.modules["pyarrow"] = None
from datetime import date, datetime
from pathlib import Path
import pandas as pd
from foldwise.schemas.data_spec import DataSpec
from foldwise.tasks.reading.dataset import load_dataset

frame = pd.DataFrame({
    0: pd.array([1, None, 3, 3], dtype="Int64"),
    1: pd.Categorical([10, 20, None, 10]),
    "flag": pd.array([True, None, False, True], dtype="boolean"),
    "word": ["a", None, "b", "a"],
    "mixed": [1, "x", 2.5, float("nan")],
    "real": [0.5, float("nan"), 1, 2],
    "at": pd.to_datetime(["2020-01-01 09:30", None, "2020-01-03 09:30", "2020-01-04 09:30"]).tz_localize("Asia/Seoul"),
    "day": [date(2020, 1, 2), None, date(2020, 1, 3), date(2020, 1, 3)],
    7: pd.Categorical([2, 10, 2, 10]),
})
dataset = load_dataset(DataSpec(target="7"), name="t", folder=Path(), table=frame)
assert dataset.features.row(0) == (1, "10", True, "a", "1", 0.5, datetime(2020, 1, 1, 0, 30), date(2020, 1, 2))
assert dataset.features.row(1) == (None, "20", None, None, "x", None, None, None)
assert dataset.classes == ("2", "10")
assert not {"sklearn", "scipy.stats"} & set(sys.modules)
"""


def test_pandas_needs_no_pyarrow_and_reading_no_scikit_learn():
    run = subprocess.run([sys.executable, "-c", PANDAS_WITHOUT_PYARROW], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_too_many_columns_are_refused(load):
    with pytest.raises(FoldwiseError, match="limit is 20,000"):
        load(pl.DataFrame({f"x{at}": [1] for at in range(20_001)}))


def test_a_data_dictionary_is_not_taken_for_the_table(load, noise, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        pl.DataFrame({"column": list("yabc"), "meaning": "a measurement"}).write_excel(book, "about")
        noise.write_excel(book, "rows")
    assert load(tmp_path / "t.xlsx").spec.sheet == "rows"


WHEN = pl.Series([datetime(2024, 1, day, 12) for day in (1, 2, 3, 4)])


@pytest.mark.parametrize(
    ("first", "second", "both"),
    [
        (WHEN, pl.Series([float("nan")] * 4), [*WHEN, *[None] * 4]),
        (WHEN, WHEN.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Paris"), [*WHEN] * 2),
        (WHEN, WHEN.dt.to_string("%F %T"), [*WHEN] * 2),
        (pl.Series([*"abab"], dtype=pl.Categorical), pl.Series([float("nan")] * 4), [*"abab", *[None] * 4]),
        (
            pl.Series([*"abab"], dtype=pl.Enum([*"ab"])),
            pl.Series([*"acac"], dtype=pl.Enum([*"ac"])),
            [*"ababacac"],
        ),
        (pl.Series([*"abab"], dtype=pl.Categorical), pl.Series([1, 2, 1, 2]), [*"abab1212"]),
        (WHEN - WHEN[0], (WHEN - WHEN[0]).dt.cast_time_unit("ns"), [0, 86_400, 172_800, 259_200] * 2),
        (pl.Series([[1]] * 4), pl.Series([*"abab"]), None),
    ],
)
def test_parts_that_type_a_column_differently_are_stacked_or_refused(load, tmp_path, first, second, both):
    for at, part in enumerate((first, second)):
        pl.DataFrame({"x": part, "y": ["no", "no", "yes", "yes"]}).write_parquet(tmp_path / f"{at}.parquet")
    if both is None:
        with pytest.raises(FoldwiseError, match=r'"x" has the types'):
            load(tmp_path / "*.parquet")
    else:
        assert load(tmp_path / "*.parquet", keep=["x"]).features["x"].to_list() == both
