"""Read the table, check it, and stop leaks before any fit."""

from foldwise.schemas.dataset import Dataset
from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.spec import Spec
from foldwise.tasks.reading.dataset import load_dataset
from foldwise.tasks.tracking import task


@task("validate", retry=True)
def validate_data(spec: Spec, table: object = None) -> Dataset:
    """`table` takes the place of the spec's source: a frame, or a Dataset that was read before the run began."""
    if isinstance(table, Dataset):
        return table
    if spec.data is None:
        raise FoldwiseError("This spec is a batch. Give it one table, under [data].")
    return load_dataset(spec.data, name=spec.name, folder=spec.folder, table=table)
