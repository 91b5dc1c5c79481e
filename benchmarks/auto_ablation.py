"""AutoAdapter with one part changed at a time: python -m benchmarks.auto_ablation --data FOLDER [--pairs N]"""

import math
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks import suite
from benchmarks.harness import print_table
from domainbridge import AutoAdapter
from domainbridge.data.arguments import task_from_arguments
from domainbridge.methods.auto.candidates import Candidates
from domainbridge.methods.auto.sample import SourceSample
from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.auto.solver import adapt
from domainbridge.methods.auto.source_model import fit_source

USUAL, MIXES, SURE = Settings(), ("natural", "skewed", "none"), 1e6


def fixed(gate, logit):
    return (logit, *[0] * (len(gate) - 1))


#: These only mix the three models anew.
GATES = {
    "As shipped": {},
    "The source model alone": {"adapt_gate": fixed(USUAL.adapt_gate, -SURE)},
    "Self-training under any drift": {"adapt_gate": fixed(USUAL.adapt_gate, SURE)},
    "Shares always held": {"free_gate": fixed(USUAL.free_gate, -SURE)},
    "Shares always free": {"free_gate": fixed(USUAL.free_gate, SURE)},
}
PARTS = {
    "No trees": {"tree_budget": 1e-9, "pilot_cells": 0},
    "No shares from the columns": {"column_weight": 0.0},
    "No neighbour graph": {"most_smoothing": 0.0},
    "No conversion of units": {"other_units": math.inf},
    "Unstable columns not played down": {"views": tuple(replace(view, stable=False) for view in USUAL.views)},
    "No aligned views": {"views": tuple(view for view in USUAL.views if not view.aligned)},
}


def variants(task):
    """Each variant's name and candidates. What a change does not touch is fitted once."""
    sample, target = SourceSample.of(task, USUAL), task.targets[0]
    source = fit_source(sample, USUAL)[0]
    found = Candidates.of(sample, source, target, None, USUAL)
    for name, changes in GATES.items():
        found = copy(found)
        found.settings = replace(USUAL, **changes)
        yield name, found
    for name, changes in PARTS.items():
        settings = replace(USUAL, **changes)
        own = fit_source(sample, settings)[0] if "tree_budget" in changes else source
        yield name, Candidates.of(sample, own, target, None, settings)


def records(mix, options):
    """Scored on the target rows that the fit samples."""
    for set_name, pair in suite.suite_pairs(options.data, mix, options.pairs):
        task = AutoAdapter().read(
            task_from_arguments(pair.X_source, pair.y_source, pair.X_target, None, None)
        )
        for name, found in variants(task):
            predicted = task.outcome.names[adapt(found, None).answer.probabilities.argmax(axis=1)]
            right = np.average(predicted == pair.y_target[found.origins], weights=found.target.weights)
            yield {"variant": name, "mix": mix, "set": set_name, "accuracy": 100 * right}


def main():
    arguments = suite.parser(__doc__)
    arguments.add_argument("--pairs", type=int, help="take only so many pairs of each set")
    options = arguments.parse_args()
    table = pd.concat(suite.cached(options.cache, f"ablation, {mix}", records(mix, options)) for mix in MIXES)
    means = table.groupby(["variant", "mix", "set"]).accuracy.mean().groupby(["variant", "mix"]).mean()
    print_table(
        "Accuracy (%)", ["Variant", *MIXES], [(name, *means[name][list(MIXES)]) for name in GATES | PARTS]
    )


if __name__ == "__main__":
    main()
