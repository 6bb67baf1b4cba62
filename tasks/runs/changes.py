"""What has changed since a study's last run, one sentence each."""

from collections.abc import Iterator

from foldwise.schemas.errors import FoldwiseError, first_few
from foldwise.schemas.result import Run, RunInfo
from foldwise.tasks.fitting.catalogue import CATALOGUE
from foldwise.tasks.reading.table import loosely
from foldwise.tasks.runs.folder import read_frame
from foldwise.tasks.runs.history import Past, is_alike
from foldwise.tasks.runs.spec_file import load_spec
from foldwise.tasks.runs.stamp import study_values
from foldwise.tasks.stats.words import number

ROLE_KEYS = {"data.ignore", "data.keep", "data.categorical", "data.group", "data.time"}
NAME_KEYS = ROLE_KEYS | {"data.target", "data.positive"}
SOURCE_KEYS = {"data.path", "data.query"}
ANOTHER_SCALE = 3  # times the baseline's error


def changes_since(last: Past, run: Run) -> list[str]:
    try:
        edited, inferred = _changed_keys(last, run)
        settings = [*_named("The spec changed", edited), *_named("Inferred differently", inferred)]
    except FoldwiseError:
        edited, settings = [], ["The spec changed, and the last run's spec.toml cannot be read to say how."]
    changes = [
        *_data(last.info, run.info, edited),
        *_scale(last, run),
        *_features(last, run),
        *settings,
        *_libraries(last.info, run.info),
    ] or ["The data, the spec and the library versions are unchanged."]
    if any(model.use and model.use not in CATALOGUE for model in run.spec.models.values()):
        changes.append("A change inside your own models would not show here.")
    return [*_new_leader(last.info, run), *changes]


def _named(heading: str, names: list[str]) -> list[str]:
    return [f"{heading}: {first_few(names, 8)}."] if names else []


def _changed_keys(last: Past, run: Run) -> tuple[list[str], list[str]]:
    """Those that someone edited, and those that were left to inference in both runs."""
    if last.info.spec_hash == run.info.spec_hash:
        return [], []
    before, now = study_values(load_spec(last.run_dir / "spec.toml")), study_values(run.spec)
    edited: list[str] = []
    inferred: list[str] = []
    for key in before | now:
        if before.get(key) == now.get(key) or (key in NAME_KEYS and is_alike(before.get(key), now.get(key))):
            continue
        was, is_now = _reasons(last.info, key), _reasons(run.info, key)
        left_open = (was or key not in before) and (is_now or key not in now) and (was or is_now)
        # The ids that foldwise adds to data.ignore stand beside the user's own entries.
        (inferred if left_open and (key != "data.ignore" or was != is_now) else edited).append(key)
    return edited, inferred


def _reasons(info: RunInfo, key: str) -> list[str]:
    return [choice.reason for choice in info.choices if f"{choice.key}.".startswith(f"{key}.")]


def _data(before: RunInfo, now: RunInfo, edited: list[str]) -> Iterator[str]:
    if before.data_hash == now.data_hash:
        return
    if before.rows != now.rows:
        yield f"The data changed ({before.rows:,} rows became {now.rows:,})."
    elif not ROLE_KEYS.isdisjoint(edited) and SOURCE_KEYS.isdisjoint(edited):
        yield "The columns in use differ, which the change of spec may explain."
    else:
        yield f"The data changed (still {now.rows:,} rows)."


def _scale(last: Past, run: Run) -> Iterator[str]:
    """A target in another unit moves every error, and with them the standard of a gate."""
    errors = [
        report.filter(model="baseline", metric="rmse")["estimate"] for report in (last.report, run.report)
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
        {loosely(name): name for name in frame.filter(role="feature")["column"]} for frame in frames
    )
    return [
        *_named("No longer a feature", sorted(before[key] for key in before.keys() - now)),
        *_named("New as a feature", sorted(now[key] for key in now.keys() - before)),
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
