"""The commands as whole processes, reading, and streaming: python -m benchmarks commands"""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy
import sklearn
from pyarrow import csv

import domainbridge
from benchmarks.harness import ORIGINALS, print_table
from domainbridge.jobs.inputs import read_inputs
from domainbridge.jobs.options import TableOptions

ROWS, WIDTH = 100_000, 200
COMMAND = [sys.executable, "-m", "domainbridge"]
# A child's peak memory counts what its parent held at the fork, so a small parent starts it.
MEASURE = (
    "import resource, subprocess, sys, time; start = time.perf_counter(); "
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def write_table(path, rows, *, shift=None, gaps=0.0, categories=0):
    """A labelled source or, with a `shift`, a target without labels."""
    random = np.random.default_rng(int(shift is None))
    labels = random.integers(0, 2, rows)
    values = (random.normal(size=(WIDTH, rows)) + 0.2 * labels + (shift or 0)).round(5)
    columns = {f"x{at}": pa.array(row, mask=random.random(rows) < gaps) for at, row in enumerate(values)}
    for at in range(categories):
        columns[f"x{at}"] = pa.array(["north", "south", "east, far"]).take(random.integers(0, 3, rows))
    csv.write_csv(pa.table(columns if shift else {**columns, "label": labels}), path)
    return path


def repeat_rows(table, copies):
    """A new file with that many copies of a table's rows or, for 0, its first row."""
    header, first, rest = table.read_bytes().split(b"\n", 2)
    with (new := table.with_name("new.csv")).open("wb") as file:
        file.writelines([header, b"\n", *([first, b"\n", rest] * copies or [first])])
    return new


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def process(arguments, repeats=1):
    """A command's least time in seconds, and its peak memory in MB."""
    command = [sys.executable, "-c", MEASURE, *map(os.fspath, arguments)]
    least, peak = min(tuple(map(float, subprocess.check_output(command).split())) for _ in range(repeats))
    return least, peak / (2**20 if sys.platform == "darwin" else 2**10)


def start_up(folder):
    # Without bytecode a library imports several times slower, which would flatter every ratio here.
    for library in (np, pd, pa, scipy, sklearn, domainbridge):
        compileall.compile_dir(Path(library.__file__).parent, quiet=2)
    cases = [("`--help`", ["--help"], "import sklearn", 0.25)]
    pair = [ORIGINALS / f"{name}_SURF_L10.mat" for name in ("amazon", "webcam")]
    if pair[0].exists():
        adapt = ["adapt", *pair, "-o", folder / "out.csv"]
        cases.append(("`adapt`, Amazon to Webcam SURF", adapt, "import sklearn.linear_model, pandas", 2.0))
    for work, arguments, yardstick, goal in cases:
        ours, theirs = process([*COMMAND, *arguments], 3)[0], process([sys.executable, "-c", yardstick], 3)[0]
        yield work, ours, f"`{yardstick}`", theirs, ours / theirs, goal


def reading(folder):
    """Ours includes finding the header, planning the columns and reading a small target."""
    for work, content, style in [
        ("Numbers", {}, {}),
        ("5% empty cells", {"gaps": 0.05}, {}),
        ("Semicolons and decimal commas", {}, {"sep": ";", "decimal": ","}),
        ("60 of the columns categories", {"categories": 60}, {}),
    ]:
        source, target = (write_table(folder / f"{rows}.csv", rows, **content) for rows in (ROWS, 200))
        if style:
            source.write_bytes(source.read_bytes().translate(bytes.maketrans(b",.", b";,")))
        readers = (
            partial(read_inputs, [source], target, TableOptions(label="label")),
            partial(pd.read_csv, source, **style),
        )
        ours, theirs = np.min([[seconds(read) for read in readers] for _ in range(4)], axis=0).tolist()
        yield work, ours, theirs, ours / theirs, 2.0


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
        print_table(
            "Start-up", ("Process", "Seconds", "Yardstick", "Seconds", "Ratio", "Goal"), start_up(scratch)
        )
        header = ("Content", "Seconds", "`pandas.read_csv`", "Ratio", "Goal")
        print_table(f"Reading a CSV file of {ROWS:,} rows by {WIDTH}", header, reading(scratch))
        header = ("Command", "Input", "Seconds", "Peak MB")
        print_table(f"Whole commands on CSV files of {WIDTH} columns", header, commands(scratch))
