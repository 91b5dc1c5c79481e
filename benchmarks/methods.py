"""Every method on small, large and sparse input: python -m benchmarks.methods [NAME...] [--rows N...]"""

import argparse
from functools import partial

from benchmarks.harness import best_time, dense_pair, measure, print_table, text_pair
from domainbridge.methods.catalogue import CATALOGUE, find_method


def fit_and_predict(entry, pair):
    model = pair.fit(entry.load()(), labels=50 if entry.needs_target_labels else 0)
    return model, pair.accuracy(model.predict(pair.X_target))


def growth(entry, pairs):
    *smaller, largest = (partial(fit_and_predict, entry, pair) for pair in pairs)
    fit_and_predict(entry, dense_pair(300))  # imports and compilation
    times, run = [best_time(work, most=2) for work in smaller], measure(largest, once_over=1)
    model, accuracy = run.result
    one_row = 1000 * best_time(partial(model.predict, pairs[0].X_target[:1]))
    return entry.name, *times, run.seconds, accuracy, run.megabytes, one_row


def on_text(entry, pair):
    run = measure(partial(fit_and_predict, entry, pair), once_over=1)
    return entry.name, run.seconds, run.result[1], run.megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--rows", nargs="+", type=int, default=[1000, 10_000, 100_000])
    options = parser.parse_args()
    entries = [find_method(name) for name in options.names] or CATALOGUE
    pairs = [dense_pair(rows, seed=2) for rows in options.rows]
    print_table(
        "Fit and predict, by rows a domain (256 columns, float32); % and MB are of the largest",
        ["Method", *(f"{rows:,}, s" for rows in options.rows), "%", "MB", "One row ms"],
        (growth(entry, pairs) for entry in entries),
    )
    text = text_pair(3000, 50_000, seed=2)
    print_table(
        "Fit and predict on word counts (3,000 rows a domain, 50,000 columns)",
        ["Method", "s", "%", "MB"],
        (on_text(entry, text) for entry in entries),
    )


if __name__ == "__main__":
    main()
