"""What has changed since a study's last run, one sentence each."""

from collections.abc import Iterator

from foldwise.schemas.errors import FoldwiseError, first_few
from foldwise.schemas.result import Run, RunInfo
from foldwise.schemas.spec import BASELINE
from foldwise.tasks.fitting.catalogue import CATALOGUE
from foldwise.tasks.reading.table import loosely
from foldwise.tasks.runs.folder import read_frame
from foldwise.tasks.runs.history import Past, is_alike
from foldwise.tasks.stats.words import number

SOURCE_KEYS = {"data.path", "data.query"}
ANOTHER_SCALE = 3  # times the baseline's error


def changes_since(last: Past, run: Run) -> list[str]:
    edited = _edited_keys(last.info, run.info)
    changes = [
        *_data(last.info, run.info, edited),
        *_scale(last, run),
        *_features(last, run),
        *_named("The spec changed", edited),
        *["The settings changed."] * (last.info.given is None and last.info.spec_hash != run.info.spec_hash),
        *_named("Inferred differently", _inferred_keys(last.info, run.info, edited)),
        *_libraries(last.info, run.info),
    ] or ["The data, the spec and the library versions are unchanged since the last run."]
    if any(model.use and model.use not in CATALOGUE for model in run.spec.models.values()):
        changes.append("A change inside your own models would not show here.")
    return [*_new_leader(last.info, run), *changes]


def _named(heading: str, names: list[str]) -> list[str]:
    return [f"{heading}: {first_few(names, 8)}."] if names else []


def _edited_keys(before: RunInfo, now: RunInfo) -> list[str]:
    if before.spec_hash == now.spec_hash or before.given is None or now.given is None:
        return []
    keys = [key for key in before.given | now.given if before.given.get(key) != now.given.get(key)]
    return [key for key in keys if not any(other.startswith(f"{key}.") for other in keys)]


def _inferred_keys(before: RunInfo, now: RunInfo, edited: list[str]) -> list[str]:
    """After an edit, a choice that only one of the runs made may be the edit's doing."""
    if before.spec_hash == now.spec_hash or before.given is None:
        return []
    was, chosen = ({choice.key: choice.value for choice in info.choices} for info in (before, now))
    keys = [key for key in was if key in chosen] if edited else was | chosen
    return [key for key in keys if key not in edited and not is_alike(was.get(key), chosen.get(key))]


def _data(before: RunInfo, now: RunInfo, edited: list[str]) -> Iterator[str]:
    if before.data_hash == now.data_hash:
        return
    if before.rows != now.rows:
        yield f"The data changed ({before.rows:,} rows became {now.rows:,})."
    elif any(key.startswith("data.") for key in edited) and SOURCE_KEYS.isdisjoint(edited):
        yield "The data as read is not the same, which the change of spec may explain."
    else:
        yield f"The data changed (still {now.rows:,} rows)."


def _scale(last: Past, run: Run) -> Iterator[str]:
    """A target in another unit moves every error, and with them the standard of a gate."""
    errors = [
        report.filter(model=BASELINE, metric="rmse")["estimate"] for report in (last.report, run.report)
    ]
    before, now = (float(error.sum()) for error in errors)
    if 0 < ANOTHER_SCALE * min(before, now) < max(before, now):
        yield f"Has the target's unit changed? The baseline's RMSE went from {number(before, 3)} to {number(now, 3)}."


def _features(last: Past, run: Run) -> list[str]:
    try:
        frames = read_frame(last.run_dir, "columns"), run.columns
    except FoldwiseError:
        return []
    before, now = (
        {loosely(name): (name, kind) for name, kind in frame.filter(role="feature")["column", "kind"].rows()}
        for frame in frames
    )
    retyped = [
        f"{name} ({before[key][1]} to {kind})"
        for key, (name, kind) in now.items()
        if key in before and before[key][1] != kind
    ]
    return [
        *_named("No longer a feature", sorted(before[key][0] for key in before.keys() - now)),
        *_named("New as a feature", sorted(now[key][0] for key in now.keys() - before)),
        *_named("Read as another kind", retyped),
    ]


def _libraries(before: RunInfo, now: RunInfo) -> list[str]:
    moves = [
        f"{name} {before.versions.get(name, 'absent')} to {version}"
        for name, version in now.versions.items()
        if before.versions.get(name) != version
    ]
    return [f"Library versions changed: {', '.join(moves)}."] if moves else []


def _new_leader(before: RunInfo, run: Run) -> Iterator[str]:
    """Only one that beats the old: any other change of leader is noise."""
    old, new, metric = before.conclusion.leader, run.info.conclusion.leader, run.info.metrics[0]
    beaten = (run.report.filter(model=old or "", metric=metric)["p_adjusted"] <= run.spec.compare.alpha).any()
    if beaten and old != new and before.metrics[0] == metric:
        yield f"New leader: {new} now beats {old}, which led the last run."
