"""Prefect's server as our child process: `python -m foldwise.flows.server_process PORT PARENT [ui]`."""

import gc
import sys

from foldwise.tasks.fitting.orphans import exit_with_parent


def serve(port: int, parent: int, with_ui: bool) -> None:
    exit_with_parent(parent)
    gc.disable()  # start-up builds thousands of models and frees none
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=not with_ui, final=True)
    gc.freeze()
    gc.enable()
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="error", timeout_graceful_shutdown=2)


if __name__ == "__main__":
    serve(int(sys.argv[1]), int(sys.argv[2]), "ui" in sys.argv[3:])
