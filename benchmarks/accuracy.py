"""Methods with their defaults on the accuracy suite: python -m benchmarks.accuracy --data FOLDER [NAME...]

A name is one of `domainbridge methods`, or MODULE:CLASS. Regression's means are geometric.
"""

import pkgutil
import time

import numpy as np
import pandas as pd

from benchmarks import suite
from benchmarks.harness import print_table
from domainbridge.methods.catalogue import find_method


def records(name, sets, mix, options):
    make = pkgutil.resolve_name(name) if ":" in name else find_method(name).load()
    scores = suite.regression_scores if options.regression else suite.class_scores
    for set_name, pair in suite.suite_pairs(options.data, mix, sets=sets):
        started = time.perf_counter()
        model, hidden = suite.fit_pair(make(), pair, options.labels)
        yield {"set": set_name, **scores(model, pair, hidden), "seconds": time.perf_counter() - started}


def summary(pairs, sets, geometric):
    """A line for each set, then for each half of the sets and for all."""
    seconds = pairs.groupby("set", sort=False)["seconds"].sum()
    scores = pairs.set_index("set").drop(columns="seconds")
    means = (np.log(scores) if geometric else scores).groupby("set", sort=False).mean()
    tuned_on = means.index.isin([each.name for each in sets if each.tuned_on])
    groups = {"tuned on": tuned_on, "held out": ~tuned_on, "all": tuned_on | True}
    totals = pd.DataFrame({name: means[mask].mean() for name, mask in groups.items()}).T
    table = pd.concat([means, totals])
    spent = pd.concat([seconds, pd.Series({name: seconds[mask].sum() for name, mask in groups.items()})])
    return (np.exp(table).round(3) if geometric else table.round(1)).assign(seconds=spent.round(1))


def main():
    arguments = suite.parser(__doc__)
    arguments.add_argument("names", nargs="*", default=["auto"])
    arguments.add_argument("--regression", action="store_true", help="take the regression sets")
    arguments.add_argument("--sets", help="names of sets or families, separated by commas")
    arguments.add_argument("--mix", choices=suite.MIXES, default="natural")
    arguments.add_argument("--labels", type=int, default=0, help="how many random target labels to reveal")
    options = arguments.parse_args()
    sets = suite.REGRESSION if options.regression else suite.CLASSIFICATION
    if options.sets:
        sets = [each for each in sets if {each.name, each.family} & set(options.sets.split(","))]
    for name in options.names:
        title = f"{name}, {options.mix} mix, {options.labels} labels"
        pairs = suite.cached(
            options.cache, f"{title}, {options.sets or len(sets)}", records(name, sets, options.mix, options)
        )
        table = summary(pairs, sets, options.regression)
        print_table(title, ["Set", *table], table.itertuples())


if __name__ == "__main__":
    main()
