"""Draw the splits that all models share, and settle the rest of the plan."""

from collections.abc import Mapping

from foldwise.schemas.dataset import Dataset
from foldwise.schemas.spec import Spec
from foldwise.tasks.fitting.plan import Plan, make_plan
from foldwise.tasks.render.plan import plan_lines
from foldwise.tasks.tracking import say, task


@task("split", after="dataset")
def split_data(dataset: Dataset, spec: Spec, estimators: Mapping[str, object] | None = None) -> Plan:
    plan = make_plan(spec, dataset, estimators or {})
    say("\n".join(plan_lines(dataset, plan)))
    return plan
