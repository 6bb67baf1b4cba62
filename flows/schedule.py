"""The commands that stay running: `ui` and `serve`."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from foldwise.flows.server import local_ui, port_to_start, running_server
from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.spec import Spec
from foldwise.tasks.runs.spec_file import is_spec, load_spec


def serve_ui(port: int) -> None:
    if (free := port_to_start(port)) is None:
        print(f"Runs already go to {running_server()}, so no server was started.")
        return
    with local_ui(free) as (url, process):
        print(
            f"The Prefect UI is at {url.removesuffix('/api')}, and runs started now appear there. Ctrl-C stops it.",
            flush=True,
        )
        process.wait()
    raise FoldwiseError("Prefect's server stopped.")


def _deployment(path: Path, spec: Spec) -> Any:
    from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
    from prefect.client.schemas.schedules import CronSchedule
    from prefect.types.entrypoint import EntrypointType

    from foldwise.flows.deployed import run_spec

    if spec.schedule is None:
        raise FoldwiseError(f'{path}: to serve it, add [schedule] with cron = "0 6 * * MON" or such.')
    try:
        schedule = CronSchedule(cron=spec.schedule.cron, timezone=spec.schedule.timezone)
    except ValueError as error:
        raise FoldwiseError(
            f'{path}: [schedule] needs a cron line such as "0 6 * * MON" and a time zone such as "Asia/Seoul", '
            f'not "{spec.schedule.cron}" and "{spec.schedule.timezone}".'
        ) from error
    return run_spec.to_deployment(
        name=spec.name.translate(str.maketrans("%&<>", "----")),  # Prefect forbids these in a name
        schedules=[schedule],
        parameters={"spec_path": str(path.resolve())},
        concurrency_limit=ConcurrencyLimitConfig(
            limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
        ),
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


def serve_specs(paths: list[Path], port: int) -> None:
    import httpx
    import prefect
    from prefect.settings import PREFECT_API_URL, temporary_settings

    for path in paths:
        if not is_spec(path):
            raise FoldwiseError(f"{path} is not a spec. `foldwise init` writes one for a table.")
    specs = {path: load_spec(path) for path in paths}
    names = [spec.name for spec in specs.values()]
    if len(set(names)) < len(names):
        raise FoldwiseError("Two of the specs have the same name. Give each its own.")
    deployments = [_deployment(path, spec) for path, spec in specs.items()]
    with ExitStack() as stack:
        free = port_to_start(port)
        url = str(running_server()) if free is None else stack.enter_context(local_ui(free))[0]
        os.environ["PREFECT_API_URL"] = url  # for the process of each run
        stack.enter_context(temporary_settings({PREFECT_API_URL: url}))
        print(f"Serving {', '.join(names)} through {url}. Ctrl-C stops it.", flush=True)
        try:
            prefect.serve(*deployments, print_starting_message=False)
        except (httpx.HTTPError, RuntimeError) as error:
            raise FoldwiseError(f"Cannot serve through {url}: {error}") from error
