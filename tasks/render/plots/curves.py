"""Frames computed from held-out predictions. Each is a grid or a set of bins, so none holds a raw row."""

from collections.abc import Callable

import numpy as np
import polars as pl

from foldwise.schemas.arrays import Array, Floats
from foldwise.schemas.result import Run
from foldwise.schemas.spec import BASELINE
from foldwise.tasks.render import facts
from foldwise.tasks.stats.metrics import ratio

MOST_MODELS = 7  # as many as there are safe colours
ENOUGH_PREDICTIONS = 50_000  # of one model: further repeats would not move a curve visibly
LEAST_ROWS_IN_BIN = 5
STEPS = np.linspace(0, 1, 101)
FALSE_ALARMS = STEPS**2  # dense near 0, where a good model's curve bends


def scored_models(run: Run) -> list[str]:
    """The best models that give class scores. The baseline's curve is the line of chance."""
    scored = set(run.predictions["model"].filter(run.predictions["class_scores"].is_not_null()).unique())
    return [model for model in facts.finished(run) if model in scored and model != BASELINE][:MOST_MODELS]


def _held_out(run: Run, model: str) -> pl.DataFrame:
    design, rows = run.info.design, run.predictions.filter(pl.col("model") == model)
    repeats = max(1, ENOUGH_PREDICTIONS * design.repeats // max(rows.height, 1))
    return rows.filter(pl.col("fold") // design.folds < repeats)


def _truth_and_scores(run: Run, rows: pl.DataFrame) -> tuple[Array, Floats]:
    """Both as rows × classes. With a positive class, that is the only one."""
    labels = list(run.info.classes)
    truth = rows["truth"].cast(pl.Enum(labels)).to_physical().to_numpy()
    scores = rows["class_scores"].list.to_array(len(labels)).to_numpy()
    shown = [at for at, label in enumerate(labels) if run.info.positive in (None, label)]
    return truth[:, None] == shown, scores[:, shown]


def _flagged(hits: Array, scores: Floats) -> tuple[Floats, Floats]:
    """True and false positives as the threshold falls through each distinct score."""
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.r_[scores[order][1:] != scores[order][:-1], True])
    true = hits[order].cumsum()[ends].astype(float)
    return true, ends + 1 - true


def _mean_curves(run: Run, curve: Callable[[Floats, Floats], Floats]) -> dict[str, Floats]:
    """Each model's curve, averaged over the classes, each against the rest."""
    curves = {}
    for model in scored_models(run):
        hits, scores = _truth_and_scores(run, _held_out(run, model))
        mixed = np.flatnonzero(hits.any(axis=0) & ~hits.all(axis=0)).tolist()
        if mixed:
            curves[model] = np.mean([curve(*_flagged(hits[:, c], scores[:, c])) for c in mixed], axis=0)
    return curves


def _stack(frames: dict[str, pl.DataFrame]) -> pl.DataFrame:
    named = [frame.select(pl.lit(model).alias("model"), pl.all()) for model, frame in frames.items()]
    return pl.concat(named).fill_nan(None) if named else pl.DataFrame()


def roc(run: Run) -> pl.DataFrame:
    def recall(true: Floats, false: Floats) -> Floats:
        return np.r_[0, np.interp(FALSE_ALARMS, np.r_[0, false / false[-1]], np.r_[0, true / true[-1]])]  # type: ignore[no-any-return]

    curves, x = _mean_curves(run, recall), np.r_[0, FALSE_ALARMS]
    return _stack(
        {model: pl.DataFrame({"false_positive_rate": x, "recall": y}) for model, y in curves.items()}
    )


def precision_recall(run: Run) -> pl.DataFrame:
    def precision(true: Floats, false: Floats) -> Floats:
        # The first threshold to reach each recall: a straight line between thresholds would flatter.
        return ratio(true, true + false)[np.searchsorted(true / true[-1], STEPS[1:] - 1e-12)]

    curves = _mean_curves(run, precision)
    return _stack({model: pl.DataFrame({"recall": STEPS[1:], "precision": y}) for model, y in curves.items()})


def threshold(run: Run) -> pl.DataFrame:
    """What the best scoring model would do if it flagged the rows whose score reaches each threshold."""
    models = scored_models(run)
    if run.info.positive is None or not models:
        return pl.DataFrame()
    hits, scores = _truth_and_scores(run, _held_out(run, models[0]))
    hits, scores = hits[:, 0], scores[:, 0]
    low, high = (0, 1) if models[0] in run.info.probabilistic else np.quantile(scores, [0.01, 0.99])
    cuts = low + (high - low) * STEPS[1:-1]
    true, flagged = (len(some) - np.searchsorted(np.sort(some), cuts) for some in (scores[hits], scores))
    curve = {
        "threshold": cuts,
        "precision": ratio(true, flagged),
        "recall": ratio(true, np.array(hits.sum())),
        "f1": ratio(2 * true, flagged + hits.sum()),
    }
    return _stack({models[0]: pl.DataFrame(curve)})


def _bins(of_row: Array, rows: pl.DataFrame) -> list[tuple[Array, int]]:
    """Each bin's mask and number of distinct rows, without the bins that would give a row away."""
    masks = (of_row == at for at in np.unique(of_row))
    sized = ((mask, rows["row"].filter(mask).n_unique()) for mask in masks)
    return [(mask, size) for mask, size in sized if size >= LEAST_ROWS_IN_BIN]


def calibration(run: Run) -> pl.DataFrame:
    """The probability of the positive class, or else of the likeliest, against how often it came true."""
    points = []
    for model in scored_models(run):
        if model in run.info.probabilistic:
            rows = _held_out(run, model)
            hits, scores = _truth_and_scores(run, rows)
            came_true, claimed = hits[np.arange(len(hits)), scores.argmax(axis=1)], scores.max(axis=1)
            points += [
                {
                    "model": model,
                    "predicted": claimed[at].mean(),
                    "observed": came_true[at].mean(),
                    "rows": size,
                }
                for at, size in _bins((claimed * 10).astype(int).clip(0, 9), rows)
            ]
    return pl.DataFrame(points)


def residuals(run: Run) -> pl.DataFrame:
    """The leader's actual minus predicted values, in bins of the prediction that hold about equal shares."""
    if run.info.classes:
        return pl.DataFrame()
    model = facts.leader(run)
    rows = _held_out(run, model)
    predicted, actual = rows["prediction"].to_numpy(), rows["truth"].to_numpy()
    bins = int(np.clip(rows["row"].n_unique() // 20, 2, 20))
    of_row = np.searchsorted(np.sort(predicted), predicted) * bins // len(predicted)
    points = []
    for at, size in _bins(of_row, rows):
        misses = actual[at] - predicted[at]
        low, high = np.quantile(misses, [0.1, 0.9])
        points.append((model, predicted[at].mean(), misses.mean(), low, high, size))
    return pl.DataFrame(points, ["model", "predicted", "mean", "p10", "p90", "rows"], orient="row")


def residual_sizes(run: Run) -> pl.DataFrame:
    """A histogram of the leader's residuals. The outer bins take in the most extreme 1%."""
    if run.info.classes:
        return pl.DataFrame()
    model = facts.leader(run)
    rows = _held_out(run, model)
    misses = (rows["truth"] - rows["prediction"]).to_numpy()
    reach = float(np.quantile(np.abs(misses), 0.99))
    if not reach or rows["row"].n_unique() < 4 * LEAST_ROWS_IN_BIN:
        return pl.DataFrame()
    counts, edges = np.histogram(misses.clip(-reach, reach), bins=21, range=(-reach, reach))
    return _stack({model: pl.DataFrame({"from": edges[:-1], "to": edges[1:], "share": counts / len(misses)})})
