"""The verdict on the ranking metric, in words that a manager can act on."""

from math import isfinite, nan

from foldwise.schemas.conclusion import Conclusion
from foldwise.tasks.stats.caveats import absence_notes, caveats, detectable_gap
from foldwise.tasks.stats.contest import Contest
from foldwise.tasks.stats.decisions import advice, chance_doubts, decide
from foldwise.tasks.stats.recommendation import before_choosing, recommend
from foldwise.tasks.stats.standings import Standing
from foldwise.tasks.stats.words import gap, number

NO_WINNER = "No clear winner."


def conclude(standing: Standing, corrected: float = nan) -> Conclusion:
    """`corrected` is the leader's score without the optimism of having been picked."""
    contest, reference = standing.contest, standing.contest.rules.reference
    first = before_choosing(standing) if contest.ranks else None
    decisions = decide(contest, _doubts(standing, bool(first)), standing.failed, standing.baseline)
    switching = advice(reference, decisions) if reference and decisions else None
    if not contest.ranks:
        verdict = f"{NO_WINNER} {contest.label} is undefined for every model; rank by another metric."
        notes = absence_notes(standing)
        return Conclusion(verdict=verdict, recommendation=switching, notes=notes, decisions=decisions)
    detectable = detectable_gap(standing)
    return Conclusion(
        verdict=_verdict(standing),
        recommendation=first or switching or recommend(standing),
        notes=caveats(standing, detectable, corrected),
        leader=standing.leader,
        winner=standing.winner,
        at_chance=sorted(standing.at_chance),
        test=contest.tests[0] if contest.tests and _tested_pairs(contest) else None,
        decisions=decisions,
        flag_all={one.metric: score for one, score in standing.flag_all.items() if isfinite(score)},
        detectable_gap=detectable if detectable > 0 else None,
        corrected_leader=corrected if isfinite(corrected) else None,
    )


def _doubts(standing: Standing, too_early: bool) -> dict[str, str]:
    """Why a challenger that beats the reference may still be no reason to switch. The last reason is given."""
    doubts = dict.fromkeys(standing.contest.ranks, "it is too early to choose any model") if too_early else {}
    for contest in standing.flag_all:
        outdone = standing.no_better_than_flagging_all(contest)
        doubts |= dict.fromkeys(outdone, f"flagging every row does as well on {contest.label}")
    return doubts | chance_doubts(standing.at_chance)


def _verdict(standing: Standing) -> str:
    contest, leader, rival, lead = standing.contest, standing.leader, standing.rival, standing.lead
    best = f"{'the best' if rival else 'the only'} {contest.label} ({number(contest.estimates[leader], 3)})"
    if leader == standing.baseline:
        learned = any(model not in standing.at_chance for model in contest.estimates)
        ending = "so this metric hides what the models learn" if learned else "and no model beats chance"
        ending = ending if lead.tested else "and no test is possible"
        return f"{NO_WINNER} {leader}, which ignores the features, has {best}, {ending}."
    if periods := standing.uneven_periods:
        return (
            f"{NO_WINNER} {leader} has {best}. It is ahead of the baseline in all {periods} periods, "
            "but the gaps are too few and too uneven to rule out luck."
        )
    if leader in standing.at_chance:
        return f"{NO_WINNER} {leader} has {best}, but on this evidence it may be no better than chance."
    if rival is None:
        return f"{NO_WINNER} {leader} has {best}, so there is nothing to compare it with."
    clause = gap(leader, rival, lead, contest.sign, contest.label)
    if standing.winner:
        small = ", but that gap is negligible" if contest.is_equivalent(lead) else ""
        return f"{leader} wins. {clause}{small}."
    if not contest.tests:
        return f"{NO_WINNER} {clause}, but leave-one-out allows no test; use folds for a verdict."
    if not lead.tested:
        return f"{NO_WINNER} {clause}, but these splits allow no test."
    if contest.is_equivalent(lead):
        clause += ", so the two are practically equivalent"
    elif lead.p_value <= contest.rules.alpha:
        clause += f", which could be luck among {_tested_pairs(contest)} comparisons"
    unbeaten = f" No model is shown to beat the baseline on {contest.label}."
    return f"{NO_WINNER} {clause}.{unbeaten if standing.baseline in standing.unbeaten else ''}"


def _tested_pairs(contest: Contest) -> int:
    return sum(outcome.tested for outcome in contest.family(contest.tests[0]).values())
