import json
import os
import subprocess
import sys
import time
from contextlib import nullcontext, suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import psutil
import pytest
from hypothesis import settings

from foldwise.flows.api import resolve
from foldwise.flows.cli import execute
from foldwise.tasks.compare import compare_models
from foldwise.tasks.diagnose import diagnose_models
from foldwise.tasks.estimate import estimate_scores
from foldwise.tasks.fit import fit_models
from foldwise.tasks.fitting.local_pool import LocalPool
from foldwise.tasks.score import score_predictions
from foldwise.tasks.split import split_data
from foldwise.tasks.validate import validate_data

os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The cases of one file of expected values from an independent implementation."""
    folder = Path(__file__).parent / "reference"
    return lambda name: json.loads((folder / f"{name}.json").read_text())["cases"]


def pytest_sessionfinish(session):
    """CI installs every outside program, so there a skipped test is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("FOLDWISE_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def own_prefect_home(tmp_path_factory):
    """No test may touch the developer's own Prefect server or database."""
    for name in [name for name in os.environ if name.startswith("PREFECT_API")]:
        del os.environ[name]
    os.environ["PREFECT_HOME"] = str(tmp_path_factory.mktemp("prefect"))


@pytest.fixture(scope="session")
def pool():
    with LocalPool(2) as pool:
        yield pool


@pytest.fixture
def warm(pool, monkeypatch, tmp_path):
    """`evaluate` and the CLI share the session's real pool, so that a test does not wait for new workers."""
    monkeypatch.setattr("foldwise.flows.api.open_pool", lambda run: nullcontext(pool))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(warm, capsys):
    """Run a command line in this process."""

    def run(*words):
        capsys.readouterr()
        code = execute([str(word) for word in words])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def measure(pool, tmp_path_factory):
    """The pipeline's tasks up to the verdict, without the time that a report takes."""

    def run(frame, models, settings=None, workers=pool):
        defaults = {
            "data.target": "y",
            "run.cache": False,
            "out": tmp_path_factory.getbasetemp() / "measured",
        }
        spec, estimators = resolve(None, models, defaults, settings or {})
        dataset = validate_data(spec, frame)
        plan = split_data(dataset, spec, estimators)
        shared = dataset, plan.splits.design, plan.spec
        with fit_models(dataset, plan, workers, frame) as models:
            scores, _ = score_predictions(models, *shared)
            estimates = estimate_scores(scores, models, *shared)
            comparisons, report, conclusion = compare_models(scores, estimates, models, *shared)
            diagnostics = diagnose_models(models, dataset)
        return SimpleNamespace(
            dataset=dataset, plan=plan, models={model.name: model for model in models}, scores=scores,
            comparisons=comparisons, report=report, conclusion=conclusion, diagnostics=diagnostics,
            row=lambda model, metric: report.filter(model=model, metric=metric).row(0, named=True),
        )  # fmt: skip

    return run


@pytest.fixture(scope="session")
def table():
    """A seeded table with numbers, gaps and categories, whose target `y` has this many classes (0: a number)."""

    def make(rows=120, classes=2, seed=0, noise=1.0):
        rng = np.random.default_rng(seed)
        a, b, c = rng.normal(size=(3, rows))
        colour = rng.choice(["red", "green", "blue"], rows)
        signal = a + 0.5 * b + (colour == "red") + noise * rng.normal(size=rows)
        names = np.array(["no", "yes"] if classes == 2 else ["low", "mid", "top"])
        y = names[signal.argsort().argsort() * classes // rows] if classes else 10 * signal + 50
        frame = pl.DataFrame({"weight": 100 * b, "a": a, "colour": colour, "gappy": c, "y": y})
        hide = {name: pl.Series(rng.random(rows) < 0.1) for name in ("gappy", "colour")}
        return frame.with_columns(pl.when(~hidden).then(name).alias(name) for name, hidden in hide.items())

    return make


@pytest.fixture(scope="session")
def until():
    """Wait for a condition to give something true, and return that."""

    def wait(condition, seconds=150):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "it did not happen in time"
            time.sleep(0.1)
        return found

    return wait


@pytest.fixture(scope="module")
def start():
    """Start an installed program as a real process. It is ended, with its children, after the module's tests."""
    started = []

    def popen(program, *words, **options):
        command = [Path(sys.executable).with_name(program), *map(str, words)]
        streams = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
            "start_new_session": True,
        }
        started.append(psutil.Popen(command, **streams | options))
        return started[-1]

    yield popen
    for process in reversed(started):
        with suppress(psutil.NoSuchProcess):
            for member in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.communicate()
