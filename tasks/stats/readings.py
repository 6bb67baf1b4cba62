"""The diagnostics in plain words. The cut-offs are our own rules of thumb."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from foldwise.schemas.frames import DataFrame, Diagnostics, Report
from foldwise.schemas.result import Reading
from foldwise.schemas.spec import BASELINE, ModelSpec

CLOSE_TO_BEST = 1.1  # a loss within 10% of the lowest
NEGLIGIBLE_ERROR_RATE = 0.01
MUCH_VARIANCE, MUCH_GROSS_VARIANCE = 1 / 3, 0.55  # of the squared loss, and of the 0-1 loss
WORTH_MORE_MEMBERS = 0.02  # of the squared loss
CURVE_MOVES = 0.02

Values = dict[tuple[str, int | None], float]  # by quantity and step


class Losses(NamedTuple):
    out_of_bag: float
    variance: float
    training: float
    unsteady: bool


def read_diagnostics(
    diagnostics: DataFrame[Diagnostics], report: DataFrame[Report], models: Mapping[str, ModelSpec]
) -> list[Reading]:
    # A threshold adds wrong labels on purpose. Class weights skew the probabilities too, so no loss fits them.
    # Such a model is not judged by that loss, but can still have the lowest.
    moved = [name for name, model in models.items() if model.threshold is not None]
    weighted = [name for name, model in models.items() if _weighs_classes(model)]
    found: dict[str, dict[str, Values]] = defaultdict(lambda: defaultdict(dict))
    for row in diagnostics.drop_nulls("value").iter_rows(named=True):
        found[row["diagnostic"]][row["model"]][row["quantity"], row["step"]] = row["value"]
    apparent = {
        (model, metric): value for model, metric, value in report["model", "metric", "apparent"].rows()
    }
    squared = {
        model: Losses(
            terms["loss", None],
            terms["variance", None],
            apparent.get((model, "mse")) or apparent.get((model, "brier")) or 0.0,
            terms["variance", None] > MUCH_VARIANCE * terms["loss", None],
        )
        for model, terms in found["squared_loss"].items()
    }
    # Labels come first: every classifier has them, and poor calibration does not blur their errors.
    labels = {
        model: Losses(
            terms["loss", None],
            terms["net_variance", None],
            1 - apparent[model, "accuracy"],
            terms["gross_variance", None] > MUCH_GROSS_VARIANCE * terms["loss", None],
        )
        for model, terms in found["zero_one_loss"].items()
    }
    tiny = (
        NEGLIGIBLE_ERROR_RATE
        if labels
        else 1e-6 * max((loss.out_of_bag for loss in squared.values()), default=0)
    )
    judged_by = dict.fromkeys(squared, squared) | {model: labels for model in labels if model not in moved}
    return [
        *(
            _fit(model, judged_by[model], tiny, model in moved)
            for model in labels | squared
            if model in judged_by and model not in (BASELINE, *weighted)
        ),
        *(
            _ensemble(model, values, found["squared_loss"][model])
            for model, values in found["ensemble"].items()
            if ("rho", None) in values and model in found["squared_loss"]
        ),
        *(
            _boosting(model, values)
            for model, values in found["boosting"].items()
            if ("test_loss", 1) in values
        ),
    ]


def _weighs_classes(model: ModelSpec) -> bool:
    return any(
        key.endswith(("class_weight", "scale_pos_weight", "is_unbalance"))
        and str(value).lower() not in ("none", "false")
        for key, value in (model.params | model.tune).items()
    )


def _fit(model: str, losses: dict[str, Losses], tiny: float, has_threshold: bool) -> Reading:
    best = min(losses, key=lambda name: losses[name].out_of_bag)
    loss, variance, training, unsteady = losses[model]
    gap = loss - losses[best].out_of_bag
    behind = gap > tiny and loss > CLOSE_TO_BEST * losses[best].out_of_bag
    if behind and variance - losses[best].variance >= gap / 2:
        label, text = (
            "overfits",
            f"It errs more than {best}, mostly because its answers swing with its training rows.",
        )
    elif loss > tiny and unsteady:
        label, text = "overfits", "Much of its error comes from answers that swing with its training rows."
    elif behind and training < losses[best].training - tiny:
        label, text = "overfits", f"It fits its training rows better than {best}, but errs more on new ones."
    elif behind and training > loss / 2:
        label, text = "underfits", f"It errs more than {best}, and errs on its own training rows too."
    elif behind:
        label, text = (
            "neither",
            f"It fits its training rows and is fairly steady, but {best} suits this table better.",
        )
    else:
        label, text = "neither", "Its error is near the lowest here, and little of it is variance."
    if has_threshold:
        text += " This is by squared loss, since its threshold adds wrong labels on purpose."
    return Reading(model=model, topic="fit", label=label, text=text)


def _ensemble(model: str, values: Values, terms: Values) -> Reading:
    members, rho = max(step for _, step in values if step), values["rho", None]
    variance_share = terms["variance", None] / terms["loss", None] if terms["loss", None] else 0.0
    removable = variance_share * (1 - rho) / (1 + (members - 1) * rho)
    helps = removable > WORTH_MORE_MEMBERS
    return Reading(
        model=model,
        topic="ensemble",
        label="add members" if helps else "enough members",
        text=f"Its {members} members have a correlation of {rho:.2f}. "
        f"More of them would cut its squared loss by {'about' if helps else 'only'} {removable:.1%}.",
    )


def _boosting(model: str, values: Values) -> Reading:
    curve = {step: value for (quantity, step), value in values.items() if quantity == "test_loss" and step}
    last, best = max(curve), min(curve, key=curve.__getitem__)
    earlier = curve[max((step for step in curve if step <= 0.75 * last), default=1)]
    if curve[last] > (1 + CURVE_MOVES) * curve[best] and best <= 0.75 * last:
        label, text = (
            "too many rounds",
            f"Its test loss is lowest at round {best} of {last}, and rises after it.",
        )
    elif curve[last] < (1 - CURVE_MOVES) * earlier:
        label, text = "add rounds", f"Its test loss is still falling at round {last}."
    else:
        label, text = "enough rounds", f"Its test loss has levelled off by round {last}."
    return Reading(model=model, topic="boosting", label=label, text=text)
