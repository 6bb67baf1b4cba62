"""Test the models against each other, and say whether the leader is really better."""

from math import nan

from foldwise.schemas.conclusion import Conclusion
from foldwise.schemas.dataset import Dataset
from foldwise.schemas.design import Design
from foldwise.schemas.fitted import FittedModel
from foldwise.schemas.frames import Comparisons, DataFrame, Estimates, Report, Scores, build
from foldwise.schemas.spec import Spec
from foldwise.tasks.stats.evidence import Evidence
from foldwise.tasks.stats.optimism import corrected_score
from foldwise.tasks.stats.standings import hold_contests, report_rows, standing_on
from foldwise.tasks.stats.verdict import conclude
from foldwise.tasks.tracking import task


@task("compare", after="estimates")
def compare_models(
    scores: DataFrame[Scores],
    estimates: DataFrame[Estimates],
    models: list[FittedModel],
    dataset: Dataset,
    design: Design,
    spec: Spec,
) -> tuple[DataFrame[Comparisons], DataFrame[Report], Conclusion]:
    shown = spec.score.metrics
    evidence = Evidence.of_run(scores, models, dataset, design, spec)
    contests = hold_contests(evidence, estimates, spec.compare, shown[0])
    standing = standing_on(shown[0], contests, estimates, models, evidence)
    contenders = {model: standing.contest.estimates[model] for model in standing.unbeaten}
    corrected = corrected_score(evidence, shown[0], contenders) if contenders else nan
    return (
        build(
            Comparisons, [row for metric in shown for row in contests[metric].rows()], dataset=dataset.name
        ),
        build(Report, report_rows(estimates, contests, standing, shown), dataset=dataset.name),
        conclude(standing, corrected),
    )
