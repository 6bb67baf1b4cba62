"""Time a command as a whole process, with the peak memory of its whole family."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import psutil

FOLDWISE = Path(sys.executable).with_name("foldwise")


@dataclass
class Timing:
    seconds: float
    gigabytes: float
    out: str

    def fits(self):
        return pl.read_parquet(Path(json.loads(self.out)["run_dir"], "fits.parquet"))

    def floor(self):
        """The time inside the estimators' own calls, spread evenly over the cores."""
        return self.fits()["seconds"].sum() / psutil.cpu_count()


def timed(*command):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=out, stderr=err)
        while not _ends_within(process, 0.5):
            with suppress(psutil.NoSuchProcess):
                # Proportional size counts a shared page once. Other systems have only the resident size.
                sizes = [member.memory_full_info() for member in [process, *process.children(recursive=True)]]
                peak = max(peak, sum(getattr(size, "pss", size.rss) for size in sizes))
        seconds = time.perf_counter() - started
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise subprocess.SubprocessError(f"{command} failed:\n{err.read()[-2000:]}")
        return Timing(seconds, peak / 1e9, out.read())


def _ends_within(process, seconds):
    with suppress(psutil.TimeoutExpired):
        return process.wait(seconds) is not None
    return False
