"""A finished run, as its folder stores it."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from foldwise.schemas import frames
from foldwise.schemas.conclusion import Conclusion
from foldwise.schemas.data_spec import Task
from foldwise.schemas.dataset import Choice
from foldwise.schemas.design import Design
from foldwise.schemas.frames import DataFrame
from foldwise.schemas.spec import Spec

FORMAT_VERSION = 1

# Each is a field of Run, and a file <name>.parquet.
FRAMES: dict[str, type[frames.DatasetFrame]] = {
    "columns": frames.Columns,
    "findings": frames.Findings,
    "fits": frames.Fits,
    "predictions": frames.Predictions,
    "scores": frames.Scores,
    "confusion": frames.Confusion,
    "comparisons": frames.Comparisons,
    "diagnostics": frames.Diagnostics,
    "tuning": frames.Tuning,
    "report": frames.Report,
    "history": frames.History,
}


class Reading(BaseModel, frozen=True):
    """A diagnostic of one model, in plain words."""

    model: str
    topic: Literal["fit", "ensemble", "boosting"]
    label: str  # a word or three, such as "overfits"
    text: str


class GateResult(BaseModel, frozen=True):
    model: str
    metric: str
    passed: bool
    text: str


class Stamp(BaseModel, frozen=True):
    """What run.json holds for any run."""

    format_version: int = FORMAT_VERSION
    name: str
    run_id: str
    started: datetime
    finished: datetime
    spec_hash: str
    versions: dict[str, str]
    verdict: str
    command: str | None  # repeats the run; None when a table or a model came from Python


class RunInfo(Stamp, frozen=True):
    """run.json of one table's run."""

    kind: Literal["table"] = "table"
    data_hash: str
    rows: int
    features: int
    task: Task
    target: str
    classes: dict[str, int]  # label to count, in the order of `class_scores`
    positive: str | None
    design: Design
    metrics: list[str]  # those to show; the first one ranks
    probabilistic: list[str]  # the models whose `class_scores` are probabilities
    choices: list[Choice]
    given: dict[str, str] | None = None  # the spec before any inference, by dotted key
    conclusion: Conclusion
    readings: list[Reading] = []
    gates: list[GateResult] = []
    changes: list[str] = []  # since the last comparable run, one sentence each

    @property
    def passed(self) -> bool:
        return all(gate.passed for gate in self.gates)


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    run_dir: Path
    info: RunInfo
    spec: Spec  # resolved
    columns: DataFrame[frames.Columns]
    findings: DataFrame[frames.Findings]
    fits: DataFrame[frames.Fits]
    predictions: DataFrame[frames.Predictions]
    scores: DataFrame[frames.Scores]
    confusion: DataFrame[frames.Confusion]
    comparisons: DataFrame[frames.Comparisons]
    diagnostics: DataFrame[frames.Diagnostics]
    tuning: DataFrame[frames.Tuning]
    report: DataFrame[frames.Report]
    history: DataFrame[frames.History]

    @property
    def verdict(self) -> str:
        return self.info.verdict

    @property
    def failed_gates(self) -> list[str]:
        return [gate.text for gate in self.info.gates if not gate.passed]

    @property
    def failures(self) -> dict[str, str]:
        """Each failed model, with its error."""
        failed = self.fits.drop_nulls("error").unique("model", keep="first", maintain_order=True)
        return dict(failed.select("model", "error").iter_rows())


class TableSummary(BaseModel, frozen=True):
    """One table of a batch. With an `error`, it has nothing else."""

    name: str
    error: str | None = None
    page: str | None = None  # its report, relative to the batch's folder
    rows: int | None = None
    metric: str | None = None
    verdict: str | None = None
    serious_findings: list[str] = []
    failed_gates: list[str] = []
    failures: dict[str, str] = {}


class BatchInfo(Stamp, frozen=True):
    """run.json of a batch."""

    kind: Literal["batch"] = "batch"
    tables: list[TableSummary]


@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    """One roster on many tables. Its folder also has the tables' other frames, concatenated."""

    run_dir: Path
    info: BatchInfo
    spec: Spec
    scores: DataFrame[frames.Scores]
    report: DataFrame[frames.Report]
    comparisons: DataFrame[frames.Comparisons]  # the Wilcoxon tests across tables have the dataset "*"
    ranks: DataFrame[frames.Ranks]

    @property
    def verdict(self) -> str:
        return self.info.verdict

    @property
    def failed_gates(self) -> list[str]:
        return [f"{table.name}: {text}" for table in self.info.tables for text in table.failed_gates]

    @property
    def failures(self) -> dict[str, str]:
        """Each failed table and each failed model of a table, with its error."""
        tables = self.info.tables
        models = {f"{t.name}: {model}": error for t in tables for model, error in t.failures.items()}
        return {table.name: table.error for table in tables if table.error} | models
