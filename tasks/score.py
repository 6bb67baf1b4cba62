"""Score every model on every split."""

from foldwise.schemas.dataset import Dataset
from foldwise.schemas.design import Design
from foldwise.schemas.fitted import FittedModel
from foldwise.schemas.frames import Confusion, DataFrame, Scores
from foldwise.schemas.spec import Spec
from foldwise.tasks.stats.metrics import metrics_for
from foldwise.tasks.stats.samples import target_of
from foldwise.tasks.stats.scores import confusion_frame, score_frame
from foldwise.tasks.tracking import task


@task("score", after="models")
def score_predictions(
    models: list[FittedModel], dataset: Dataset, design: Design, spec: Spec
) -> tuple[DataFrame[Scores], DataFrame[Confusion]]:
    target = target_of(dataset, spec)
    names = list(dict.fromkeys([*spec.score.metrics, *metrics_for(target)]))  # the ranking metric first
    scores = score_frame(models, dataset, design, target, names)
    return scores, confusion_frame(models, dataset, design, target)
