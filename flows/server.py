"""Find a Prefect server: the configured one, else that of `foldwise ui`, else an embedded one of our own."""

import os

os.environ.setdefault("DO_NOT_TRACK", "1")  # Prefect reports its own use from the moment it is imported

import atexit
import fcntl
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import httpx
from prefect.settings import get_current_settings

from foldwise.schemas.errors import FoldwiseError

_START_SECONDS = 180


def _address_file() -> Path:
    return get_current_settings().home / "foldwise-ui"


def _answers(url: str) -> bool:
    try:
        return httpx.get(f"{url}/health", trust_env=False, verify=False, timeout=5).is_success
    except httpx.HTTPError:
        return False


def running_server() -> str | None:
    """The API address of the configured server, or of the one that `foldwise ui` is running."""
    if url := get_current_settings().api.url:
        return url
    with suppress(OSError):
        if _answers(url := _address_file().read_text()):
            return url
    return None


def port_to_start(port: int) -> int | None:
    """None when there is a server already. Settings that name a silent one on this machine choose the port."""
    url = running_server()
    if url is None:
        return port
    address = httpx.URL(url)
    is_local = address.scheme == "http" and address.host in ("127.0.0.1", "localhost")
    return address.port if is_local and not _answers(url.rstrip("/")) else None


def _claim(port: int) -> int:
    """The port, or any free one for 0."""
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        raise FoldwiseError(
            f"Cannot listen on port {port}: it is in use or not allowed. Pick one with --port."
        ) from error


def start_server(port: int, with_ui: bool) -> tuple[str, subprocess.Popen[bytes]]:
    """Start Prefect's server on loopback and wait until it answers. It ends when this process does."""
    settings, port = get_current_settings(), _claim(port)
    url = f"http://127.0.0.1:{port}/api"
    environment = (
        os.environ | settings.to_environment_variables(exclude_unset=True) | {"PREFECT_API_URL": url}
    )
    if "analytics_enabled" not in settings.server.model_fields_set:
        environment["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
    command = [sys.executable, "-P", "-m", "foldwise.flows.server_process", str(port), str(os.getpid())]
    settings.home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile() as output, (settings.home / "foldwise.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # two servers must not create one database at once
        process = subprocess.Popen(
            command + ["ui"] * with_ui, env=environment, stdout=output, stderr=output, start_new_session=True
        )
        atexit.register(_stop, process)
        import_module("prefect.main")  # the client loads while the server does
        deadline = time.monotonic() + _START_SECONDS
        while not _answers(url):
            if process.poll() is not None or time.monotonic() > deadline:
                output.seek(0)
                said = output.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise FoldwiseError(f"Prefect's server did not start in {settings.home}. {said}")
            time.sleep(0.05)
    return url, process


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(5)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


@contextmanager
def local_ui(port: int) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """A full server, with its UI and scheduler, that other runs of this user will find."""
    url, process = start_server(port, with_ui=True)
    _address_file().write_text(url)
    try:
        yield url, process
    finally:
        with suppress(OSError):
            if _address_file().read_text() == url:
                _address_file().unlink()


@cache
def embedded_server() -> str:
    return start_server(0, with_ui=False)[0]
