"""Show how far the fits are: on standard error and, in a tracked run, in the Prefect UI."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from foldwise.tasks import tracking

_LINE_EVERY_SECONDS = 10  # a terminal is redrawn in place instead
_SERVER_EVERY_SECONDS = 3


def _words(done: int, total: int, seconds_left: float | None) -> str:
    text = f"{done:,} of {total:,} fits"
    if seconds_left is None:
        return text
    left = f"{seconds_left / 60:.0f} min" if seconds_left > 100 else f"{max(seconds_left, 1):.0f} s"
    return f"{text}, about {left} left"


@contextmanager
def progress(
    study: str, measure: Callable[[], tuple[int, int, float | None]]
) -> Iterator[Callable[[], None]]:
    """Call what this yields while you wait. It raises Cancelled when the run is cancelled in the UI."""
    started = time.monotonic()
    last_line, last_server = started - _LINE_EVERY_SECONDS + 3, started
    in_place = sys.stderr.isatty()
    show_in_ui = tracking.progress_bar(study)

    def tick() -> None:
        nonlocal last_line, last_server
        now, (done, total, seconds_left) = time.monotonic(), measure()
        words = _words(done, total, seconds_left)
        if in_place:
            print(f"\r\x1b[K{words}", end="", file=sys.stderr, flush=True)
        if now - last_line >= _LINE_EVERY_SECONDS:
            last_line = now
            (tracking.log if in_place else tracking.say)(words)
        if now - last_server >= _SERVER_EVERY_SECONDS:
            elapsed = now - started
            show_in_ui(done / total if seconds_left is None else elapsed / (elapsed + seconds_left), words)
            tracking.stop_if_cancelled()
            last_server = time.monotonic()

    try:
        yield tick
    finally:
        print("\r\x1b[K" * in_place, end="", file=sys.stderr, flush=True)
    summary = f"Fitting took {time.monotonic() - started:.1f} s."
    show_in_ui(1, summary)
    tracking.say(summary)
