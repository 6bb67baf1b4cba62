"""A real scheduler and two workers on loopback, in a folder that has none of the user's files."""

import os
import socket
import subprocess

import pytest
from polars.testing import assert_frame_equal

from foldwise import FoldwiseError
from foldwise.flows.workers import open_pool
from foldwise.schemas.spec import RunSpec

pytest.importorskip("distributed")

PIPELINE = """
import os, signal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier
from sklearn.pipeline import make_pipeline

class Mortal(BaggingClassifier):
    def fit(self, X, y):
        try:
            os.mkdir(os.environ["DIE_ONCE"])
        except (KeyError, FileExistsError):
            return super().fit(X, y)
        os.kill(os.getpid(), signal.SIGKILL)

class Hangs(BaggingClassifier):
    def fit(self, X, y):
        __import__("time").sleep(3600)

def build():
    return make_pipeline(make_column_transformer(("passthrough", ["a", "weight"])), Mortal())
"""


@pytest.fixture(scope="module")
def cluster(start, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    quiet = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    local = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start("dask", "scheduler", "--host", address, *local, **quiet)
    env = os.environ | {"DIE_ONCE": str(folder / "died")}
    start(
        "dask",
        "worker",
        address,
        "--host",
        "127.0.0.1",
        "--nworkers",
        2,
        "--nthreads",
        1,
        *local,
        env=env,
        **quiet,
    )
    with open_pool(RunSpec(dask=address, jobs=2)) as pool:
        yield pool, folder / "died", address


def test_the_numbers_equal_the_local_ones_although_a_worker_is_killed(cluster, measure, table, tmp_path):
    pool, died, _ = cluster
    (tmp_path / "ours.py").write_text(PIPELINE)
    models = {"ours": "ours:build", "bagging": "bagging", "logistic": "logistic"}
    settings = {"folder": tmp_path, "split.repeats": 1, "bootstrap.rounds": 6}
    remote, local = measure(table(), models, settings, pool), measure(table(), models, settings)
    assert died.exists() and "failed" not in remote.report["verdict"]
    for frame in ("scores", "report", "diagnostics"):
        assert_frame_equal(getattr(remote, frame), getattr(local, frame), check_exact=True)


def test_a_timeout_costs_only_its_model(cluster, measure, table, tmp_path):
    (tmp_path / "ours.py").write_text(PIPELINE)
    models = {"hangs": {"use": "ours:Hangs", "timeout": 0.5}, "tree": {"timeout": 2}}
    run = measure(
        table(), models, {"folder": tmp_path, "split.repeats": 1, "bootstrap.rounds": 0}, cluster[0]
    )
    assert "timeout" in run.models["hangs"].error and run.models["tree"].error is None


def test_workers_with_other_libraries_are_refused(cluster, monkeypatch):
    from foldwise.tasks.fitting import fingerprint

    monkeypatch.setitem(fingerprint.code_fingerprint(), "scikit-learn", "0.1")
    with pytest.raises(FoldwiseError, match="same foldwise and libraries"):
        open_pool(RunSpec(dask=cluster[2]))
