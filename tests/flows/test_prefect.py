"""Against a real Prefect server, started by `foldwise ui`."""

import json
import os
import shutil
import signal
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil
import pytest

ROOT = Path(__file__).parents[2]
STAGES = {"validate", "split", "score", "estimate", "compare", "diagnose", "gate", "report", "publish"}
SPEC = """
[data]
path = "penguins.csv"
target = "species"
[split]
repeats = 1
[bootstrap]
rounds = 2
[run]
jobs = 1
[models.tree]
"""
MODELS = """
import pathlib, time
from sklearn.dummy import DummyClassifier

class Broken(DummyClassifier):
    def fit(self, X, y):
        raise RuntimeError("no luck")

class Patient(DummyClassifier):
    def fit(self, X, y):
        pathlib.Path("fitting").touch()
        while not pathlib.Path("go").exists():
            time.sleep(0.1)
        return super().fit(X, y)
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    quick = {
        "PREFECT_HOME": str(tmp_path_factory.mktemp("home")),
        "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "1",
        "PREFECT_RUNNER_POLL_FREQUENCY": "1",
    }
    # Without these, so that what is seen is foldwise's own default.
    return {k: v for k, v in os.environ.items() if k not in ("PREFECT_SERVER_ANALYTICS_ENABLED",)} | quick


def project(folder, name, extra=""):
    shutil.copy(ROOT / "data" / "penguins.csv", folder)
    (folder / "ours.py").write_text(MODELS)
    (folder / f"{name}.toml").write_text(SPEC + extra)
    return f"{name}.toml"


@pytest.fixture(scope="module")
def embedded(start, home, tmp_path_factory):
    """A run made before any server exists."""
    folder = tmp_path_factory.mktemp("embedded")
    process = start("foldwise", "run", project(folder, "early"), cwd=folder, env=home)
    out, err = process.communicate()
    return SimpleNamespace(code=process.returncode, out=out, err=err)


@pytest.fixture(scope="module")
def server(start, home, embedded, until):
    port = free_port()
    url = f"http://127.0.0.1:{port}/api"
    process = start("foldwise", "ui", env=home | {"PREFECT_API_URL": url}, stderr=None)
    assert f"UI is at http://127.0.0.1:{port}" in process.stdout.readline()

    def post(path, body):
        def answer():  # 503 means that SQLite is busy, and Prefect's own client tries again too
            response = httpx.post(f"{url}/{path}", json=body, timeout=30)
            return response.status_code != 503 and response

        return until(answer).raise_for_status().json()

    def read(kind, **filters):
        return post(f"{kind}/filter", filters)

    def flow_runs(name, *states):
        runs = read("flow_runs", flow_runs={"name": {"any_": [name]}})
        return [run for run in runs if run["state_type"] in states]

    def tasks(run):
        def stored():
            found = read("task_runs", flow_runs={"id": {"any_": [run["id"]]}})
            found = {task["name"]: task for task in found if task["state_type"] in ("COMPLETED", "FAILED")}
            return found if "publish" in found else None

        return until(stored)

    env = home | {"PREFECT_API_URL": url}
    return SimpleNamespace(
        url=url, process=process, post=post, read=read, flow_runs=flow_runs, tasks=tasks, env=env
    )


def test_the_embedded_server_stores_every_state_and_makes_no_noise(embedded, server):
    assert embedded.code == 0 and "tree wins" in embedded.out
    assert not any(noise in embedded.err for noise in ("Traceback", "prefect", "Task run", "Flow run"))
    (run,) = server.flow_runs("early", "COMPLETED")
    stored = server.read("task_runs", flow_runs={"id": {"any_": [run["id"]]}})
    assert {task["name"]: task["state_type"] for task in stored} == dict.fromkeys(
        STAGES | {"fit tree", "fit baseline"}, "COMPLETED"
    )
    assert run["parameters"] == {}


def test_the_server_is_on_loopback_and_does_not_phone_home(server):
    (child,) = server.process.children()
    assert {c.laddr.ip for c in child.net_connections() if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert httpx.get(f"{server.url}/admin/settings").json()["server"]["analytics_enabled"] is False
    assert httpx.get(server.url.replace("/api", "/ui-settings")).json()["api_url"] == server.url


def test_a_served_spec_runs_on_its_schedule(server, start, home, until, tmp_path):
    extra = '[models.broken]\nuse = "ours:Broken"\n[schedule]\ncron = "* * * * * */5"\n'
    (tmp_path / "statistics.py").write_text("raise RuntimeError('not the standard library')")
    serving = start("foldwise", "serve", project(tmp_path, "weekly", extra), cwd=tmp_path, env=home)
    run = until(lambda: server.flow_runs("weekly", "COMPLETED", "FAILED", "CRASHED"))[0]
    (deployment,) = server.read("deployments")
    serving.send_signal(signal.SIGINT)
    assert "Traceback (most" not in serving.communicate()[0]

    assert (run["state_type"], run["auto_scheduled"]) == ("COMPLETED", True), run["state"]["message"]
    assert run["parameters"] == {"spec_path": str(tmp_path / "weekly.toml")}
    assert deployment["global_concurrency_limit"]["limit"] == 1
    tasks = server.tasks(run)
    assert set(tasks) == STAGES | {"fit tree", "fit baseline", "fit broken"}
    assert [name for name, task in tasks.items() if task["state_type"] == "FAILED"] == ["fit broken"]
    assert "no luck" in tasks["fit broken"]["state"]["message"]
    assert [name for name, task in tasks.items() if not any(task["task_inputs"].values())] == ["validate"]
    found = server.read("artifacts", artifacts={"flow_run_id": {"any_": [run["id"]]}})
    artifacts = {artifact["key"]: artifact for artifact in found}
    assert artifacts["weekly-verdict"]["description"].startswith("tree wins")
    assert len(json.loads(artifacts["weekly-report"]["data"])) == 3
    assert "data:image/png" in artifacts["weekly-plot"]["data"]
    assert artifacts["weekly-progress"]["data"] == 100


def test_a_failed_gate_fails_the_run_and_fires_the_documented_alert(server, start, home, until, tmp_path):
    alerts = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            alerts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as hook:
        threading.Thread(target=hook.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{hook.server_port}"
        assert (
            start("python", ROOT / "docs/examples/alert.py", address, env=server.env, stderr=None).wait() == 0
        )
        spec = project(tmp_path, "gated", '[[gates]]\nmodel = "tree"\nmetric = "recall"\nat_least = 0.9999\n')
        assert start("foldwise", "run", spec, cwd=tmp_path, env=home).wait() == 3
        until(lambda: alerts)
        hook.shutdown()
    assert "gated failed a gate. tree has recall" in alerts[0]["text"]
    (run,) = server.flow_runs("gated", "FAILED")
    assert "needs at least 0.9999" in run["state"]["message"]
    (failed,) = (task for task in server.tasks(run).values() if task["state_type"] == "FAILED")
    assert failed["name"] == "gate" and "needs at least 0.9999" in failed["state"]["message"]
    assert len(list(tmp_path.glob("runs/gated/*/report.html"))) == 1


def test_the_work_pool_example_deploys_and_runs(server, start, until, tmp_path):
    project(
        tmp_path,
        "penguins",
        '[models.knn]\nparams.n_neighbors = 5000\n[[gates]]\nmodel = "tree"\nat_least = 0.9999\n',
    )
    shutil.copy(ROOT / "docs/examples/prefect.yaml", tmp_path)
    server.post("work_pools/", {"name": "models", "type": "process"})
    here = {"cwd": tmp_path, "env": server.env, "stdout": None, "stderr": None}
    assert start("prefect", "--no-prompt", "deploy", "--all", **here).wait() == 0
    (deployment,) = server.read("deployments", deployments={"name": {"any_": ["penguins"]}})
    server.post(f"deployments/{deployment['id']}/create_flow_run", {})
    worker = start(
        "prefect", "worker", "start", "--pool", "models", "--run-once", cwd=tmp_path, env=server.env
    )
    said = "".join(worker.communicate())
    (run,) = until(lambda: server.flow_runs("penguins", "FAILED"), seconds=20)
    assert run["state"]["message"].startswith("Gate failed")
    assert "Traceback (most" not in said and said.count("penguins: 344 rows") == 1 and "n_neighbors" in said


OWN_FLOW = """
import pathlib, shutil
import foldwise
from foldwise.tasks import tracking
from prefect import flow

tracking.retry_seconds.set((0.1, 0.1))
from foldwise.tasks import validate
real, calls = validate.load_dataset, []

def arrives_late(spec, **options):
    calls.append(spec.name)
    if calls.count("late") == 2:
        shutil.copy("penguins.csv", "late.csv")
    return real(spec, **options)

validate.load_dataset = arrives_late

@flow(flow_run_name="mine")
def mine():
    print(calls, list(foldwise.evaluate("many.toml").failures), calls)

mine()
"""


def test_a_batch_in_the_users_own_flow_retries_a_late_source_but_not_bad_data(server, start, tmp_path):
    project(tmp_path, "unused")
    tables = [("late", "late.csv", "species"), ("bad", "penguins.csv", "nothing")]
    datasets = "".join(f'[[datasets]]\nname = "{n}"\npath = "{p}"\ntarget = "{t}"\n' for n, p, t in tables)
    (tmp_path / "many.toml").write_text(datasets + SPEC[SPEC.index("[split]") :])
    (tmp_path / "mine.py").write_text(OWN_FLOW)
    out, err = start("python", "mine.py", cwd=tmp_path, env=server.env).communicate()
    assert out.endswith("['bad'] ['late', 'late', 'bad']\n"), err
    for name, state in [("many", "COMPLETED"), ("late", "COMPLETED"), ("bad", "FAILED")]:
        (run,) = server.flow_runs(name, state)
        assert run["parent_task_run_id"]


NOTEBOOK = """
import asyncio, foldwise

async def cell():
    print(foldwise.evaluate("cell.toml").verdict)

asyncio.run(cell())
"""


def test_evaluate_works_on_a_running_event_loop_as_in_a_notebook(server, start, home, tmp_path):
    project(tmp_path, "cell")
    out, err = start("python", "-c", NOTEBOOK, cwd=tmp_path, env=home).communicate()
    assert out.startswith("tree wins") and "Warning" not in err
    assert "publish" in server.tasks(*server.flow_runs("cell", "COMPLETED"))


def start_patient(start, home, until, folder, name):
    spec = project(folder, name, '[models.patient]\nuse = "ours:Patient"\n')
    process = start("foldwise", "run", spec, cwd=folder, env=home)
    until((folder / "fitting").exists)
    return process


def test_a_cancel_in_the_ui_stops_the_run_and_its_workers(server, start, home, until, tmp_path):
    process = start_patient(start, home, until, tmp_path, "cancelled")
    family = process.children(recursive=True)
    (run,) = server.flow_runs("cancelled", "RUNNING")
    server.post(f"flow_runs/{run['id']}/set_state", {"state": {"type": "CANCELLING"}})
    assert "cancelled in Prefect" in process.communicate()[1] and process.returncode == 130
    until(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in family))
    assert server.flow_runs("cancelled", "CANCELLED") and not list(tmp_path.glob("runs/cancelled/*"))


def test_deleting_a_run_in_the_ui_stops_it_in_words(server, start, home, until, tmp_path):
    process = start_patient(start, home, until, tmp_path, "deleted")
    (run,) = server.flow_runs("deleted", "RUNNING")
    until(lambda: httpx.delete(f"{server.env['PREFECT_API_URL']}/flow_runs/{run['id']}").is_success)
    err = process.communicate()[1]
    assert process.returncode == 130 and "deleted in Prefect" in err
    assert "Traceback" not in err and "stopped answering" not in err


def test_losing_the_server_does_not_lose_the_run(server, start, home, until, tmp_path):
    """Last, because it ends the server."""
    impatient = {"PREFECT_CLIENT_MAX_RETRIES": "1"}
    process = start_patient(start, home | impatient, until, tmp_path, "orphan")
    (child,) = server.process.children()
    server.process.kill()
    until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
    (tmp_path / "go").touch()
    out, err = process.communicate()
    assert process.returncode == 0 and "stopped answering" in err and "Traceback" not in err
    assert "tree wins" in out and len(list(tmp_path.glob("runs/orphan/*/report.html"))) == 1

    refused = start("foldwise", "run", "orphan.toml", cwd=tmp_path, env=server.env | impatient)
    err = refused.communicate()[1]
    assert refused.returncode == 2 and "--untracked" in err and "Traceback" not in err
