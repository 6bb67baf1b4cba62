"""The spec: what to evaluate, and how. A key left at None is inferred, then pinned in the resolved spec."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from foldwise.schemas.data_spec import DataSpec
from foldwise.schemas.errors import suggest
from foldwise.schemas.section import Section

BASELINE = "baseline"  # the model that ignores the features, which every run has

Method = Literal["stratified_kfold", "kfold", "holdout", "loocv", "five_by_two", "time"]
Test = Literal[
    "calibrated_t", "guarded_t", "corrected_t", "paired_t", "five_by_two_t", "five_by_two_f",
    "mcnemar", "delong", "row_bootstrap", "wilcoxon",
]  # fmt: skip


def anchor(path: str | Path, folder: Path) -> Path:
    return folder / os.path.expanduser(path)  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def _python_values(value: Any) -> Any:
    """NumPy's scalars and arrays, and ranges, as the plain values that a spec file can hold."""
    if isinstance(value, dict):
        return {key: _python_values(item) for key, item in value.items()}
    if isinstance(value, list | range):
        return [_python_values(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _folder_name(name: str) -> str:
    if not name.strip() or name.startswith(".") or set(name) & set("/\\\0") or len(name.encode()) > 200:
        raise ValueError(f'"{name}" names a folder, so keep it short, with no slash and no leading dot.')
    return name


class SplitSpec(Section):
    method: Method | None = None
    folds: int | None = Field(None, ge=2)
    repeats: int | None = Field(None, ge=1)
    test_size: float | None = Field(None, gt=0, lt=1)


class BootstrapSpec(Section):
    rounds: int | None = Field(None, ge=0)


class Costs(Section):
    false_positive: float = Field(ge=0)
    false_negative: float = Field(ge=0)


class ScoreSpec(Section):
    metrics: list[str] = []  # the first one ranks
    costs: Costs | None = None


class CompareSpec(Section):
    test: Test | None = None
    alpha: float = Field(0.05, gt=0, le=0.5)
    reference: str | None = None
    negligible: float | None = Field(None, ge=0)


class ModelSpec(Section):
    use: str | None = None  # a catalogue name or "module:attribute"; by default the model's own name
    params: Annotated[dict[str, Any], BeforeValidator(_python_values)] = {}
    tune: dict[str, Annotated[list[Any], Field(min_length=1), BeforeValidator(_python_values)]] = {}
    threshold: float | Literal["tune"] | None = None
    timeout: float | None = Field(None, gt=0, le=1e6)
    base: str | None = None
    members: list[str] | None = Field(None, min_length=2)
    frame: Literal["pandas", "polars"] | None = None
    trained_elsewhere: bool | None = None  # its frozen parts learned from none of this table
    cache_key: str | int | None = None


class Gate(Section):
    model: str
    metric: str | None = None  # by default the ranking metric
    at_least: float | None = None
    at_most: float | None = None
    max_drop: float | None = Field(None, ge=0)
    unbeaten: Literal[True] | None = None

    @model_validator(mode="after")
    def _has_a_rule(self) -> Self:
        if all(rule is None for rule in (self.at_least, self.at_most, self.max_drop, self.unbeaten)):
            raise ValueError("a gate needs at_least, at_most, max_drop or unbeaten.")
        return self


class ScheduleSpec(Section):
    cron: str
    timezone: str = "UTC"

    @model_validator(mode="after")
    def _looks_right(self) -> Self:
        if len(self.cron.split()) not in (5, 6) and not self.cron.startswith("@"):
            raise ValueError(f'cron is "{self.cron}", but needs five fields, as in "0 6 * * MON".')
        if self.timezone != "UTC" and self.timezone not in (zones := available_timezones()):
            # The nearest abbreviation could lie half a world away.
            advice = (
                suggest(self.timezone, sorted(zones))
                if len(self.timezone) > 4 or self.timezone.upper() in zones
                else 'Write it like "Asia/Seoul".'
            )
            raise ValueError(f'there is no timezone "{self.timezone}". {advice}')
        return self


class RunSpec(Section):
    jobs: int | None = Field(None, ge=1, le=1024)
    dask: str | None = None
    cache: bool = True
    cache_dir: Path | None = None
    cache_gb: float = Field(2.0, gt=0)


class Spec(Section):
    name: Annotated[str, AfterValidator(_folder_name)]
    seed: int = Field(0, ge=0)
    out: Path = Path("runs")
    folder: Path = Path()  # where relative paths and the user's own modules start
    data: DataSpec | None = None
    datasets: list[DataSpec] = []
    split: SplitSpec = SplitSpec()
    bootstrap: BootstrapSpec = BootstrapSpec()
    score: ScoreSpec = ScoreSpec()
    compare: CompareSpec = CompareSpec()
    models: dict[str, ModelSpec] = {}
    gates: list[Gate] = []
    schedule: ScheduleSpec | None = None
    run: RunSpec = RunSpec()

    @property
    def cache_dir(self) -> Path:
        return anchor(self.run.cache_dir or self.out / ".cache", self.folder)

    @property
    def is_table_of_a_batch(self) -> bool:
        """Only a batch's tables have names of their own."""
        return bool(self.data and self.data.name)

    def per_table(self) -> list["Spec"]:
        """In a batch, each table is a study of its own, with its own history and gates."""
        if self.data:
            return [self]
        run = self.run.model_copy(update={"cache_dir": self.cache_dir})
        shared: dict[str, Any] = {
            "datasets": [],
            "schedule": None,
            "out": self.out / self.name / "tables",
            "run": run,
        }
        return [
            self.model_copy(update=shared | {"name": table.name, "data": table}) for table in self.datasets
        ]

    @model_validator(mode="after")
    def _has_tables(self) -> Self:
        if (self.data is None) == (not self.datasets):
            raise ValueError("give either [data], with path and target, or [[datasets]] for a batch.")
        if self.data and self.data.name not in (None, self.name):
            raise ValueError('"name" belongs at the top of the spec, above [data].')
        names = [_folder_name(table.name or "") for table in self.datasets]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f'two [[datasets]] are named "{repeated[0]}". Give each its own name.')
        return self
