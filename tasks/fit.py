"""Fit every model once on every split. Each model is one task, which waits for its fits in the shared pool."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from foldwise.schemas.dataset import Dataset
from foldwise.schemas.errors import FoldwiseError, ModelFailed
from foldwise.schemas.fitted import FittedModel
from foldwise.schemas.spec import BASELINE
from foldwise.tasks.fitting.dispatch import dispatch
from foldwise.tasks.fitting.gather import failed_model, fitted_model
from foldwise.tasks.fitting.jobs import ModelJobs
from foldwise.tasks.fitting.plan import Plan
from foldwise.tasks.fitting.pool import Pool
from foldwise.tasks.progress import progress
from foldwise.tasks.tracking import log, task


@task("fit {name}", after="plan")
def fit_model(
    name: str, jobs: ModelJobs, dataset: Dataset, plan: Plan, tick: Callable[[], None]
) -> FittedModel:
    while not jobs.over.wait(0.25):
        tick()
    if jobs.errors:
        raise jobs.errors[min(jobs.errors)]
    model = fitted_model(name, jobs, dataset, plan.splits.design)
    fits = model.fits
    log(
        f"{fits.height} fits, {fits['cached'].sum()} of them from the cache; {fits['seconds'].sum():.1f} s of fitting"
    )
    return model


@contextmanager
def fit_models(dataset: Dataset, plan: Plan, pool: Pool, table: object = None) -> Iterator[list[FittedModel]]:
    """The models, in the spec's order. Their bootstrap rounds can be read until the block ends."""
    with dispatch(plan, dataset, table, pool) as running:
        models = {}
        with progress(dataset.name, running.progress) as tick:
            for name, jobs in running.models.items():
                try:
                    models[name] = fit_model(name, jobs, dataset, plan, tick)
                except ModelFailed:
                    models[name] = failed_model(name, jobs, dataset, plan.splits)
        contestants = [models[name] for name in plan.recipes if name != BASELINE] or [models[BASELINE]]
        # With gates, the run goes on with the baseline alone, so that they fail and raise their alert.
        if all(model.error for model in contestants) and (not plan.spec.gates or models[BASELINE].error):
            errors = "".join(f"\n  {model.name}: {model.error}" for model in contestants)
            raise FoldwiseError(f"Every model failed, so there is nothing to report.{errors}")
        yield [models[name] for name in plan.recipes]
