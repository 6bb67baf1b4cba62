"""What a run is about to do, in lines of text."""

from foldwise.schemas.dataset import Dataset
from foldwise.tasks.fitting.plan import Plan
from foldwise.tasks.stats.words import plural


def plan_lines(dataset: Dataset, plan: Plan) -> list[str]:
    lines = [
        f"{dataset.name}: {len(dataset.y):,} rows, {plural(dataset.features.width, 'feature')}; "
        f"{plan.splits.design}; {len(plan.recipes)} models, {plan.fits:,} fits",
        *(f"  {choice.key} = {choice.value}  ({choice.reason})" for choice in plan.choices),
        *(
            f"  {severity}: {text}"
            for severity, text in dataset.findings.select("severity", "message").iter_rows()
        ),
        *(f"  warning: {name} is {reason}" for name, reason in plan.too_slow.items()),
        *(f"  serious: {warning}" for warning in plan.warnings),
    ]
    # A name in the table must not steer the terminal.
    return ["".join(c if c.isprintable() else " " for c in line) for line in lines]
