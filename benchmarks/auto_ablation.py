"""AutoAdapter with one part changed at a time: python -m benchmarks.auto_ablation --data FOLDER [--pairs N]"""

import math
from dataclasses import replace

import pandas as pd

from benchmarks import suite
from benchmarks.harness import print_table
from domainbridge import AutoAdapter
from domainbridge.methods.auto.settings import Settings

USUAL, MIXES, SURE = Settings(), ("natural", "skewed", "none"), 1e6


def fixed(gate, logit):
    return (logit, *[0] * (len(gate) - 1))


VARIANTS = {
    "As shipped": {},
    "The source model alone": {"adapt_gate": fixed(USUAL.adapt_gate, -SURE)},
    "Self-training under any drift": {"adapt_gate": fixed(USUAL.adapt_gate, SURE)},
    "Shares always held": {"free_gate": fixed(USUAL.free_gate, -SURE)},
    "Shares always free": {"free_gate": fixed(USUAL.free_gate, SURE)},
    "No trees": {"tree_budget": 1e-9, "pilot_cells": 0},
    "No shares from the columns": {"column_weight": 0.0},
    "No neighbour graph": {"most_smoothing": 0.0},
    "No conversion of units": {"other_units": math.inf},
    "Unstable columns not played down": {"views": tuple(replace(view, stable=False) for view in USUAL.views)},
    "No aligned views": {"views": tuple(view for view in USUAL.views if not view.aligned)},
}


def records(changes, options):
    variant = type("Variant", (AutoAdapter,), {"_settings": replace(USUAL, **changes)})
    for mix in MIXES:
        for name, pair in suite.suite_pairs(options.data, mix, options.pairs):
            model, hidden = suite.fit_pair(variant(), pair)
            yield {"mix": mix, "set": name, "accuracy": suite.class_scores(model, pair, hidden)["accuracy"]}


def main():
    arguments = suite.parser(__doc__)
    arguments.add_argument("--pairs", type=int, help="take only so many pairs of each set")
    options = arguments.parse_args()
    tables = {
        name: suite.cached(options.cache, name, records(changes, options))
        for name, changes in VARIANTS.items()
    }
    means = pd.concat(tables, names=["variant"]).groupby(["variant", "mix", "set"]).accuracy.mean()
    means = means.groupby(["variant", "mix"]).mean()
    print_table("Accuracy (%)", ["Variant", *MIXES], [(name, *means[name][list(MIXES)]) for name in VARIANTS])


if __name__ == "__main__":
    main()
