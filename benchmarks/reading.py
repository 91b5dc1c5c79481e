"""Reading a CSV file beside pandas: ``python -m benchmarks.reading``."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from domainbridge.io.reading import read_table
from domainbridge.io.table import Request

#: Rows, columns, and whether there are gaps and categories.
SHAPES = [
    (200_000, 40, False),
    (200_000, 40, True),
    (500, 2_000, True),
    (500, 20_000, True),
    (500, 50_000, False),
]


def write_table(path: Path, rows: int, width: int, mixed: bool) -> None:
    """In a mixed table, one cell in twenty is empty, and one column in five holds words."""
    rng, words = np.random.default_rng(0), np.array(["north", "south", "east", "west"])
    columns = {
        f"x{at}": pa.array(
            rng.choice(words, rows) if mixed and at % 5 == 4 else rng.normal(size=rows).round(4),
            mask=rng.random(rows) < 0.05 * mixed,
        )
        for at in range(width)
    }
    table = pa.table(columns | {"label": rng.choice(words, rows)})
    csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))


def cpu_seconds(read: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        read()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    print(
        "| Rows | Columns | Cells | MB | Ours, CPU s | pandas, CPU s | Ratio |\n|---|---|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for rows, width, mixed in SHAPES:
            write_table(path, rows, width, mixed)
            repeats = 3 if rows * width < 1e7 else 1
            ours = cpu_seconds(lambda: read_table(Request(path, label="label")), repeats)
            theirs = cpu_seconds(lambda: pd.read_csv(path), repeats)
            print(
                f"| {rows:,} | {width:,} | {'gaps and categories' if mixed else 'numbers'} "
                f"| {path.stat().st_size / 1e6:.0f} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
