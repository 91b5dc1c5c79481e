"""The commands as whole processes: python -m benchmarks commands"""

import compileall
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy
import sklearn
from pyarrow import csv

import domainbridge
from benchmarks.harness import COMMAND, ORIGINALS, print_table, process

ROWS, WIDTH = 100_000, 200


def write_table(path, rows, *, shift=None):
    """A labelled source or, with a `shift`, a target without labels."""
    random = np.random.default_rng(int(shift is None))
    labels = random.integers(0, 2, rows)
    values = (random.normal(size=(WIDTH, rows)) + 0.2 * labels + (shift or 0)).round(5)
    columns = {f"x{at}": row for at, row in enumerate(values)}
    csv.write_csv(pa.table(columns if shift else {**columns, "label": labels}), path)
    return path


def repeat_rows(table, copies):
    """A new file with that many copies of a table's rows or, for 0, its first row."""
    header, first, rest = table.read_bytes().split(b"\n", 2)
    with (new := table.with_name("new.csv")).open("wb") as file:
        file.writelines([header, b"\n", *([first, b"\n", rest] * copies or [first])])
    return new


def start_up(folder):
    # Without bytecode a library imports several times slower, which would flatter every ratio here.
    for library in (np, pd, pa, scipy, sklearn, domainbridge):
        compileall.compile_dir(Path(library.__file__).parent, quiet=2)
    cases = [("`--help`", ["--help"], "import sklearn")]
    pair = [ORIGINALS / f"{name}_SURF_L10.mat" for name in ("amazon", "webcam")]
    if pair[0].exists():
        adapt = ["adapt", *pair, "-o", folder / "out.csv"]
        cases.append(("`adapt`, Amazon to Webcam SURF", adapt, "import sklearn.linear_model, pandas"))
    for work, arguments, yardstick in cases:
        ours, theirs = process([*COMMAND, *arguments], 3)[0], process([sys.executable, "-c", yardstick], 3)[0]
        yield work, ours, f"`{yardstick}`", theirs, ours / theirs


def commands(folder):
    model, output = folder / "model.npz", ["-o", folder / "out.csv"]
    for rows in (1000, ROWS):
        source, target = write_table(folder / "a.csv", rows), write_table(folder / "b.csv", rows, shift=0.3)
        files, size = [source, target, "--label", "label"], f"{rows:,} rows a domain"
        yield "`adapt --save`", size, *process([*COMMAND, "adapt", *files, *output, "--save", model])
        yield (
            "`adapt --report`",
            size,
            *process([*COMMAND, "adapt", *files, *output, "--report", folder / "r.html"]),
        )
        yield (
            "`suggest`",
            size,
            *process([*COMMAND, "suggest", *files, "-o", folder / f"suggested{rows}.csv"]),
        )
        if rows < ROWS:
            yield "`compare`", size, *process([*COMMAND, "compare", *files])
    for copies in (0, 1, 8):
        new = repeat_rows(target, copies)
        size = f"{copies * ROWS:,} rows, {new.stat().st_size / 2**20:,.0f} MB" if copies else "one row"
        yield "`predict`", size, *process([*COMMAND, "predict", model, new, *output])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        print_table("Start-up", ("Process", "Seconds", "Yardstick", "Seconds", "Ratio"), start_up(scratch))
        header = ("Command", "Input", "Seconds", "Peak MB")
        print_table(f"Whole commands on CSV files of {WIDTH} columns", header, commands(scratch))
