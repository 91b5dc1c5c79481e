"""Fit AutoAdapter's two gates: python -m benchmarks.auto_gates --data FOLDER

This uses target labels: those of the suite's tuning half, of the regression sets cut into classes, and of shifts
that are made here. It minimises the mixture's Brier score plus its error rate.
"""

import zlib

import numpy as np
import pandas as pd
from scipy import optimize, special

from benchmarks import auto_shifts, suite
from domainbridge import AutoAdapter
from domainbridge.data.arguments import task_from_arguments
from domainbridge.methods.auto import gates
from domainbridge.methods.auto.candidates import Candidates
from domainbridge.methods.auto.sample import SourceSample
from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.auto.source_model import fit_source

#: The values of a gate at which the loss is measured. It is interpolated between them.
GRID = np.linspace(0, 1, 6)
#: The least coefficients of the first gate's last two signs. These pairs seldom have many classes, or a source
#: model that is sure and wrong, and the loss is great there.
LEAST = 1, 10
#: The quantiles at which one regression pair after another is cut into classes.
CUTS = [0.5], [1 / 3, 2 / 3], [0.72]


def on_a_line(shares, offset=0.0, noise=1.0, width=5, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.choice(2, 800, p=shares)
    return noise * rng.normal(size=(800, width)) + (3 * labels[:, None] + offset) / width**0.5, labels


def hard_cases():
    """An offset along the classes, a target of one class, a rare class, three kinds of drift, interactions."""
    for width in (1, 5, 60):
        source = on_a_line([0.5, 0.5], width=width)
        for offset in (-3, 1.5, 6):
            yield "offset", *source, *on_a_line([0.5, 0.5], offset, width=width, seed=1)
        yield "single", *source, *on_a_line([0.02, 0.98], noise=1.3, width=width, seed=1)
    for drift in (-1, 0.3, 1):
        for gap in (0.9, 1.6):
            rng = np.random.default_rng(0)
            y = (rng.random((2, 800)) < 0.05).astype(int)
            X = rng.normal(size=(2, 800, 12)) + y[..., None] * np.repeat([gap, 0], [3, 9])
            yield "rare", X[0], y[0], X[1] + drift * np.linspace(1, -1, 12), y[1]
    for drift in (0.7, 1.25, 2):
        rng = np.random.default_rng(0)
        y, X = rng.integers(3, size=(2, 600)), rng.normal(size=(2, 600, 4))
        X[..., 0] += 3.75 * y
        yield "idle", X[0], y[0], X[1] + drift * np.eye(4)[1], y[1]
    for seed, drift in enumerate((1, 2, 3, 4, 6, 8)):
        rng = np.random.default_rng(20 + seed)
        y = np.array([rng.choice(3, 600), rng.choice(3, 600, p=[0.6, 0.3, 0.1] if seed % 2 else None)])
        X = 2.5 * np.eye(3, 12)[y] + rng.normal(size=(2, 600, 12))
        yield "moved", X[0], y[0], X[1] + drift * rng.uniform(0, 2, 12), y[1]
    for seed, months in enumerate((6, 12, 18, 24, 30, 36)):
        rng = np.random.default_rng(10 + seed)
        y = np.array([rng.choice(4, 600, p=shares) for shares in ([0.25] * 4, [0.4, 0.3, 0.2, 0.1])])
        X = rng.uniform(0.7, 1.3, (4, 16))[y] + rng.normal(0, 0.2, (2, 600, 16))
        gains, offsets = months * rng.normal(0, 0.035, (2, 16))
        yield "ageing", X[0], y[0], X[1] * np.exp(gains) + offsets, y[1]
    for drift in (0.1, 0.3, 0.6):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(2, 3000, 20))
        X[1] += drift * rng.normal(size=20)
        a, b, c, d, e = np.moveaxis(X[..., :5], 2, 0)
        y = (a * b + 2 * d * (c > 0.5) + np.abs(e) + 0.3 * rng.normal(size=(2, 3000)) > 0.8).astype(int)
        yield "interactions", X[0], y[0], X[1], y[1]


def real_pairs(data):
    """A set's name and weight, and a source and a target with their labels."""
    tuned_on = [each for each in suite.CLASSIFICATION if each.tuned_on]
    for name, pair in suite.suite_pairs(data, "natural", sets=tuned_on):
        yield name, 1, pair.X_source, pair.y_source, pair.X_target, pair.y_target
    # The corn spectra are in the tuning half already.
    for place, (name, pair) in enumerate(suite.suite_pairs(data, "natural", sets=suite.REGRESSION[1:])):
        cuts = np.quantile(np.r_[pair.y_source, pair.y_target], CUTS[place % len(CUTS)])
        y, truth = np.digitize(pair.y_source, cuts), np.digitize(pair.y_target, cuts)
        if np.bincount(y, minlength=len(cuts) + 1).min() >= 15 and np.ptp(truth):
            yield name, 0.5, pair.X_source, y, pair.X_target, truth


def made_pairs():
    for kind, _, pair in auto_shifts.tasks(repeats=1):
        yield kind, 0.4, pair.X_source, pair.y_source, pair.X_target, pair.y_target
    for kind, *tables in hard_cases():
        yield kind, 1.5, *tables


def records(pairs, skews):
    """Each pair as it is, and `skews` times with its target's classes thinned."""
    for place, (name, weight, X, y, X_target, truth) in enumerate(pairs):
        task = AutoAdapter().read(task_from_arguments(X, y, X_target, None, None))
        sample, rng = (
            SourceSample.of(task, Settings()),
            np.random.default_rng(zlib.crc32(f"{name}{place}".encode())),
        )
        source = fit_source(sample, Settings())[0]
        for skew in range(1 + skews):
            rows = rng.permutation(suite.thinned(truth, rng)) if skew else np.arange(len(truth))
            found = Candidates.of(sample, source, task.targets[0].take(rows), None, Settings())
            record = {"group": f"{name}, {skew > 0}", "weight": weight}
            if gates.may_adapt(found):
                members = truth[rows][found.origins, None] == task.outcome.names
                record |= {"adapt": gates.adapt_signs(found), "free": gates.free_signs(found)}
                record["losses"] = losses(found, members)
            yield record


def losses(found, members):
    """For each value of the first gate, and each of the second."""
    unadapted, held, free = (special.softmax(found.logits(place), axis=1) for place in range(3))

    def loss(chances):
        errors = np.mean(chances.argmax(axis=1) != members.argmax(axis=1))
        return errors + np.square(chances - members).sum(axis=1).mean()

    return [[loss((1 - a) * unadapted + a * ((1 - f) * held + f * free)) for f in GRID] for a in GRID]


def fit_gates(table, penalty=1e-4):
    table = table.assign(weight=table.weight / table.groupby("group").weight.transform("size")).dropna()
    signs, grids = [np.stack(table[name]) for name in ("adapt", "free")], np.stack(table.losses)
    # The coefficients are fitted, and penalised, for standardised signs.
    scalings = [np.diag(1 / np.r_[1, each.std(axis=0)[1:]]) for each in signs]
    for scaling, each in zip(scalings, signs, strict=True):
        scaling[0, 1:] = -(each.mean(axis=0) * scaling.diagonal())[1:]

    def coefficients(point):
        return [
            scaling @ part
            for scaling, part in zip(scalings, np.split(point, [len(scalings[0])]), strict=True)
        ]

    def loss(point):
        values = (special.expit(each @ part) for each, part in zip(signs, coefficients(point), strict=True))
        adapt, free = (np.maximum(1 - np.abs(each[:, None] - GRID) / GRID[1], 0) for each in values)
        return (
            np.average(np.einsum("na,nab,nb->n", adapt, grids, free), weights=table.weight)
            + penalty * point @ point
        )

    # The loss has several minima, so the search starts from the gates as they are.
    now = Settings().adapt_gate, Settings().free_gate
    start = np.concatenate([np.linalg.solve(*pair) for pair in zip(scalings, now, strict=True)])
    bounds = [(None, None)] * len(start)
    for at, least in enumerate(LEAST, len(now[0]) - len(LEAST)):
        bounds[at] = least / scalings[0][at, at], None
    return coefficients(optimize.minimize(loss, start, bounds=bounds).x)


if __name__ == "__main__":
    pairs = real_pairs(suite.parser(__doc__).parse_args().data)
    table = pd.DataFrame([*records(pairs, skews=2), *records(made_pairs(), skews=0)])
    fitted = fit_gates(table)
    print("adapt_gate = {}\nfree_gate = {}".format(*(tuple(gate.round(1).tolist()) for gate in fitted)))
