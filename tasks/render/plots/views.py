"""Frames that rearrange a run's results for one plot each. An empty frame means that there is no plot."""

import numpy as np
import polars as pl

from foldwise.schemas.result import Run
from foldwise.schemas.spec import BASELINE
from foldwise.tasks.render import facts
from foldwise.tasks.render.plots.curves import MOST_MODELS
from foldwise.tasks.stats.standings import seconds_per_fit

MOST_CLASSES = 30  # in a confusion matrix
MOST_STEPS = 120
HISTORY_RUNS, HISTORY_MODELS = 20, 4


def _ranked(run: Run) -> pl.DataFrame:
    return run.report.filter(pl.col("metric") == run.info.metrics[0]).drop_nulls("estimate")


def scores(run: Run) -> pl.DataFrame:
    return _ranked(run).select("model", "estimate", "ci_low", "ci_high", "verdict")


def differences(run: Run) -> pl.DataFrame:
    """Each model minus the leader. A beaten baseline is left out, because it would set the scale."""
    rows, deciding = facts.metric_rows(run), facts.against_leader(run).filter("decides").drop_nulls("ci_low")
    points = [
        {name: test[name] for name in ("model", "difference", "ci_low", "ci_high")}
        | {"verdict": rows[test["model"]]["verdict"]}
        for test in deciding.iter_rows(named=True)
    ]
    rivals = [point for point in points if (point["model"], point["verdict"]) != (BASELINE, "beaten")]
    return pl.DataFrame(rivals or points)


def confusion(run: Run) -> pl.DataFrame:
    if len(run.info.classes) > MOST_CLASSES:
        return pl.DataFrame()
    return run.confusion.filter(pl.col("model") == facts.leader(run)).drop("dataset")


def estimators(run: Run) -> pl.DataFrame:
    rows = _ranked(run).drop_nulls("oob").select("model", "estimate", "oob", "boot632", "boot632plus")
    return rows.filter(pl.col("model") != BASELINE)


def _quantities(run: Run, diagnostic: str, names: list[str], by_step: bool) -> pl.DataFrame:
    """One column for each quantity, best model first."""
    found = run.diagnostics.filter(
        pl.col("diagnostic") == diagnostic,
        pl.col("quantity").is_in(names),
        pl.col("step").is_null() != by_step,
    ).drop_nulls("value")
    if set(found["quantity"]) != set(names):
        return pl.DataFrame()
    index = ["model", "step"] if by_step else ["model"]
    wide = found.pivot("quantity", index=index, values="value").select(*index, *names)
    return facts.in_rank_order(run, wide.sort(index))


def squared_loss(run: Run) -> pl.DataFrame:
    return _quantities(
        run, "squared_loss", ["loss", "bias2_plus_noise", "variance"], by_step=False
    ).drop_nulls()


def zero_one_loss(run: Run) -> pl.DataFrame:
    return _quantities(run, "zero_one_loss", ["loss", "bias", "net_variance"], by_step=False).drop_nulls()


def members(run: Run) -> pl.DataFrame:
    return _quantities(run, "ensemble", ["sigma2", "rho"], by_step=False)


def _curves(frame: pl.DataFrame) -> pl.DataFrame:
    """The best few models, with every one of the first steps and then fewer and fewer."""
    kept = []
    for curve in frame.partition_by("model")[:MOST_MODELS] if frame.height else []:
        spaced = np.unique((np.linspace(0, 1, MOST_STEPS) ** 2 * (curve.height - 1)).round().astype(int))
        kept.append(curve if curve.height <= MOST_STEPS else curve[spaced])
    return pl.concat(kept) if kept else frame


def ensemble(run: Run) -> pl.DataFrame:
    return _curves(_quantities(run, "ensemble", ["predicted_variance", "observed_variance"], by_step=True))


def _boosting_losses(run: Run, error_rates: bool) -> pl.DataFrame:
    """A classifier with vote weights reports its error rate, which cannot share an axis with a log loss."""
    losses = _quantities(run, "boosting", ["train_loss", "test_loss"], by_step=True)
    voters = (
        run.diagnostics.filter(pl.col("quantity") == "alpha")["model"].to_list() if run.info.classes else []
    )
    return _curves(losses.filter(pl.col("model").is_in(voters) == error_rates)) if losses.height else losses


def boosting(run: Run) -> pl.DataFrame:
    return _boosting_losses(run, error_rates=False)


def adaboost(run: Run) -> pl.DataFrame:
    return _boosting_losses(run, error_rates=True)


def adaboost_weights(run: Run) -> pl.DataFrame:
    return _curves(_quantities(run, "boosting", ["error", "alpha"], by_step=True))


def seconds(run: Run) -> pl.DataFrame:
    return facts.in_rank_order(
        run, seconds_per_fit(run.fits).filter(pl.col("model").is_in(facts.finished(run)))
    )


def history(run: Run, metric: str) -> pl.DataFrame:
    """The latest runs of the models that matter most: the leader, the reference, the gated, the next best."""
    runs = facts.run_ids(run)[-HISTORY_RUNS:]
    watched = [facts.leader(run), run.spec.compare.reference, *(gate.model for gate in run.info.gates)]
    learners = [model for model in facts.finished(run) if model != BASELINE]
    models = list(dict.fromkeys(filter(None, [*watched, *learners])))[:HISTORY_MODELS]
    rows = run.history.filter(
        pl.col("metric") == metric, pl.col("run_id").is_in(runs), pl.col("model").is_in(models)
    ).drop_nulls("estimate")
    rows = facts.in_rank_order(run, rows).select("model", "run_id", "estimate", "ci_low", "ci_high")
    return rows if len(runs) > 1 else rows.clear()
