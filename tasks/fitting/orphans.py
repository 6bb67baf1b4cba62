"""After `kill -9` a parent cannot end its children, so each child watches its parent."""

import os
import threading
import time
from collections.abc import Callable


def exit_with_parent(parent: int, clean_up: Callable[[], object] = int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        clean_up()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
