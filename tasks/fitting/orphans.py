"""After `kill -9` a parent cannot end its children, so each child watches its parent."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil


def exit_with_parent(parent: int, clean_up: Callable[[], object] = int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        clean_up()
        for child in psutil.Process().children(recursive=True):  # an estimator may have workers of its own
            with suppress(psutil.Error):
                child.kill()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
