"""The diagnostics in plain words. The cut-offs are our own rules of thumb."""

from collections import defaultdict

from foldwise.schemas.frames import DataFrame, Diagnostics
from foldwise.schemas.result import Reading

CLOSE_TO_BEST = 1.1  # a loss within 10% of the lowest
NEGLIGIBLE_ERROR_RATE = 0.01
MOSTLY_VARIANCE = {"zero_one_loss": 0.55, "squared_loss": 1 / 3}  # as a share of the loss
WORTH_MORE_MEMBERS = 0.1  # of the ensemble's variance
CURVE_MOVES = 0.02

Values = dict[tuple[str, int | None], float]  # by quantity and step


def read_diagnostics(diagnostics: DataFrame[Diagnostics]) -> list[Reading]:
    found: dict[str, dict[str, Values]] = defaultdict(lambda: defaultdict(dict))
    for row in diagnostics.drop_nulls("value").iter_rows(named=True):
        found[row["diagnostic"]][row["model"]][row["quantity"], row["step"]] = row["value"]
    # Labels are common to all classifiers, and their errors are not confounded with poor calibration.
    loss = "zero_one_loss" if found["zero_one_loss"] else "squared_loss"
    return [
        *(_fit(model, found[loss], loss) for model in found[loss] if model != "baseline"),
        *(_ensemble(model, values) for model, values in found["ensemble"].items() if ("rho", None) in values),
        *(
            _boosting(model, values)
            for model, values in found["boosting"].items()
            if ("test_loss", 1) in values
        ),
    ]


def _fit(model: str, terms: dict[str, Values], kind: str) -> Reading:
    spread = "gross_variance" if kind == "zero_one_loss" else "variance"
    best = min(terms, key=lambda name: terms[name]["loss", None])
    loss, variance = terms[model]["loss", None], terms[model][spread, None]
    gap, variance_gap = loss - terms[best]["loss", None], variance - terms[best][spread, None]
    tiny = (
        NEGLIGIBLE_ERROR_RATE
        if kind == "zero_one_loss"
        else 1e-6 * terms.get("baseline", terms[best])["loss", None]
    )
    behind = gap > tiny and loss > CLOSE_TO_BEST * terms[best]["loss", None]
    if behind and variance_gap < gap / 2:
        label, text = (
            "underfits",
            f"It errs more than {best}, and in much the same way whichever rows it learns from.",
        )
    elif behind:
        label, text = (
            "overfits",
            f"It errs more than {best}, mostly because its answers swing with its training rows.",
        )
    elif loss > tiny and variance > MOSTLY_VARIANCE[kind] * loss:
        label, text = "overfits", "Much of its error comes from answers that swing with its training rows."
    else:
        label, text = "neither", "Its error is near the lowest here, and its answers are steady."
    return Reading(model=model, topic="fit", label=label, text=text)


def _ensemble(model: str, values: Values) -> Reading:
    members, rho = max(step for _, step in values if step), values["rho", None]
    removable = (1 - rho) / (1 + (members - 1) * rho)
    helps = removable > WORTH_MORE_MEMBERS
    return Reading(
        model=model,
        topic="ensemble",
        label="add members" if helps else "enough members",
        text=f"Its {members} members have a correlation of {rho:.2f}. More members could remove "
        + (f"up to {removable:.0%} of its variance." if helps else f"only {removable:.0%} of its variance."),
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
