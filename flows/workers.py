"""Pick the pool that a spec asks for."""

from importlib.util import find_spec

from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.spec import RunSpec
from foldwise.tasks.fitting.local_pool import LocalPool
from foldwise.tasks.fitting.pool import Pool


def open_pool(run: RunSpec) -> Pool:
    if not run.dask:
        return LocalPool(run.jobs)
    if not find_spec("distributed"):
        raise FoldwiseError('run.dask needs Dask. Install foldwise with its "dask" extra.')
    from foldwise.tasks.fitting.dask_pool import DaskPool

    return DaskPool(run.dask, run.jobs)
