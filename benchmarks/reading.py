"""Reading a CSV file beside pandas: ``python -m benchmarks.reading``."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import best_time, in_own_process, print_table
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


def read_ours(path):
    return read_table(Request(path, label="label"))


def line(path, rows, width, mixed):
    write_table(path, rows, width, mixed)
    (ours, our_peak), (theirs, their_peak) = (
        in_own_process(partial(best_time, partial(read, path))) for read in (read_ours, pd.read_csv)
    )
    cells, megabytes = "gaps and categories" if mixed else "numbers", path.stat().st_size / 2**20
    return rows, width, cells, megabytes, ours, theirs, ours / theirs, our_peak, their_peak


def main():
    header = ["Rows", "Columns", "Cells", "MB", "Our s", "pandas s", "Ratio", "Our peak MB", "pandas peak MB"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            "Reading a CSV file", header, (line(Path(folder, "table.csv"), *shape) for shape in SHAPES)
        )


if __name__ == "__main__":
    main()
