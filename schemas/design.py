"""The shape of the resampling, which decides what the statistics may claim."""

from math import inf

from pydantic import BaseModel

from foldwise.schemas.spec import Method


class Design(BaseModel, frozen=True):
    method: Method
    folds: int  # in one repeat: 1 for a holdout, 2 for 5×2, and every row or group for leave-one-out
    repeats: int
    rounds: int  # of the bootstrap
    test_share: float  # n_test / n, the mean over the splits
    test_to_train: float  # mean n_test / mean n_train
    grouped: bool = False
    copies_only: bool = False  # the only groups are copies of a record
    stratified: bool = False
    in_time_order: bool = False
    group_size: float = 1.0  # of a row's own group, as the mean over the rows
    fewest_units: int | None = None  # independent rows or groups; of two classes, those of the rarer one
    class_rows: tuple[int, ...] = ()  # each class's test rows in one repeat; empty for regression

    @property
    def splits(self) -> int:
        return self.folds * self.repeats

    @property
    def most_df(self) -> float:
        """However often a few groups are dealt out again, they are no more evidence than that."""
        return max(self.fewest_units - 1, 1) if self.fewest_units else inf

    def __str__(self) -> str:
        kind = "stratified " * self.stratified
        repeats = f" × {self.repeats}" * (self.repeats > 1)
        words = {
            "holdout": f"{kind}holdout of {'the latest ' * self.in_time_order}{self.test_share:.0%}{repeats}",
            "loocv": "leave-one-out",
            "five_by_two": f"{kind}5×2 cross-validation",
            "time": f"{self.folds} fold{'s' * (self.folds > 1)} in time order",
        }.get(self.method, f"{kind}{self.folds} folds{repeats}")
        return (
            words
            + (", copies kept together" if self.copies_only else " by group") * self.grouped
            + f", {self.rounds} bootstrap round{'s' * (self.rounds > 1)}" * (self.rounds > 0)
        )
