"""The verdict on the ranking metric, in words that a manager can act on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, isfinite, nan

from foldwise.schemas.conclusion import Conclusion
from foldwise.tasks.stats.contest import Contest
from foldwise.tasks.stats.decisions import advice, decide
from foldwise.tasks.stats.designs import TEST_LABELS
from foldwise.tasks.stats.metrics import METRICS
from foldwise.tasks.stats.significance import Outcome
from foldwise.tasks.stats.words import gap, listed, number, percent

NO_WINNER = "No clear winner."
ERRATIC = 2  # times the gap of the nearest beaten model, and times the spread of the leader
RECALL_ALONE = (
    "Flagging every row would give a recall of 1, so read it beside precision, or rank by F2 or cost."
)


@dataclass(frozen=True, eq=False)
class Standing:
    """A contest, and what else a run knows of its models. Imported scores know none of that."""

    contest: Contest
    baseline: str | None = None
    at_chance: Collection[str] = ()  # the models that are not shown to use the features
    failed: Sequence[str] = ()
    seconds: Mapping[str, float] = field(default_factory=dict)  # for one fit
    spreads: Mapping[str, float] = field(default_factory=dict)  # of the splits' scores
    # The score of calling every row positive, in the contests where that is a fair rival.
    flag_all: Mapping[Contest, float] = field(default_factory=dict)

    @cached_property
    def unbeaten(self) -> list[str]:
        return self.contest.unbeaten()

    @property
    def leader(self) -> str:
        return self.unbeaten[0]

    @cached_property
    def rival(self) -> str | None:
        """The best model that still contends with the leader, or else the best of the beaten."""
        return next((m for m in [*self.unbeaten, *self.contest.ranks] if m != self.leader), None)

    @property
    def lead(self) -> Outcome:
        return self.contest.between(self.leader, self.rival) if self.rival else Outcome()

    @property
    def winner(self) -> str | None:
        alone = len(self.unbeaten) == 1 and self.rival is not None
        return self.leader if alone and self.leader not in self.at_chance else None

    def verdict_of(self, model: str) -> str:
        if model in self.failed:
            return "failed"
        if not self.contest.is_tested(model):
            return "untested"
        return "winner" if model == self.winner else "contender" if model in self.unbeaten else "beaten"


def conclude(standing: Standing, corrected: float = nan) -> Conclusion:
    """`corrected` is the leader's score without the optimism of having been picked."""
    contest, reference = standing.contest, standing.contest.rules.reference
    decisions = decide(contest, standing.at_chance, standing.failed, standing.baseline)
    switching = advice(reference, decisions) if reference and decisions else None
    if not contest.ranks:
        verdict = f"{NO_WINNER} {contest.label} is undefined for every model; rank by another metric."
        notes = _absence_notes(standing)
        return Conclusion(verdict=verdict, recommendation=switching, notes=notes, decisions=decisions)
    detectable = _detectable_gap(standing)
    outdone = _outdone_by_flagging_all(standing)
    notes = [
        *filter(None, [switching and outdone]),
        *_absence_notes(standing),
        *[RECALL_ALONE] * (contest.metric == "recall" and contest in standing.flag_all),
        *_test_notes(standing),
        *_equivalence_notes(standing),
        *_power_notes(standing, detectable),
        *_optimism_notes(standing, corrected),
    ]
    return Conclusion(
        verdict=_verdict(standing),
        recommendation=switching or outdone or _recommendation(standing),
        notes=notes,
        leader=standing.leader,
        winner=standing.winner,
        at_chance=sorted(standing.at_chance),
        test=next(iter(contest.tests), None),
        decisions=decisions,
        detectable_gap=detectable if detectable > 0 else None,
        corrected_leader=corrected if isfinite(corrected) else None,
    )


def _verdict(standing: Standing) -> str:
    contest, leader, rival, lead = standing.contest, standing.leader, standing.rival, standing.lead
    best = f"{'the best' if rival else 'the only'} {contest.label} ({number(contest.estimates[leader], 3)})"
    if leader == standing.baseline:
        learned = any(model not in standing.at_chance for model in contest.estimates)
        ending = "so this metric hides what the models learn" if learned else "and no model beats chance"
        ending = ending if lead.tested else "and no test is possible"
        return f"{NO_WINNER} {leader}, which ignores the features, has {best}, {ending}."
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


def _outdone_by_flagging_all(standing: Standing) -> str | None:
    """The baseline flags no row of a rare class. When misses are dear, flagging every row is the rule to beat."""
    if set(standing.contest.estimates) <= set(standing.at_chance):
        return None
    for contest, score in standing.flag_all.items():
        if contest.metric != "recall" and contest.sign * (score - contest.estimates[standing.leader]) >= 0:
            best = next(iter(contest.ranks))
            remedy = "Choose no model yet. If you have not, "
            remedy += f'give threshold = "tune" to each and rank by {contest.label}.'
            if contest.sign * (contest.estimates[best] - score) > 0:
                remedy = f"{best} scores {number(contest.estimates[best], 3)}. {remedy}"
            return (
                f"Flagging every row, with no model, would score {number(score, 3)} {contest.label}, which "
                f"{standing.leader} does not beat. {remedy}"
            )
    return None


def _recommendation(standing: Standing) -> str | None:
    contest, leader = standing.contest, standing.leader
    if not standing.lead.tested:
        return None
    if all(model in standing.at_chance for model in contest.estimates):
        return "No model is shown to beat chance: get more rows or better features, or compare fewer models."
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


def _absence_notes(standing: Standing) -> list[str]:
    contest, notes = standing.contest, []
    if standing.failed:
        notes.append(f"The verdict leaves out {listed(standing.failed)}, which failed.")
    if contest.ranks and (unscored := [model for model in contest.estimates if model not in contest.ranks]):
        notes.append(f"The verdict leaves out {listed(unscored)}, whose {contest.label} is undefined.")
    return notes


def _test_notes(standing: Standing) -> list[str]:
    if not standing.contest.tests:
        return ["Leave-one-out scores the baseline too low: each row left out tips it the other way."]
    if not standing.lead.tested:
        return []
    contest, notes = standing.contest, []
    test = contest.tests[0]
    if test != "calibrated_t" and "guarded_t" in contest.tests[1:]:
        notes.append(
            f"As asked, {TEST_LABELS[test]} decided; it finds false winners more often than it should."
        )
    if "paired_t" in contest.tests[1:] and len(standing.unbeaten) > 1:
        first, *others = contest.unbeaten("paired_t")
        if not others and first != standing.baseline:
            notes.append(
                f"The textbook paired t-test would have called {first} the winner, "
                "but it treats overlapping splits as independent and so finds false winners."
            )
    if "row_bootstrap" in contest.tests:
        notes.append(
            "One holdout compares these fitted models only; training on other rows could reorder them."
        )
    if note := standing.lead.note:
        notes.append(f"{standing.leader} against {standing.rival}: {note[0].lower()}{note[1:]}")
    return notes


def _equivalence_notes(standing: Standing) -> list[str]:
    contest, lead = standing.contest, standing.lead
    better, same, worse = contest.chances(lead)
    if contest.rules.negligible is None or not isfinite(same):
        return []
    undecided = not (contest.is_equivalent(lead) or contest.is_win(lead))
    return [
        f"With gaps up to {contest.rules.negligible:g} negligible, the probability is {percent(better)} that "
        f"{standing.leader} is better, {percent(same)} that the two are equivalent and {percent(worse)} that "
        f"{standing.rival} is better{': not enough evidence to say which' * undecided}."
    ]


def _detectable_gap(standing: Standing) -> float:
    """Between the leader and its rival, at the level that Holm would ask of that pair."""
    contest, lead = standing.contest, standing.lead
    if not lead.tested:
        return nan
    open_pairs = sum(
        one.p_adjusted > contest.rules.alpha for one in contest.family(contest.tests[0]).values()
    )
    return lead.detectable(contest.rules.alpha / (open_pairs + (lead.p_adjusted <= contest.rules.alpha)))


def _power_notes(standing: Standing, detectable: float) -> list[str]:
    if standing.winner or not detectable > 0:
        return []
    if (metric := METRICS.get(standing.contest.metric)) and detectable > metric.bounds[1] - metric.bounds[0]:
        return [
            f"This run is too small to detect any gap between {standing.leader} and {standing.rival} reliably."
        ]
    return [
        f"The smallest gap between {standing.leader} and {standing.rival} that this run would "
        f"reliably detect is about {number(detectable)} {standing.contest.label}."
    ]


def _optimism_notes(standing: Standing, corrected: float) -> list[str]:
    best = standing.contest.estimates[standing.leader]
    digits = 4 if 0.999 < best < 1 else 3  # or it would read as a perfect score
    slight = abs(corrected - best) < standing.lead.error / 4
    if not isfinite(corrected) or slight or number(corrected, digits) == number(best, digits):
        return []
    return [
        f"The best of several scores is partly luck: a model picked this way should give {standing.contest.label} "
        f"of about {number(corrected, digits)} on new data, not {number(best, digits)}."
    ]
