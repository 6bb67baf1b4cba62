import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from foldwise.schemas.errors import FoldwiseError, SourceUnavailable
from foldwise.tasks.reading.database import without_credentials

PASSWORD = "s3cret-horse"
TABLES = """
select setseed(0.5);
create table people as
    select n, random() as x, (random() * 99)::numeric(6, 2) as spend, random() < 0.5 as active,
        date '2020-01-01' + (random() * 20)::int as joined, (array['no', 'yes'])[1 + (random() < 0.4)::int] as y
    from generate_series(1, 300) as n;
create table sales as
    select random() as a, timestamptz '2020-01-01 08:00+00' + n * interval '1 day' as moment,
        sin(n / 20.0) + random() / 5 as y
    from generate_series(1, 300) as n;
"""


@pytest.fixture(scope="module")
def url():
    """A PostgreSQL of our own, on a free loopback port."""
    pytest.importorskip("connectorx")
    path = os.pathsep.join([os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
    if not (initdb := shutil.which("initdb", path=path)):
        pytest.skip("PostgreSQL is not installed")
    programs = Path(initdb).resolve().parent
    user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:

        def run(program, *arguments):
            subprocess.run(
                [programs / program, *arguments], user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL
            )

        Path(folder, "password").write_text(PASSWORD)
        if user:
            for owned in (folder, Path(folder, "password")):
                shutil.chown(owned, user)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        run("initdb", "-D", "data", "-U", "analyst", "--pwfile=password", "-A", "scram-sha-256", "--no-sync")
        options = f"-p {port} -h 127.0.0.1 -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")
        try:
            address = f"postgresql://analyst:{PASSWORD}@127.0.0.1:{port}/postgres"
            run("psql", "-X", "-v", "ON_ERROR_STOP=1", "-c", TABLES, address)
            yield address
        finally:
            run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")


@pytest.fixture
def query(load, url, monkeypatch):
    monkeypatch.setenv("WAREHOUSE", url)
    return lambda text, url_env="WAREHOUSE": load(query=text, url_env=url_env)


def assert_no_credential(error):
    assert PASSWORD not in "".join(traceback.format_exception(error))
    assert error.__context__ is None and error.__cause__ is None


def test_the_order_of_rows_and_columns_changes_nothing(query):
    dataset = query("select * from people order by y;")
    assert (
        dataset.digest == query("select y, x, joined, active, spend, n from people order by random()").digest
    )
    assert len(dataset.y) == 300 and PASSWORD not in dataset.spec.model_dump_json()


def test_sorting_hides_no_serial_id(query):
    assert query("select * from people").spec.ignore == ["n"]


def test_sorting_neither_invents_nor_hides_a_time_series(query):
    assert query("select joined, y, x as z from people").times is None
    assert query("select * from sales order by random()").spec.time == "moment"


@pytest.mark.parametrize(
    "text",
    ["select timeout from nowhere", "selec 1", "select * from people where false", "select point(1, 2) as y"],
)
def test_a_bad_query_is_not_retried(query, text):
    with pytest.raises(FoldwiseError) as caught:
        query(text)
    assert not isinstance(caught.value, SourceUnavailable)
    assert_no_credential(caught.value)


def test_a_server_that_is_down_is_retried_but_a_wrong_password_is_not(query, url, monkeypatch):
    # The driver tries for half a minute before it gives up, so both wait together.
    with socket.socket() as deaf, ThreadPoolExecutor() as pool:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv(
            "DOWN", f"postgresql://analyst:{PASSWORD}@127.0.0.1:{deaf.getsockname()[1]}/postgres"
        )
        monkeypatch.setenv("WRONG", url.replace(PASSWORD, f"{PASSWORD}-not"))
        attempts = [pool.submit(query, "select 1", name) for name in ("DOWN", "WRONG")]
        errors = [attempt.exception() for attempt in attempts]
    assert [type(error) for error in errors] == [SourceUnavailable, FoldwiseError]
    for error in errors:
        assert_no_credential(error)


@pytest.mark.parametrize("url_env", ["UNSET_URL", "BROKEN_URL", f"postgresql://a:{PASSWORD}@127.0.0.1/b"])
def test_a_misplaced_or_malformed_url_is_never_repeated(load, monkeypatch, url_env):
    monkeypatch.setenv("BROKEN_URL", f"no such url {PASSWORD}")
    with pytest.raises(FoldwiseError) as caught:
        load(query="select 1", url_env=url_env)
    assert_no_credential(caught.value)


def test_a_password_is_removed_in_both_its_spellings():
    url = "postgresql://ann:p%40ss@db/x?password=other"
    assert without_credentials(f"bad {url} for p@ss, p%40ss or other", url) == "bad *** for ***, *** or ***"


def test_a_missing_table_is_no_outage_whatever_it_is_called(load, tmp_path, monkeypatch):
    with closing(sqlite3.connect(tmp_path / "t.db")) as database:
        database.execute("create table t (y)")
    monkeypatch.setenv("LITE_URL", f"sqlite://{tmp_path}/t.db")
    with pytest.raises(FoldwiseError, match="no such table") as raised:
        load(query="select * from lookup_codes", url_env="LITE_URL")
    assert not isinstance(raised.value, SourceUnavailable)
