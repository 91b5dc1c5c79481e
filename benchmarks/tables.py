"""The default on a business table, beside LightGBM alone: python -m benchmarks.tables [ROWS...]

The table has 30 numbers and 18 categories of up to 1,000 values, with interactions and no shift.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import COMMAND, Pair, in_own_process, print_table, process, timed

ROWS = 100_000
_CATEGORY_SIZES = (3, 10, 50, 200, 1000, 8) * 3
# What a user would write in place of `adapt`.
_BY_HAND = """
import sys, lightgbm, pandas as pd
source, target = map(pd.read_csv, sys.argv[1:3])
labels, words = source.pop("label"), source.select_dtypes(exclude="number").columns
source, target = (table.astype(dict.fromkeys(words, "category")) for table in (source, target))
risk = lightgbm.LGBMClassifier(verbose=-1).fit(source, labels).predict_proba(target)[:, 1]
pd.DataFrame({"predicted": (risk > 0.5).astype(int), "risk": risk}).to_csv(sys.argv[3])
"""


def mixed_pair(rows):
    rng = np.random.default_rng(7)
    effects = [rng.normal(0, 0.5, size) for size in _CATEGORY_SIZES[:5]]

    def draw():
        table = pd.DataFrame(rng.standard_normal((rows, 30), np.float32)).add_prefix("x")
        codes = [rng.integers(size, size=rows) for size in _CATEGORY_SIZES]
        signal = table.x0 * table.x1 + np.where(table.x2 > 0.5, 2 * table.x3, 0) + table.x4.abs()
        signal += sum(effect[each] for effect, each in zip(effects, codes, strict=False))
        signal += rng.normal(0, 0.3, rows)
        for at, (size, each) in enumerate(zip(_CATEGORY_SIZES, codes, strict=True)):
            table[f"k{at}"] = pd.Categorical.from_codes(each, [f"v{code}" for code in range(size)])
        return table, (signal > signal.median()).to_numpy(int)

    return Pair(*draw(), *draw())


def fit_default(pair):
    from domainbridge import AutoAdapter

    return pair.fit(AutoAdapter())


def fit_lightgbm(pair):
    from lightgbm import LGBMClassifier

    return LGBMClassifier(verbose=-1).fit(pair.X_source, pair.y_source)


def fit_and_predict(fit, rows):
    """Seconds, accuracy, and then milliseconds for one row."""
    fit(mixed_pair(500))  # Libraries load on first use.
    pair = mixed_pair(rows)
    fitting, model = timed(partial(fit, pair))
    predicting, predicted = timed(partial(model.predict, pair.X_target))
    one_row = np.median([timed(partial(model.predict, pair.X_target[at : at + 1]))[0] for at in range(100)])
    return fitting + predicting, pair.accuracy(predicted), 1000 * float(one_row)


def in_python(rows):
    (ours, our_peak), (theirs, their_peak) = (
        in_own_process(partial(fit_and_predict, fit, rows)) for fit in (fit_default, fit_lightgbm)
    )
    yield "Fit and predict, s", ours[0], theirs[0], ours[0] / theirs[0]
    yield "Accuracy, %", ours[1], theirs[1], ""
    yield "Peak MB", our_peak, their_peak, our_peak / their_peak
    yield "`predict` on one row, ms", ours[2], theirs[2], ours[2] / theirs[2]


def write_files(rows, folder):
    """The source's file, the target's, and the target's labels."""
    pair, paths = mixed_pair(rows), [folder / "source.csv", folder / "target.csv"]
    for table, path in zip((pair.X_source.assign(label=pair.y_source), pair.X_target), paths, strict=True):
        csv.write_csv(pa.Table.from_pandas(table), path, csv.WriteOptions(quoting_style="none"))
    return *paths, pair.y_target


def from_files(rows, folder):
    *files, truth = write_files(rows, folder)
    output, figures = folder / "out.csv", []
    for command in (
        [*COMMAND, "adapt", *files, "--label", "label", "-o", output],
        [sys.executable, "-c", _BY_HAND, *files, output],
    ):
        seconds, peak = process(command)
        predicted = pd.read_csv(output, usecols=[1]).iloc[:, 0]
        figures.append((seconds, 100 * float(np.mean(predicted == truth)), peak))
    ours, theirs = figures
    megabytes = sum(file.stat().st_size for file in files) / 2**20
    return rows, megabytes, ours[0], theirs[0], ours[0] / theirs[0], ours[1], theirs[1], ours[2], theirs[2]


def main(sizes):
    print_table(
        f"{sizes[0]:,} rows a domain, as DataFrames",
        ["", "AutoAdapter", "LightGBM", "Ratio"],
        in_python(sizes[0]),
    )
    header = "Rows a file|MB of files|`adapt` s|Their s|Ratio|Our %|Their %|Our peak MB|Their peak MB"
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            "Two CSV files through `adapt`, beside pandas and LightGBM",
            header.split("|"),
            (from_files(rows, Path(folder)) for rows in sizes),
        )


if __name__ == "__main__":
    main([int(rows) for rows in sys.argv[1:]] or [ROWS, 10 * ROWS])
