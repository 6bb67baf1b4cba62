"""The whole pipeline. Each model is fitted once on each split; the rest is arithmetic on its predictions."""

from datetime import UTC, datetime

from foldwise.schemas.study import Study
from foldwise.tasks.compare import compare_models
from foldwise.tasks.diagnose import diagnose_models
from foldwise.tasks.estimate import estimate_scores
from foldwise.tasks.fit import fit_models
from foldwise.tasks.fitting.pool import Pool
from foldwise.tasks.gate import check_gates
from foldwise.tasks.publish import publish
from foldwise.tasks.render.evaluation import Evaluation
from foldwise.tasks.report import write_report
from foldwise.tasks.score import score_predictions
from foldwise.tasks.split import split_data
from foldwise.tasks.validate import validate_data


def evaluation(study: Study, pool: Pool) -> Evaluation:
    started = datetime.now(UTC)
    dataset = validate_data(study.spec, study.dataset or study.table)
    plan = split_data(dataset, study.spec, study.estimators)
    spec, design = plan.spec, plan.splits.design

    with fit_models(dataset, plan, pool, study.table) as models:
        scores, confusion = score_predictions(models, dataset, design, spec)
        estimates = estimate_scores(scores, models, dataset, design, spec)
        comparisons, report, conclusion = compare_models(scores, estimates, models, dataset, design, spec)
        diagnostics = diagnose_models(models, dataset)

    gates = check_gates(report, conclusion, dataset, plan)
    run = write_report(
        dataset, plan, models, conclusion, gates, started,
        scores=scores, confusion=confusion, comparisons=comparisons, diagnostics=diagnostics, report=report,
    )  # fmt: skip
    publish(run)
    return run
