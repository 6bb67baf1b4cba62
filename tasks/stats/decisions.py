"""Should we switch? Each challenger against the model in production."""

from collections.abc import Iterable, Mapping, Sequence
from math import isfinite
from typing import Literal

from foldwise.schemas.conclusion import Decision
from foldwise.tasks.stats.contest import Contest
from foldwise.tasks.stats.significance import Outcome
from foldwise.tasks.stats.words import gap, listed

Ruling = tuple[Literal["switch", "keep", "cannot tell"], str]


def chance_doubts(at_chance: Iterable[str]) -> dict[str, str]:
    return {model: f"{model} may be no better than chance" for model in at_chance}


def decide(
    contest: Contest, doubts: Mapping[str, str], failed: Sequence[str], baseline: str | None = None
) -> list[Decision]:
    """Best challenger first; the baseline is none. `doubts` say why beating the reference is not enough."""
    reference = contest.rules.reference
    if reference is None:
        return []
    outcomes = contest.against(reference, baseline) if reference in contest.ranks else {}
    decisions = []
    for model in dict.fromkeys([*contest.ranks, *contest.estimates, *failed]):
        if model in outcomes:
            outcome = outcomes[model]
            is_outdone = baseline in contest.ranks and contest.ranks[baseline] <= contest.ranks[model]
            doubt = doubts.get(model, "the baseline does as well" if is_outdone else None)
            decision, text = _rule(contest, model, reference, outcome, doubt)
            numbers = {"difference": outcome.difference, "p_adjusted": outcome.p_adjusted}
            known = {name: value for name, value in numbers.items() if isfinite(value)}
            decisions.append(Decision(model=model, decision=decision, text=text, **known))
        elif model not in (reference, baseline):
            absent = model if reference in contest.ranks else reference
            why = "failed" if absent in failed else f"has no {contest.label}"
            text = f"Cannot tell whether {model} is better than {reference}: {absent} {why}."
            decisions.append(Decision(model=model, decision="cannot tell", text=text))
    return decisions


def _rule(contest: Contest, model: str, reference: str, outcome: Outcome, doubt: str | None) -> Ruling:
    lead = gap(model, reference, outcome, contest.sign, "relative " * contest.relative + contest.label)
    if not outcome.tested:
        return "cannot tell", f"Cannot tell: {lead}, but these splits allow no test."
    if contest.is_win(outcome.reversed()):
        return "keep", f"Keep {reference}: {lead}."
    if contest.is_equivalent(outcome):
        return "keep", f"Keep {reference}: {lead}, so the two are practically equivalent."
    if outcome.p_value <= contest.rules.alpha < outcome.p_adjusted:
        return "cannot tell", f"Cannot tell: {lead}, which could be luck among several challengers."
    if not contest.is_win(outcome):
        return "cannot tell", f"Cannot tell: {lead}, which is not enough evidence either way."
    if doubt:
        return "cannot tell", f"Cannot tell: {lead}, but {doubt}."
    return "switch", f"Switch to {model}: {lead}."


def advice(reference: str, decisions: Sequence[Decision]) -> str:
    if switch := next((one for one in decisions if one.decision == "switch"), None):
        return switch.text
    if all(one.decision == "keep" for one in decisions):
        return f"Keep {reference}: every challenger is worse or practically equivalent."
    if all(one.p_adjusted is None for one in decisions):
        return f"Cannot tell whether to switch: no challenger could be tested against {reference}."
    untested = [one.model for one in decisions if one.p_adjusted is None]
    if all(one.decision == "keep" or one.model in untested for one in decisions):
        rest = "the rest are worse or practically equivalent"
        return f"Stay with {reference} for now: {listed(untested)} could not be tested, and {rest}."
    return f"Stay with {reference} for now: no challenger is shown to be better, though one may be."
