"""Fit AutoAdapter's two gates: python -m benchmarks.auto_gates --data FOLDER

This uses target labels: those of the suite's tuning half, of the newsgroups, and of shifts that are made here.
It minimises the mixture's Brier score plus its members' weighted error rate.
"""

import numpy as np
import pandas as pd
from scipy import optimize, special

from benchmarks import auto_shifts, suite
from domainbridge import AutoAdapter
from domainbridge.data.arguments import task_from_arguments
from domainbridge.methods.auto.candidates import Candidates
from domainbridge.methods.auto.sample import SourceSample
from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.auto.source_model import fit_source


def on_a_line(shares, offset=0.0, noise=1.0, width=5, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.choice(2, 800, p=shares)
    return noise * rng.normal(size=(800, width)) + (3 * labels[:, None] + offset) / width**0.5, labels


def hard_cases():
    """An offset along the classes, a target of one class, a rare class, interactions, and idle drift."""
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
    for drift in (0.1, 0.3, 0.6):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(2, 3000, 20))
        X[1] += drift * rng.normal(size=20)
        a, b, c, d, e = np.moveaxis(X[..., :5], 2, 0)
        y = (a * b + 2 * d * (c > 0.5) + np.abs(e) + 0.3 * rng.normal(size=(2, 3000)) > 0.8).astype(int)
        yield "interactions", X[0], y[0], X[1], y[1]


def problems(data):
    """A group's name and weight, and a source and a target with their labels."""
    sets = [each for each in suite.CLASSIFICATION if each.tuned_on or each.name == "newsgroups"]
    for mix in ("natural", "skewed", "none"):
        for name, pair in suite.suite_pairs(data, mix, sets=sets):
            tables = pair.X_source, pair.y_source, pair.X_target, pair.y_target
            yield f"{name}, {mix}", 3 if name == "newsgroups" else 1, *tables
    for kind, _, pair in auto_shifts.tasks(repeats=1):
        yield kind, 0.35, pair.X_source, pair.y_source, pair.X_target, pair.y_target
    for kind, *tables in hard_cases():
        yield kind, 2 if kind == "rare" else 1, *tables


def records(data):
    for group, weight, X, y, X_target, truth in problems(data):
        task = AutoAdapter().read(task_from_arguments(X, y, X_target, None, None))
        sample = SourceSample.of(task, Settings())
        found = Candidates.of(sample, fit_source(sample, Settings())[0], task.targets[0], None, Settings())
        if found.drift:
            chances = special.softmax([found.logits(place) for place in range(3)], axis=2)
            members = truth[found.origins, None] == task.outcome.names
            yield record(group, weight, found.adapt_signs, found.free_signs, chances, members)


def record(group, weight, adapt_signs, free_signs, chances, members):
    misses = (chances - members).reshape(3, -1)
    errors = np.mean(chances.argmax(axis=2) != members.argmax(axis=1), axis=1)
    losses = misses @ misses.T / len(members) + 0.35 * (errors + errors[:, None])
    return {"group": group, "weight": weight, "adapt": adapt_signs, "free": free_signs, "losses": losses}


def fit_gates(table):
    weights = table.weight / table.groupby("group").weight.transform("size")
    first, second, losses = (np.stack(table[name]) for name in ("adapt", "free", "losses"))
    penalties = 0.01 * np.r_[first.var(axis=0), second.var(axis=0)]

    def loss(point):
        adapt, free = special.expit([first @ point[: first.shape[1]], second @ point[first.shape[1] :]])
        mixture = np.column_stack([1 - adapt, adapt * (1 - free), adapt * free])
        return weights @ np.einsum("na,nab,nb->n", mixture, losses, mixture) + penalties @ point**2

    # The suite has no large table of interactions under slight drift, so the trees' lead is made to count.
    bounds = [(None, -8) if at == 3 else (None, None) for at in range(len(penalties))]
    best = optimize.minimize(loss, np.zeros(len(penalties)), bounds=bounds)
    return np.split(best.x.round(1), [first.shape[1]])


if __name__ == "__main__":
    gates = fit_gates(pd.DataFrame(records(suite.parser(__doc__).parse_args().data)))
    print("adapt_gate = {}\nfree_gate = {}".format(*(tuple(gate.tolist()) for gate in gates)))
