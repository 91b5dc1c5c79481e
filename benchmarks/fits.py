"""Fitted models of the suite's pairs, which the benchmarks of the checks share through their cache."""

import re

import domainbridge
from benchmarks.suite import fit_pair, suite_pairs
from domainbridge.methods.catalogue import make_method


def fitted_pairs(options, mix, method="auto", most=None):
    """Yield a data set's name, a pair, the model fitted on it without labels, and the arguments of that fit."""
    for name, pair in suite_pairs(options.data, mix, most):
        path = options.cache and options.cache / re.sub(r"\W+", " ", f"{method} {mix} {pair.name} model")
        if path and path.is_file():
            model = domainbridge.load(path)
        else:
            model = fit_pair(make_method(method), pair)[0]
            if path:
                options.cache.mkdir(parents=True, exist_ok=True)
                domainbridge.save(model, path)
        yield name, pair, model, {"X": pair.X_source, "y": pair.y_source, "X_target": pair.X_target}


def by_set(table):
    """Each set's means, and then the mean of the sets."""
    means = table.groupby("set", sort=False).mean()
    means.loc["mean"] = means.mean()
    return means
