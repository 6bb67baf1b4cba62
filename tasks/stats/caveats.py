"""The notes beside a verdict: what it leaves out, and how far to trust it."""

from math import isfinite, nan

from foldwise.tasks.stats.designs import TEST_LABELS
from foldwise.tasks.stats.metrics import METRICS
from foldwise.tasks.stats.standings import Standing
from foldwise.tasks.stats.words import listed, number, percent

SHOWN_PERIODS = 6
RECALL_ALONE = (
    "Flagging every row would give a recall of 1, so read it beside precision, or rank by F2 or cost."
)


def caveats(standing: Standing, detectable: float, corrected: float) -> list[str]:
    """Most important first."""
    contest = standing.contest
    return [
        *absence_notes(standing),
        *[RECALL_ALONE] * (contest.metric == "recall" and contest in standing.flag_all),
        *_flagging_notes(standing),
        *_chance_notes(standing),
        *_period_notes(standing),
        *_test_notes(standing),
        *_equivalence_notes(standing),
        *_power_notes(standing, detectable),
        *_optimism_notes(standing, corrected),
    ]


def absence_notes(standing: Standing) -> list[str]:
    contest, notes = standing.contest, []
    if standing.failed:
        notes.append(f"The verdict leaves out {listed(standing.failed)}, which failed.")
    if contest.ranks and (unscored := [model for model in contest.estimates if model not in contest.ranks]):
        notes.append(f"The verdict leaves out {listed(unscored)}, whose {contest.label} is undefined.")
    return notes


def _flagging_notes(standing: Standing) -> list[str]:
    """The advice speaks for the leader, so these name the others."""
    notes = []
    for contest, score in standing.flag_all.items():
        if others := [m for m in standing.no_better_than_flagging_all(contest) if m != standing.leader]:
            notes.append(
                f"On {contest.label}, {listed(others)} {'do' if others[1:] else 'does'} no better than "
                f"flagging every row ({number(score, 3)})."
            )
    return notes


def _chance_notes(standing: Standing) -> list[str]:
    """Or the verdict would seem to deny the small p against the baseline that stands below it."""
    contest, leader = standing.contest, standing.leader
    tried_on = standing.at_chance.get(leader, contest.metric)
    if tried_on == contest.metric:
        return []
    return [
        f"Chance is judged on {METRICS[tried_on].label}, not on {contest.label}, "
        f"and there {leader} is not shown to beat the baseline."
    ]


def _period_notes(standing: Standing) -> list[str]:
    """A mean over the periods hides a model that has just stopped working."""
    scores = standing.by_period.get(standing.leader, ())
    if len(scores) < 2:
        return []
    shown = [number(score, 3) if isfinite(score) else "undefined" for score in scores[-SHOWN_PERIODS:]]
    which = f"the last {SHOWN_PERIODS} periods" if len(scores) > SHOWN_PERIODS else "each period"
    return [f"{standing.leader}'s {standing.contest.label} in {which}, oldest first: {'; '.join(shown)}."]


def _test_notes(standing: Standing) -> list[str]:
    if not standing.contest.tests:
        return ["Leave-one-out scores the baseline too low: each row left out tips it the other way."]
    if not standing.lead.tested:
        return []
    contest, notes = standing.contest, []
    test = contest.tests[0]
    # In time order even the textbook test keeps its error rate: see benchmarks/calibration.py.
    reshuffled = not standing.by_period
    if reshuffled and test != "calibrated_t" and "guarded_t" in contest.tests[1:]:
        notes.append(
            f"As asked, {TEST_LABELS[test]} decided; it finds false winners more often than it should."
        )
    if reshuffled and "paired_t" in contest.tests[1:] and len(standing.unbeaten) > 1:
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
        notes.append(
            f"{standing.leader} against {standing.rival} on {contest.label}: {note[0].lower()}{note[1:]}"
        )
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


def detectable_gap(standing: Standing) -> float:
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
