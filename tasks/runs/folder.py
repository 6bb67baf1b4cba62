"""The run folder: written whole or not at all, and opened again without the data."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

import polars as pl

from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.result import FORMAT_VERSION, FRAMES, Batch, BatchInfo, RunInfo
from foldwise.tasks.render.evaluation import Evaluation
from foldwise.tasks.runs.spec_file import load_spec

Result = TypeVar("Result")
_ABANDONED_AFTER_SECONDS = 3600
_BATCH_FRAMES = ("scores", "report", "comparisons", "ranks")


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FoldwiseError(
            f"Cannot write to {folder}: {error.strerror}. Earlier runs are untouched."
        ) from error


def check_writable(folder: Path) -> None:
    """Find out before the fits, not after them."""
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(b"\0")


def parquet_files(frames: Mapping[str, pl.DataFrame]) -> dict[str, bytes]:
    files = {}
    for name, frame in frames.items():
        frame.write_parquet(buffer := BytesIO())
        files[f"{name}.parquet"] = buffer.getvalue()
    return files


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def save(study: Path, started: datetime, make: Callable[[Path], tuple[Result, dict[str, bytes]]]) -> Result:
    """Write the files that `make` gives for a new run folder. Renaming claims the folder's name atomically."""
    for attempt in count(1):
        run_dir = study / (f"{started:%Y-%m-%dT%H-%M-%S}" + f"-{attempt}" * (attempt > 1))
        if run_dir.exists():
            continue
        result, files = make(run_dir)
        staging = study / f".{uuid4().hex}.partial"
        try:
            with _writing(study):
                staging.mkdir(parents=True)
                for name, data in files.items():
                    _write(staging / name, data)
                try:
                    staging.rename(run_dir)
                except OSError:
                    if not run_dir.exists():
                        raise
                    continue  # another run took the name first
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        _sweep(study)
        return result
    raise AssertionError("unreachable")


def _sweep(study: Path) -> None:
    """Remove what a killed run was writing."""
    for staging in study.glob(".*.partial"):
        with suppress(OSError):
            if time.time() - staging.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(staging)


def replace_files(run_dir: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        partial = run_dir / f".{name}.partial"
        try:
            with _writing(run_dir):
                _write(partial, data)
                partial.replace(run_dir / name)
        finally:
            with suppress(OSError):
                partial.unlink()


def read_info(run_dir: Path) -> RunInfo | BatchInfo:
    try:
        stored = json.loads((run_dir / "run.json").read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise FoldwiseError(
                f"{run_dir} has format version {stored['format_version']}. Upgrade foldwise to open it."
            )
        return (BatchInfo if stored["kind"] == "batch" else RunInfo).model_validate(stored)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise FoldwiseError(f"{run_dir} is not a run folder: it has no readable run.json.") from error


def read_frame(run_dir: Path, name: str) -> pl.DataFrame:
    try:
        return pl.read_parquet(run_dir / f"{name}.parquet", glob=False)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise FoldwiseError(f"{run_dir}: {name}.parquet is missing or damaged.") from error


def latest(folder: Path) -> Path:
    """A study's folder, such as runs/churn, stands for its latest run."""
    if not (folder / "run.json").exists() and (runs := list(folder.glob("[!.]*/run.json"))):
        return max((run.parent for run in runs), key=lambda run: read_info(run).started)
    return folder


def open_run(run_dir: str | Path) -> Evaluation | Batch:
    """Open a stored run or batch, or a study's latest."""
    run_dir = latest(Path(run_dir).resolve())
    info = read_info(run_dir)
    kind, names = (Batch, _BATCH_FRAMES) if isinstance(info, BatchInfo) else (Evaluation, tuple(FRAMES))
    frames = {name: read_frame(run_dir, name) for name in names}
    return kind(run_dir, info, load_spec(run_dir / "spec.toml"), **frames)  # type: ignore[arg-type]
