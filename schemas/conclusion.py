"""What the comparison concludes, in words and in the few numbers behind them."""

from typing import Literal

from pydantic import BaseModel


class Decision(BaseModel, frozen=True):
    """One challenger against `compare.reference`."""

    model: str
    decision: Literal["switch", "keep", "cannot tell"]
    text: str
    difference: float | None = None  # the challenger's score minus the reference's
    p_adjusted: float | None = None  # by Holm, over the comparisons with the reference alone


class Conclusion(BaseModel, frozen=True):
    verdict: str  # a sentence or two; starts "No clear winner." when there is none
    recommendation: str | None = None
    notes: list[str] = []  # one sentence each, most important first
    leader: str | None = None
    winner: str | None = None
    at_chance: list[str] = []  # the models that are not shown to use the features
    test: str | None = None  # the test that decided
    decisions: list[Decision] = []
    detectable_gap: float | None = None
    corrected_leader: float | None = None  # the leader's score, corrected for having been picked
    # The score of flagging every row, on each metric where that is a fair rival.
    flag_all: dict[str, float] = {}
