"""Hand every model's jobs to the pool at once, so that no worker waits between models."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from math import prod

from foldwise.schemas.dataset import Dataset
from foldwise.schemas.errors import ModelFailed
from foldwise.tasks.fitting.cache import Cache
from foldwise.tasks.fitting.encoding import make_problem
from foldwise.tasks.fitting.fingerprint import digest, problem_key, recipe_key, split_keys
from foldwise.tasks.fitting.jobs import ModelJobs
from foldwise.tasks.fitting.plan import Plan, fits_per_split
from foldwise.tasks.fitting.pool import Pool
from foldwise.tasks.fitting.problem import Job
from foldwise.tasks.fitting.recipe import Recipe
from foldwise.tasks.fitting.splits import Split, Splits
from foldwise.tasks.stats.samples import target_of

_LEAVE_ONE_OUT_BLOCK = 25  # folds to a job
_OWN_COST = 100  # unknown, so start it early


@dataclass(frozen=True, eq=False)
class Dispatch:
    models: dict[str, ModelJobs]  # in the order in which they will finish
    workers: int

    def progress(self) -> tuple[int, int, float | None]:
        """Fits done, fits in all, and the seconds left once every model has been timed."""
        done = total = 0
        left = []
        for model in self.models.values():
            (splits, seconds), each = model.progress(), fits_per_split(model.jobs[0].recipe)
            done += each * splits
            total += each * sum(len(job.splits) for job in model.jobs)
            left.append(seconds)
        return done, total, None if None in left else sum(filter(None, left)) / self.workers


def _jobs(recipe: Recipe, splits: Splits, timeout: float | None) -> list[Job]:
    cv = [split for split in splits.all() if split.scheme == "cv"]
    size = _LEAVE_ONE_OUT_BLOCK if splits.design.method == "loocv" and not timeout else 1
    blocks: list[tuple[Split, ...]] = [tuple(cv[i : i + size]) for i in range(0, len(cv), size)]
    return [Job(recipe, block) for block in blocks + [(split,) for split in splits.all()[len(cv) :]]]


def _cost(recipe: Recipe) -> int:
    cost = _OWN_COST if recipe.own else prod(entry.cost for entry in recipe.entries)
    return cost * prod(map(len, recipe.tune.values()))


@contextmanager
def dispatch(plan: Plan, dataset: Dataset, table: object, pool: Pool) -> Iterator[Dispatch]:
    spec = plan.spec
    kinds = {recipe.frame for recipe in plan.recipes.values() if recipe.frame}
    problem = make_problem(dataset, plan.splits, target_of(dataset, spec), kinds, table)
    cache = Cache(spec.cache_dir, spec.run.cache_gb * 1e9) if spec.run.cache else None
    data_key = problem_key(problem)
    with ExitStack() as stack:
        if cache:
            stack.callback(cache.trim)
        shared = stack.enter_context(pool.share(problem))
        models, left = {}, {}
        for name in sorted(plan.recipes, key=lambda name: -_cost(plan.recipes[name])):
            recipe, model = plan.recipes[name], spec.models[name]
            jobs = _jobs(recipe, plan.splits, model.timeout)
            key = recipe_key(problem, recipe, dataset.digest, model.cache_key)
            keys = [digest(data_key, key, rows) for rows in split_keys(problem, jobs)] if key else []
            models[name] = stack.enter_context(
                closing(ModelJobs(jobs, model.timeout, cache if key else None, keys))
            )
            if name in plan.too_slow:
                models[name].fail(0, ModelFailed(plan.too_slow[name]))
            left[name] = models[name].read_cache()
        # One job of each model goes first, which times it and shows a failure early. Then the dearest go first.
        for part in (slice(1), slice(1, None)):
            for name, jobs_left in left.items():
                models[name].submit(jobs_left[part], pool, shared)
        yield Dispatch(models, len(pool.workers))
