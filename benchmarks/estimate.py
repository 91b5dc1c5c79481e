"""Fit the constants of the accuracy estimate, and measure its error on data sets left out of that fit.

    python -m benchmarks.estimate

Prints the FORMULA line for src/domainbridge/assess/estimate.py. The true accuracies that it is fitted to
come from target labels, which is why every figure is from a fit without the data set being judged.
"""

import numpy as np
import pandas as pd
from scipy import optimize

from benchmarks import auto_shifts
from benchmarks.harness import print_table
from benchmarks.suite import cached, parser, suite_pairs
from domainbridge.assess.estimate import Formula, Signs, read_signs
from domainbridge.assess.predictions import predict_target
from domainbridge.assess.sample import Sample, model_reader
from domainbridge.assess.second_opinion import SecondOpinion
from domainbridge.data.arguments import task_from_arguments
from domainbridge.methods.catalogue import make_method

#: The weight of each in the fit. Most users run the default method.
METHODS = {"auto": 1.0, "source-only": 0.3, "coral": 0.15, "jda": 0.15}
MIXES = {"natural": 1.0, "skewed": 0.4, "simulated": 0.4, "20 labels": 0.2}
#: The share of fitted cases that the range leaves out on each side.
TAIL = 0.05


def pairs(data, mix):
    if mix != "simulated":
        return suite_pairs(data, "skewed" if mix == "skewed" else "natural")
    return ((table, pair) for _, table, pair in auto_shifts.tasks(repeats=1))


def observations(data, mix, method):
    for name, pair in pairs(data, mix):
        hidden = np.arange(len(pair.y_target)) >= (20 if mix == "20 labels" else 0)
        task = task_from_arguments(
            pair.X_source, pair.y_source, pair.X_target, np.where(hidden, np.nan, pair.y_target), None
        )
        model = make_method(method)
        model.fit_task(task := model.read(task))
        predictions, opinion = (
            predict_target(task, model),
            SecondOpinion(Sample.of(task, model_reader(task, model))),
        )
        yield {
            "set": name,
            "truth": np.mean((model.classes_[predictions.codes] == pair.y_target)[hidden]),
            **read_signs(opinion, predictions)._asdict(),
        }


def signs_of(cases):
    return Signs(*(cases[name].to_numpy() for name in Signs._fields))


def fit_formula(cases):
    signs, truth, weights = signs_of(cases), cases["truth"].to_numpy(), cases["weight"].to_numpy()

    def errors(line):
        return truth - Formula(line[0], tuple(line[1:]), 0, 0).value(signs)

    def loss(line):  # absolute error, rounded off near zero
        return np.average(np.hypot(errors(line), 0.02), weights=weights)

    line = optimize.minimize(loss, [0, 0.5, 0.5, 0, 0, 0]).x.round(2)
    scaled = errors(line) / Formula.spread(truth - errors(line), signs)
    below, above = (
        np.quantile(scaled, [TAIL, 1 - TAIL], weights=weights, method="inverted_cdf").round(2).tolist()
    )
    return Formula(float(line[0]), tuple(line[1:].tolist()), -below, above)


def judge_left_out(cases):
    """Add each case's estimate and range, by a formula fitted without its data set."""
    parts = []
    for name, own in cases.groupby("set", sort=False):
        formula = fit_formula(cases[cases["set"] != name])
        estimates = [vars(formula(Signs(*row))) for row in own[list(Signs._fields)].to_numpy()]
        parts.append(own.join(pd.DataFrame(estimates, own.index)))
    judged = pd.concat(parts).sort_index()
    return judged.assign(held=judged["truth"].between(judged["low"], judged["high"]))


def figures(cases):
    def points(column):
        return 100 * float((cases[column] - cases["truth"]).abs().mean())

    lean, width = (
        100 * float((cases[a] - cases[b]).mean()) for a, b in (("value", "truth"), ("high", "low"))
    )
    errors = [f"{points(column):.1f}" for column in ("value", "source_accuracy", "confidence")]
    return [len(cases), errors[0], f"{lean:+.1f}", f"{cases['held'].mean():.0%}", f"{width:.0f}", *errors[1:]]


def main():
    options = parser(__doc__).parse_args()
    cases = pd.concat(
        [
            cached(options.cache, f"estimate {mix} {method}", observations(options.data, mix, method)).assign(
                mix=mix, method=method, weight=MIXES[mix] * METHODS[method]
            )
            for mix in MIXES
            for method in METHODS
            if method == "auto" or mix != "20 labels"
        ],
        ignore_index=True,
    )
    # A set with many pairs counts for more, but not in proportion.
    cases["weight"] /= np.sqrt(cases.groupby(["mix", "method", "set"])["set"].transform("size"))
    judged = judge_left_out(cases)
    header = [
        "Pairs",
        "Error",
        "Lean",
        "In range",
        "Width",
        "Error of source accuracy",
        "Error of confidence",
    ]
    groups = judged.groupby(["method", "mix"], sort=False)
    print_table(
        "Points of accuracy", ["Method", "Targets", *header], ([*key, *figures(own)] for key, own in groups)
    )
    by_set = groups.get_group(("auto", "natural")).groupby("set", sort=False)
    print_table("auto, natural", ["Set", *header], ([name, *figures(own)] for name, own in by_set))
    print(f"\nFORMULA = {fit_formula(cases)}")


if __name__ == "__main__":
    main()
