"""A run's cross-validation predictions and scores, from which intervals and tests are computed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from foldwise.schemas.arrays import Array, Floats, Ints
from foldwise.schemas.dataset import Dataset
from foldwise.schemas.design import Design
from foldwise.schemas.fitted import FittedModel, Predicted
from foldwise.schemas.spec import Spec
from foldwise.tasks.stats.metrics import METRICS, Sample, Target, metrics_for
from foldwise.tasks.stats.samples import periods, resamples, sample_of, target_of
from foldwise.tasks.stats.scores import SplitScores, split_scores

DRAWS = (100, 1000)  # the fewest and the most resamples of the test rows
DRAWN_ROWS = 1_000_000  # over all resamples; a larger test set gets fewer of them


@dataclass(frozen=True, eq=False)
class Evidence:
    design: Design
    target: Target
    y: Array
    units: Ints  # the rows of one unit are resampled together
    seed: int
    predictions: dict[str, Predicted]  # of the models that did not fail
    scores: SplitScores
    _resampled: dict[tuple[str, str], Floats] = field(default_factory=dict)

    @classmethod
    def of_run(
        cls, scores: pl.DataFrame, models: Sequence[FittedModel], dataset: Dataset, design: Design, spec: Spec
    ) -> Self:
        units = np.arange(len(dataset.y)) if dataset.groups is None else dataset.groups
        if dataset.times is not None:
            units = periods(dataset.times, design.test_share)
        predictions = {model.name: model.cv for model in models if model.cv is not None}
        target = target_of(dataset, spec)
        return cls(design, target, dataset.y, units, spec.seed, predictions, split_scores(scores))

    def folds(self, model: str, metric: str) -> Floats:
        return self.scores[model, "cv", metric]

    def positions(self, repeat: int) -> slice:
        """Where one repeat lies in any model's predictions."""
        fold = next(iter(self.predictions.values())).fold
        return slice(*np.searchsorted(fold, np.array([repeat, repeat + 1]) * self.design.folds))

    def rows(self, repeat: int = 0) -> Ints:
        return next(iter(self.predictions.values())).row[self.positions(repeat)]

    def sample(self, model: str, repeat: int = 0, weights: Floats | None = None) -> Sample:
        return sample_of(self.predictions[model], self.y, self.target, self.positions(repeat), weights)

    def resampled(self, model: str, metric: str) -> Floats:
        """Scores on bootstrap draws of the first repeat's test rows. Every model gets the same draws."""
        if (model, metric) not in self._resampled:
            # These come almost free with it, because they share its counting or sorting.
            names = [
                name for name in metrics_for(self.target) if METRICS[name].needs == METRICS[metric].needs
            ]
            units = self.units[self.rows()]
            draws = int(np.clip(DRAWN_ROWS // len(units), *DRAWS))
            batches = resamples(units, draws, self.target, np.random.default_rng([self.seed, 2]))
            samples = (self.sample(model, weights=weights) for weights in batches)
            values = np.hstack([[METRICS[name](sample) for name in names] for sample in samples])
            self._resampled.update({(model, name): row for name, row in zip(names, values, strict=True)})
        return self._resampled[model, metric]
