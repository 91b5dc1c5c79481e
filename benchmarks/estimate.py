"""Fit the constants of the accuracy estimate, and measure its error on data sets left out of that fit.

    python -m benchmarks.estimate --data FOLDER

Prints the FORMULA line for src/domainbridge/assess/classes/estimate.py. The true accuracies that it is fitted to
come from target labels, which is why every figure is from a fit without the data set being judged.
"""

import numpy as np
import pandas as pd
from scipy import optimize

from benchmarks.fits import fitted_pairs
from benchmarks.harness import print_table
from benchmarks.suite import cached, parser
from domainbridge import diagnose
from domainbridge.assess.any_model import as_predictor
from domainbridge.assess.classes.estimate import Formula, Signs, read_signs
from domainbridge.assess.classes.second_opinion import SecondOpinion

#: A method, a mix, the target labels shown and the most pairs of a set; and the weight in the fit.
CASES = {
    ("auto", "natural", 0, None): 1.0,
    ("auto", "none", 0, None): 0.6,
    ("auto", "skewed", 0, 1): 0.3,
    ("auto", "natural", 20, 1): 0.2,
    ("source-only", "natural", 0, None): 0.25,
}
#: The share of fitted cases that the range leaves out on each side.
TAIL = 0.075
USEFUL_AUC = 0.75


def observations(options, method, mix, n_labels, most):
    for name, pair, model, data in fitted_pairs(options, mix, method, most):
        if n_labels:
            model.fit(**data, y_target=pair.shown(n_labels))
        predictor = as_predictor(model, *data.values(), pair.shown(n_labels), None)
        opinion, probabilities = SecondOpinion.of(predictor.views), predictor.on_target()
        found = {
            "set": name,
            "truth": np.mean((probabilities.argmax(axis=1) == pair.y_target)[predictor.task.unknown]),
            **read_signs(opinion, probabilities[opinion.asked])._asdict(),
        }
        if len(model.classes_) == 2 and not n_labels:
            plain, keyed = (
                diagnose(model, **data, answer_key=key, full=False) for key in (None, pair.y_target)
            )
            found["auc"], found["estimated_auc"] = keyed.measured.auc, plain.expected.auc
            found["condemned"] = any(each.grade in ("suspect", "weak") for each in (plain, keyed))
        yield found


def signs_of(cases):
    return Signs(*(cases[name].to_numpy() for name in Signs._fields))


def fit_formula(cases):
    signs, truth, weights = signs_of(cases), cases["truth"].to_numpy(), cases["weight"].to_numpy()

    def errors(line):
        return truth - Formula(line[0], tuple(line[1:]), 0, 0).value(signs)

    def loss(line):  # absolute error, rounded off near zero
        return np.average(np.hypot(errors(line), 0.02), weights=weights)

    line = optimize.minimize(loss, [0, 0.5, 0.5, 0]).x.round(2)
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
        return f"{100 * (cases[column] - cases['truth']).abs().mean():.1f}"

    lean, width = (100 * (cases[a] - cases[b]).mean() for a, b in (("value", "truth"), ("high", "low")))
    ranked = cases.dropna(subset="auc")
    useful = ranked[ranked["auc"] >= USEFUL_AUC]
    return [
        *(len(cases), points("value"), f"{lean:+.1f}", f"{cases['held'].mean():.0%}", f"{width:.1f}"),
        points("confidence"),
        f"{100 * (ranked['estimated_auc'] - ranked['auc']).abs().mean():.1f}" if len(ranked) else "-",
        f"{useful['condemned'].sum():.0f} of {len(useful)}",
    ]


def main():
    options = parser(__doc__).parse_args()
    cases = pd.concat(
        [
            cached(options.cache, f"estimate {name}", observations(options, *case)).assign(
                case=name, weight=weight
            )
            for case, weight in CASES.items()
            if (name := "{}, {}, {} labels".format(*case))
        ],
        ignore_index=True,
    )
    # A set with many pairs counts for more, but not in proportion.
    cases["weight"] /= np.sqrt(cases.groupby(["case", "set"])["set"].transform("size"))
    groups = judge_left_out(cases).groupby("case", sort=False)
    header = [
        "Pairs",
        "Error",
        "Lean",
        "In range",
        "Width",
        "Error of confidence",
        "Error of AUC",
        "Condemned",
    ]
    print_table("Points", ["Case", *header], ([name, *figures(own)] for name, own in groups))
    name, first = next(iter(groups))
    print_table(
        name, ["Set", *header], ([name, *figures(own)] for name, own in first.groupby("set", sort=False))
    )
    print(f"\nFORMULA = {fit_formula(cases)}")


if __name__ == "__main__":
    main()
