"""Features that give the target away."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from foldwise.schemas.arrays import Array, Floats, Ints
from foldwise.schemas.errors import FoldwiseError
from foldwise.tasks.reading.labels import Target
from foldwise.tasks.reading.notes import Notes, quoted
from foldwise.tasks.reading.table import Column, ranks

SAMPLE = 20_000  # rows
LINEAR_SAMPLE, LINEAR_COLUMNS = 2_000, 200
EXACT = 1e-4  # of the target's standard deviation; leaves room for rounding in a file
SUSPICIOUS_FOR_CLASSES, SUSPICIOUS_FOR_AMOUNTS = 0.8, 0.93


def stop_leaks(
    features: list[Column],
    column: Column,
    target: Target,
    groups: Ints | None,
    times: Ints | None,
    keep: list[str],
    notes: Notes,
) -> None:
    """Refuse features that restate the target, unless they are kept, and name those that come close."""
    rows = _sample(target, groups)
    y, is_amount = target.y[rows], not target.classes
    if y.min() == y.max():
        return
    y_levels = np.unique(y, return_inverse=True)[1]
    leaks: list[tuple[list[str], str]] = []
    numeric: dict[str, Floats] = {}
    suspects: dict[str, float] = {}
    bar = SUSPICIOUS_FOR_AMOUNTS if is_amount else SUSPICIOUS_FOR_CLASSES
    # A feature that merely rises or falls with time would pass for the date itself, so it must do far better.
    beyond_the_date = 0 if times is None else 1 - (1 - _skill(times[rows], y, is_amount)) / 4
    for feature in sorted(features, key=lambda feature: feature.name):
        values = feature.values.gather(rows)
        levels = ranks(values)
        if _is_recoding(levels, y_levels, is_amount and feature.kind != "categorical", len(features)):
            leaks.append(([feature.name], "is a copy or recoding of"))
            continue
        skill = _skill(levels, y, is_amount)
        if skill >= bar and (
            times is None or skill >= beyond_the_date or not _merely_trends(values, levels, y, times[rows])
        ):
            suspects[feature.name] = skill
        if feature.kind == "numeric" or values.dtype == pl.Boolean:
            numeric[feature.name] = values.head(LINEAR_SAMPLE).cast(pl.Float64).to_numpy()
    if column.kind == "numeric":
        amounts = column.values.gather(rows[:LINEAR_SAMPLE]).cast(pl.Float64).to_numpy()
        for names in _linear_combinations(numeric, amounts):
            leaks.append((names, f"{'combine' if len(names) > 1 else 'scales'} linearly to exactly"))
    refusals = []
    for names, relation in leaks:
        claim = f'{quoted(names, most=30)} {relation} the target "{column.name}"'
        if set(names) <= set(keep):
            message = (
                f"{claim}, and data.keep allows it. The scores hold only if that is known before the outcome."
            )
            notes.find("leak_kept", names[0], message)
        else:
            refusals.append(claim)
    if refusals:
        raise FoldwiseError(
            f"{'; '.join(refusals)}. That would make every score false. List such columns under data.ignore, "
            "or under data.keep if they really are known before the outcome."
        )
    named = {name for names, _ in leaks for name in names}
    _name_suspects(
        {name: skill for name, skill in suspects.items() if name not in named}, column.name, keep, notes
    )


def _name_suspects(skills: dict[str, float], target: str, keep: list[str], notes: Notes) -> None:
    strongest = sorted(skills, key=lambda name: (-skills[name], name))
    for name in [name for name in strongest if name not in keep][:5]:
        notes.find(
            "suspicious_feature",
            name,
            f'"{name}" alone explains about {skills[name]:.0%} of the variation in "{target}". '
            "If it is not known before the outcome, list it under data.ignore; if it is, under data.keep.",
        )
    if kept := [name for name in strongest if name in keep]:
        message = f'Most of "{target}" follows from a single feature that data.keep allows: {quoted(kept)}.'
        notes.find("strong_feature", None, message)


def _merely_trends(values: pl.Series, levels: Ints, y: Array, times: Ints) -> bool:
    """Whether a feature follows the date, but not the target's steps from one moment to the next."""
    known = np.flatnonzero(levels >= 0)
    order = known[np.argsort(times[known], kind="stable")]
    if len(order) < 3:
        return False
    amounts = values.cast(pl.Float64).to_numpy() if values.dtype.is_numeric() else levels
    steps, target_steps = (pl.Series(np.diff(one[order])).rank().to_numpy() for one in (amounts, y))
    with np.errstate(invalid="ignore", divide="ignore"):  # what never varies correlates with nothing
        with_date = np.corrcoef(levels[order], times[order])[0, 1]
        with_steps = np.corrcoef(steps, target_steps)[0, 1]
    return bool(abs(with_date) > 0.7 and not abs(with_steps) > 0.5)


def _sample(target: Target, groups: Ints | None) -> Ints:
    """Shuffled rows, with every rare class among them, and without rows that repeat their group's target.

    Within a group, a feature and the target can repeat together without one giving the other away.
    """
    rows = np.random.default_rng(0).permutation(len(target.y))
    if groups is not None and groups.max() >= 10:
        outcomes = groups * len(rows) + np.unique(target.y, return_inverse=True)[1]
        rows = rows[np.sort(np.unique(outcomes[rows], return_index=True)[1])]
    chosen = np.arange(len(rows)) < SAMPLE
    for label in range(len(target.classes)):
        chosen[np.flatnonzero(target.y[rows] == label)[:100]] = True
    return rows[chosen]


def _is_recoding(levels: Ints, y_levels: Ints, both_ordered: bool, candidates: int) -> bool:
    """Whether the values pair off one to one with the target's, where chance could not have done it."""
    if _pair_off(levels + 1, y_levels, False, candidates):  # a blank may itself be one of the codes
        return True
    known = levels >= 0
    return bool(known.mean() >= 0.5) and _pair_off(levels[known], y_levels[known], both_ordered, candidates)


def _pair_off(levels: Ints, y_levels: Ints, both_ordered: bool, candidates: int) -> bool:
    counts = np.bincount(levels)
    partner = np.zeros(len(counts), dtype=np.int64)
    partner[levels] = y_levels
    partners, counts = partner[counts > 0], counts[counts > 0]
    if (partner[levels] != y_levels).any() or len(np.unique(partners)) < len(partners):
        return False
    # Minus the log of the chance that shuffled rows would pair off, or would keep the order as well.
    evidence = -((counts - 1) * np.log(counts / len(levels))).sum() if counts.mean() >= 4 else 0.0
    if both_ordered and abs(np.sign(np.diff(partners)).sum()) == len(partners) - 1:
        evidence += math.lgamma(len(partners) + 1)
    return bool(evidence > math.log(100 * candidates))


def _skill(levels: Ints, y: Array, is_amount: bool) -> float:
    """How much more alike the target is in rows that are neighbours in a feature than in any two rows.

    This estimates the share of variance that the best function of the feature explains (Gamma test:
    Stefánsson, Končar and Jones 1997), and fits nothing that could overfit. Ties must arrive shuffled.
    """
    if len(y) < 20:
        return 0.0
    y = y[np.argsort(levels, kind="stable")]
    if is_amount:
        y = y / np.abs(y).max()
        return float(1 - np.mean(np.diff(y) ** 2) / (2 * y.var()))
    shares = np.bincount(y) / len(y)
    return float(1 - np.mean(y[1:] != y[:-1]) / (1 - (shares**2).sum()))


def _linear_combinations(columns: dict[str, Floats], y: Floats) -> Iterator[list[str]]:
    """Sets of columns that fit the target exactly. Columns with gaps cost rows, so they are tried last."""
    gaps = {name: np.isnan(values).mean() for name, values in columns.items()}
    tried: list[str] = []
    for allowed in (0, 0.1, 0.5):
        names = [name for name in columns if gaps[name] <= allowed]
        while names and names != tried:
            tried = names
            found = _exact_fit(np.column_stack([*(columns[name] for name in names), y]))
            if found:
                yield [names[at] for at in found]
                gaps |= {names[at]: 1 for at in found}
                names = [name for name in names if gaps[name] <= allowed]


def _exact_fit(table: Floats) -> list[int]:
    """The fewest columns whose weighted sum, with a constant, is the last column."""
    table = table[~np.isnan(table).any(axis=1)]
    table = table[list({row.tobytes(): at for at, row in enumerate(table)}.values())]
    # Any n - 1 columns fit n distinct rows, so at most a third as many are offered.
    most = min((len(table) - 3) // 3, LINEAR_COLUMNS)
    if most < 1 or table[:, -1].min() == table[:, -1].max():
        return []
    table = table / np.maximum(np.abs(table).max(axis=0), 1e-300)
    table = (table - table.mean(axis=0)) / np.maximum(table.std(axis=0), 1e-12)
    x, y = table[:, :-1], table[:, -1]
    # A target that is constant but for a few rows is fitted by any columns that single out those rows.
    most = min(most, (len(y) - np.unique(y, return_counts=True)[1].max()) // 3)

    def fit(chosen: list[int]) -> tuple[bool, Floats]:
        weights = np.linalg.lstsq(x[:, chosen], y, rcond=1e-9)[0]
        return bool(np.std(y - x[:, chosen] @ weights) < EXACT), weights

    chosen = sorted(np.argsort(-np.abs(y @ x), kind="stable")[:most].tolist())
    if not chosen or not (answer := fit(chosen))[0]:
        return []
    chosen = [at for at, weight in zip(chosen, answer[1], strict=True) if abs(weight) > EXACT / 10]
    for at in list(chosen) if len(chosen) <= 50 else ():
        if (rest := [other for other in chosen if other != at]) and fit(rest)[0]:
            chosen = rest
    return chosen
