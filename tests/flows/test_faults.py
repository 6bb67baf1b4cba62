"""Real processes that crash, hang and are killed."""

import json
import resource
import signal

import polars as pl
import psutil
import pytest

MODELS = """
import ctypes, os, pathlib, signal, time
from sklearn.dummy import DummyClassifier

class Segfaults(DummyClassifier):
    def fit(self, X, y):
        ctypes.string_at(0)

class Hangs(DummyClassifier):
    def fit(self, X, y):
        time.sleep(600)

class DiesOnce(DummyClassifier):
    def fit(self, X, y):
        print("chatter")
        try:
            os.mkdir("died")
        except FileExistsError:
            return super().fit(X, y)
        os.kill(os.getpid(), signal.SIGKILL)

class StallsOnItsThirdFit(DummyClassifier):
    def fit(self, X, y):
        count = len(list(pathlib.Path().glob("fit-*")))
        pathlib.Path(f"fit-{count}").touch()
        time.sleep(600 * (count == 2))
        return super().fit(X, y)
"""


@pytest.fixture
def spec(table, tmp_path):
    def write(models):
        table().write_csv(tmp_path / "t.csv")
        (tmp_path / "ours.py").write_text(MODELS)
        data = 'data = { path = "t.csv", target = "y" }\nsplit.repeats = 1\nbootstrap.rounds = 0\n'
        (tmp_path / "t.toml").write_text(data + "models.logistic = {}\n" + models)
        return "run", "t.toml", "--untracked", "--json"

    return write


def test_a_segfault_and_a_timeout_cost_only_their_models_and_a_single_death_costs_nothing(
    spec, start, tmp_path
):
    models = """
    models.segfaults.use = "ours:Segfaults"
    models.hangs = { use = "ours.py:Hangs", timeout = 0.5 }
    models.dies_once.use = "ours:DiesOnce"
    """
    process = start("foldwise", *spec(models), "--jobs", 1, cwd=tmp_path)
    out, err = process.communicate()
    result = json.loads(out)
    assert process.returncode == 4 and "Traceback" not in err
    assert set(result["failures"]) == {"segfaults", "hangs"}
    assert "SIGSEGV" in result["failures"]["segfaults"] and "timeout of 0.5 s" in result["failures"]["hangs"]
    assert (tmp_path / "died").exists()
    fits = pl.read_parquet(f"{result['run_dir']}/fits.parquet")
    assert fits.filter(model="dies_once").height == fits.filter(model="logistic").height == 5


@pytest.mark.parametrize(
    ("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_stopped_run_leaves_nothing_behind_and_resumes(
    spec, start, until, cli, tmp_path, monkeypatch, stop, code
):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    command = spec('models.stalls = { use = "ours:StallsOnItsThirdFit", cache_key = "v1" }')
    process = start("foldwise", *command, "--jobs", 1, cwd=tmp_path)
    until((tmp_path / "fit-2").exists)
    family = process.children(recursive=True)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1] and process.returncode == code
    until(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in family))
    assert family and not list(scratch.iterdir()) and not list(tmp_path.glob("runs/t/*"))

    if stop == signal.SIGKILL:
        out, _ = start("foldwise", *command, "--jobs", 1, cwd=tmp_path).communicate()
        fits = pl.read_parquet(f"{json.loads(out)['run_dir']}/fits.parquet")
        assert fits.filter(model="stalls")["cached"].to_list() == [True, True, False, False, False]


def test_a_full_disk_gives_a_clear_error_and_harms_no_earlier_run(spec, start, cli, tmp_path):
    def stored():
        return {path: path.read_bytes() for path in (tmp_path / "runs" / "t").rglob("*") if path.is_file()}

    assert cli(*spec("")).code == 0
    before = stored()
    # No file may grow past this, which is less than the page needs.
    full = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))  # noqa: E731
    process = start("foldwise", *spec(""), "--jobs", 1, cwd=tmp_path, preexec_fn=full)
    _, err = process.communicate()
    assert process.returncode == 2 and "Cannot write to" in err and "Traceback" not in err
    assert stored() == before


def test_an_unwritable_folder_is_refused_before_any_fit(spec, cli):
    result = cli(*spec(""), "--out", "t.csv/runs")
    assert result.code == 2 and "Cannot write to" in result.err and "fits" not in result.err


def test_a_script_named_like_a_standard_module_does_not_stop_the_workers(start, table, tmp_path):
    table().write_csv(tmp_path / "t.csv")
    (tmp_path / "signal.py").write_text("raise RuntimeError('not the standard library')")
    quick = ["--models", "tree", "--set", "bootstrap.rounds=0", "--untracked"]
    process = start("foldwise", "run", "t.csv", "--target", "y", *quick, cwd=tmp_path)
    assert "Traceback" not in process.communicate()[1] and process.returncode == 0
