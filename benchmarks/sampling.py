"""What each sample or set of landmarks costs in accuracy, by fitting again on every row."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import domainbridge as db
from benchmarks.harness import dense_pair, print_table
from domainbridge.methods.catalogue import make_method

ROWS = 10_000
SAMPLED = (
    "pca",
    "tca",
    "jda",
    "jgsa",
    "ltsl",
    "rdalr",
    "scl",
    "transport",
    "weighting",
    "label-shift",
    "artl",
    "meda",
)


def accuracies(cap):
    """In a new process, since the methods read the cap as they are imported."""
    from domainbridge.numerics import selection

    selection.EXACT_ROWS, selection.sample_rows.__defaults__ = cap, (cap, 0)
    pair = dense_pair(ROWS, seed=5)
    return [pair.score(make_method(name)) for name in SAMPLED]


def cases():
    from domainbridge.numerics.selection import EXACT_ROWS

    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, *scores in zip(SAMPLED, *pool.map(accuracies, (EXACT_ROWS, 2 * ROWS)), strict=True):
            yield name, f"{EXACT_ROWS // 2 if name == 'scl' else EXACT_ROWS:,} of {ROWS:,} rows", *scores
    small = dense_pair(1500, seed=5)
    for name in ("tca", "tjm", "sca", "meda"):
        scores = (small.score(make_method(name, kernel="rbf", n_landmarks=count)) for count in (500, 3000))
        yield f"{name}, Gaussian kernel", "500 of 3,000 landmarks", *scores
    large, usual = dense_pair(100_000, seed=5), db.AutoAdapter._settings
    more = replace(usual, source_rows=4 * usual.source_rows, target_rows=4 * usual.target_rows)
    whole = type("Whole", (db.AutoAdapter,), {"_settings": more})
    yield (
        "auto",
        f"{usual.source_rows:,} and {usual.target_rows:,} of 100,000 rows, against four times as many",
        large.score(db.AutoAdapter()),
        large.score(whole()),
    )


if __name__ == "__main__":
    print_table(
        "What sampling costs (256 columns)",
        ["Method", "Uses", "%", "% without the limit", "Cost"],
        ((*line, f"{line[-1] - line[-2]:+.1f}") for line in cases()),
    )
