import numpy as np
import polars as pl
import pytest

from foldwise.schemas.data_spec import DataSpec
from foldwise.tasks.reading.dataset import load_dataset


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    """Load CSV text, bytes, a path, a dict of columns or a frame, with the target "y" unless told otherwise.

    Every load is repeated with the pinned spec, which must give the same Dataset.
    """
    scratch = tmp_path_factory.mktemp("reading")

    def load(source=None, *, file="t.csv", folder=scratch, **keys):
        table = pl.DataFrame(source) if isinstance(source, dict) else source
        if isinstance(source, str | bytes):
            (scratch / file).write_bytes(source.encode() if isinstance(source, str) else source)
            source = scratch / file
        if hasattr(source, "is_absolute"):
            table, keys["path"] = None, str(source)
        dataset = load_dataset(DataSpec(**{"target": "y"} | keys), name="t", folder=folder, table=table)
        pinned = DataSpec(**dataset.spec.model_dump())
        again = load_dataset(pinned, name="t", folder=folder, table=table)
        assert (again.digest, again.spec, again.positive) == (dataset.digest, pinned, dataset.positive)
        assert again.findings.filter(severity="serious").equals(dataset.findings.filter(severity="serious"))
        return dataset

    return load


@pytest.fixture(scope="session")
def found():
    """The columns that a dataset's findings of one code are about."""
    return lambda dataset, code: dataset.findings.filter(code=code)["column"].to_list()


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def noise(rng):
    """200 rows in which nothing predicts the two classes."""
    columns = {name: rng.normal(size=200).round(4) for name in "abc"}
    return pl.DataFrame(columns | {"y": rng.choice(["no", "yes"], 200)})
