import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from foldwise.tasks.fitting.encoding import encode_features
from foldwise.tasks.fitting.features import Preparation


@given(st.integers(0, 10**6), st.integers(1, 120), st.floats(0, 1), st.booleans())
def test_preparation_gives_scikit_learns_matrix(seed, levels, missing, scaled):
    rng = np.random.default_rng(seed)
    numbers = np.where(rng.random((300, 2)) < [missing, 0.01], np.nan, rng.normal(5, 3, (300, 2)))
    labels = np.array([f"l{int(levels * u**2):03}" for u in rng.random(300)])[:, None]
    padding = 50_000  # rows that no split uses, on which a category may take 50 columns
    frame = pl.DataFrame({"z": labels[:, 0], "b": numbers[:, 1], "a": numbers[:, 0]}).fill_nan(None)
    frame = pl.concat([frame, frame[[0] * padding]])
    train, test = np.sort(rng.integers(0, 200, 200)), np.arange(200, 300)

    imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True).fit(
        numbers[train]
    )
    scaler = StandardScaler(with_mean=scaled, with_std=scaled).fit(imputer.transform(numbers[train]))
    encoder = OneHotEncoder(min_frequency=2, max_categories=50, handle_unknown="infrequent_if_exist")
    one_hot = encoder.fit(labels[train]).transform(labels[test]).toarray()
    expected = np.hstack([scaler.transform(imputer.transform(numbers[test])), one_hot])

    found = Preparation(encode_features(frame), train, "scaled" if scaled else "plain")(test)
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_a_category_of_50_000_levels_makes_at_most_50_columns():
    frame = pl.DataFrame({"shop": np.arange(100_000) % 50_000}).cast(pl.String)
    rows = np.arange(100_000)
    assert Preparation(encode_features(frame), rows, "float32")(rows).shape == (100_000, 50)


def test_a_short_table_keeps_its_142_countries_apart():
    frame, rows = pl.DataFrame({"country": np.arange(1704) % 142}).cast(pl.String), np.arange(1704)
    assert Preparation(encode_features(frame), rows, "float32")(rows).shape == (1704, 142)
