"""Which model to choose, or what to do before choosing."""

import re
from math import inf

from foldwise.schemas.conclusion import Conclusion
from foldwise.schemas.result import GateResult
from foldwise.tasks.stats.standings import Standing
from foldwise.tasks.stats.words import listed, number

ERRATIC = 2  # times the gap of the nearest beaten model, and times the spread of the leader
NONE_BEATS_CHANCE = (
    "No model is shown to beat chance: get more rows or better features, or compare fewer models."
)


def _none_beats_chance(standing: Standing) -> bool:
    return all(model in standing.at_chance for model in standing.contest.estimates)


def before_choosing(standing: Standing) -> str | None:
    """What to do first, whether or not there is a reference."""
    return _outdone_by_flagging_all(standing) or _more_periods(standing.uneven_periods)


def _more_periods(periods: int) -> str | None:
    if not periods:
        return None
    return (
        f"Test on more periods before you choose: set split.folds = {3 * periods} or, "
        "if the dates are too few for that, get finer dates or a longer history."
    )


def _outdone_by_flagging_all(standing: Standing) -> str | None:
    """The baseline flags no row of a rare class. When misses are dear, flagging every row is the rule to beat."""
    wait = "Switch to no other model" if standing.contest.rules.reference else "Choose no model"
    for contest, score in standing.flag_all.items():
        if standing.leader in standing.no_better_than_flagging_all(contest):
            best = next(iter(contest.ranks))
            remedy = f'{wait} yet. Compare them with threshold = "tune" on each, ranked by {contest.label}.'
            if _none_beats_chance(standing):
                remedy = NONE_BEATS_CHANCE
            elif contest.tops(best, score):
                remedy = f"{best} scores {number(contest.estimates[best], 3)}. {remedy}"
            return (
                f"Flagging every row, with no model, would score {number(score, 3)} {contest.label}, which "
                f"{standing.leader} does not beat. {remedy}"
            )
    return None


def recommend(standing: Standing) -> str | None:
    contest, leader = standing.contest, standing.leader
    if not standing.lead.tested:
        return None
    if _none_beats_chance(standing):
        return NONE_BEATS_CHANCE
    if leader == standing.baseline:
        return f"Do not choose by {contest.label} here: it rewards ignoring the features."
    if leader in standing.at_chance or standing.baseline in standing.unbeaten:
        return f"This run has too little evidence to choose by {contest.label}: get more rows, or compare fewer models."
    # A model that is beaten by a negligible gap is as good a choice as one that is unbeaten.
    choices = [
        model
        for model in contest.ranks
        if model not in standing.at_chance
        and (model in standing.unbeaten or contest.is_equivalent(contest.between(leader, model)))
    ]
    if len(choices) == 1:
        others = listed(standing.unbeaten[1:] or [""])
        return f"Choose {leader}" + f": unlike {others}, it is shown to beat chance" * bool(others) + "."
    return _best_bet(standing, choices)


def _is_erratic(standing: Standing, model: str) -> bool:
    """Whether only noise keeps a contender in: it trails the leader by far more than a beaten model does."""
    contest, leader, spreads = standing.contest, standing.leader, standing.spreads
    if not spreads or contest.is_equivalent(contest.between(leader, model)):
        return False
    gaps = {other: abs(contest.estimates[leader] - contest.estimates[other]) for other in contest.ranks}
    nearest_beaten = min((gaps[m] for m in gaps if standing.verdict_of(m) == "beaten"), default=inf)
    return spreads[model] > ERRATIC * spreads[leader] and gaps[model] > ERRATIC * nearest_beaten


def _best_bet(standing: Standing, choices: list[str]) -> str:
    """Among several choices, of which the leader is the first."""
    erratic = [model for model in choices if _is_erratic(standing, model)]
    close = [model for model in choices if model not in erratic]
    bet = f"{standing.leader} is the best bet"
    bet += f", but this run does not rule out {listed(close[1:], 'or')}." if close[1:] else "."
    if close[1:] and standing.seconds:
        bet += f" Of these, the cheapest to fit is {min(close, key=lambda m: standing.seconds.get(m, 0))}."
    if erratic:
        bet += (
            f" Only scores that vary from split to split keep {listed(erratic)} in contention: "
            "a model that comes much closer is beaten."
        )
    return bet


def mindful_of_gates(conclusion: Conclusion, gates: list[GateResult], reference: str | None) -> Conclusion:
    """The recommendation is the line that gets forwarded, so it must not hide its own model's failed gate."""
    advice = conclusion.recommendation
    if not advice:
        return conclusion
    failing = dict.fromkeys(gate.model for gate in gates if not gate.passed)
    if reference:
        chosen = next((one.model for one in conclusion.decisions if one.decision == "switch"), reference)
        named = [model for model in failing if model == chosen]
    else:
        named = [model for model in failing if re.search(rf"(?<![\w-]){re.escape(model)}(?![\w-])", advice)]
    if not named:
        return conclusion
    words = f"{advice} Note that {listed(named)} {'fail' if named[1:] else 'fails'} a gate."
    return conclusion.model_copy(update={"recommendation": words})
