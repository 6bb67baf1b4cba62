"""Reading and checking a CSV file, against a bare `polars.read_csv` with full type inference.

Run: python benchmarks/reading.py
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from foldwise.schemas.data_spec import DataSpec
from foldwise.tasks.reading.dataset import load_dataset

SHAPES = [(100_000, 30), (1_000_000, 30), (1_000, 5_000)]


def mixed_table(rows: int, columns: int) -> pl.DataFrame:
    """A label, and columns of which 60% are decimals, 20% whole numbers with gaps and 20% categories."""
    rng = np.random.default_rng(0)
    levels = pl.Series([f"level {letter}" for letter in "abcdefgh"])
    table = {"label": pl.Series(["no", "yes"]).gather(rng.integers(2, size=rows))}
    for at in range(1, columns):
        if at % 5 == 0:
            table[f"x{at}"] = levels.gather(rng.integers(len(levels), size=rows))
        elif at % 5 == 1:
            table[f"x{at}"] = pl.Series(rng.integers(1000, size=rows)).scatter(np.arange(0, rows, 50), None)
        else:
            table[f"x{at}"] = pl.Series(rng.normal(size=rows).round(5))
    return pl.DataFrame(table)


def seconds(work: Callable[[], object]) -> tuple[float, float]:
    cpu, wall = time.process_time(), time.perf_counter()
    work()
    return time.process_time() - cpu, time.perf_counter() - wall


def main() -> None:
    print(
        "| Rows × columns | Polars, CPU s | foldwise, CPU s | CPU ratio | Wall ratio |\n|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for rows, columns in SHAPES:
            path = Path(folder) / "table.csv"
            mixed_table(rows, columns).write_csv(path)
            spec = DataSpec(path=str(path), target="label")
            bare = seconds(partial(pl.read_csv, path, infer_schema_length=None))
            ours = seconds(partial(load_dataset, spec, name="table", folder=path.parent))
            print(
                f"| {rows:,} × {columns:,} | {bare[0]:.1f} | {ours[0]:.1f} "
                f"| {ours[0] / bare[0]:.1f} | {ours[1] / bare[1]:.1f} |"
            )


if __name__ == "__main__":
    main()
