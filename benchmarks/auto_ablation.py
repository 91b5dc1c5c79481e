"""AutoAdapter with one part changed at a time, and what choosing among those on the suite is worth.

    python -m benchmarks.auto_ablation

The last table leaves each data set out in turn, picks the variant that is best on the others, and scores
it on the one left out.
"""

import math
from dataclasses import replace

import pandas as pd

from benchmarks import auto_shifts
from benchmarks.harness import print_table
from benchmarks.suite import cached, parser, suite_pairs
from domainbridge import AutoAdapter
from domainbridge.methods.auto.settings import Settings

VIEWS, MIXES = Settings().views, ("natural", "skewed")
VARIANTS = {
    "As shipped": {},
    "No self-training": {"least_drift": math.inf},
    "Always self-training": {
        "least_drift": 0,
        "most_share": 1,
        "most_control_error": 1,
        "least_reverse": -math.inf,
    },
    "Shares never taken as changed": {"least_change": math.inf},
    "Views weighted equally": {"trust_power": 0},
    "Unstable columns not played down": {"views": tuple(replace(view, stable=False) for view in VIEWS)},
    "No aligned views": {"views": tuple(view for view in VIEWS if not view.aligned)},
    "No plain or wide view": {"views": tuple(view for view in VIEWS if view.model in ("linear", "kernel"))},
    "First view only": {"views": VIEWS[:1]},
    "64 axes": {"width": 64},
}


def scores(changes, data):
    class Variant(AutoAdapter):
        _settings = Settings(**changes)

    for mix in MIXES:
        for name, pair in suite_pairs(data, mix):
            yield {
                "mix": mix,
                "set": name,
                "accuracy": pair.accuracy(pair.fit(Variant()).predict(pair.X_target)),
            }
    for kind, _, pair in auto_shifts.tasks(repeats=2):
        yield {
            "mix": "made",
            "set": kind,
            "accuracy": pair.accuracy(pair.fit(Variant()).predict(pair.X_target)),
        }


def main():
    options = parser(__doc__).parse_args()
    runs = {
        name: cached(options.cache, name, scores(changes, options.data)) for name, changes in VARIANTS.items()
    }
    table = pd.DataFrame({name: run.groupby(["mix", "set"]).accuracy.mean() for name, run in runs.items()})
    means = table.groupby("mix").mean().T[[*MIXES, "made"]]
    print_table(
        "Mean accuracy (%)", ["Variant", "Natural", "Skewed", "Made shifts"], means.round(1).itertuples()
    )

    both = table.loc[list(MIXES)].groupby("set").mean()
    picks = {name: both.drop(name).mean().idxmax() for name in both.index}
    left_out = [
        sum(table.loc[(mix, name), pick] for name, pick in picks.items()) / len(picks) for mix in MIXES
    ]
    header = ["Natural", "Skewed", "Variants picked"]
    print_table(
        "Each set left out of the choice", header, [(*left_out, "; ".join(sorted(set(picks.values()))))]
    )


if __name__ == "__main__":
    main()
