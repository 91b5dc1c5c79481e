"""Small made-up problems with a number to predict."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass
class Problem:
    X_source: np.ndarray
    y_source: np.ndarray
    X_target: np.ndarray
    y_target: np.ndarray

    def shown(self, count):
        """The target's labels with all but the first `count` hidden."""
        return np.where(np.arange(len(self.y_target)) < count, self.y_target, np.nan)

    def fit(self, model, n_labels=0, **more):
        shown = self.shown(n_labels) if n_labels else None
        return model.fit(self.X_source, self.y_source, X_target=self.X_target, y_target=shown, **more)

    def error(self, model):
        """RMSE on the target, over its standard deviation."""
        return np.sqrt(np.mean((model.predict(self.X_target) - self.y_target) ** 2)) / self.y_target.std()


def plane(rows=100, width=6, noise=0.1, seed=0):
    """A linear label of spread one around 10; the target is drawn alike and has a fifth fewer rows."""
    rng = np.random.default_rng(seed)
    slopes = np.linspace(2, 0.2, width)
    tables = [rng.normal(size=(count, width)) for count in (rows, rows - rows // 5)]
    labels = [10 + X @ slopes / np.linalg.norm(slopes) + noise * rng.normal(size=len(X)) for X in tables]
    return Problem(tables[0], labels[0], tables[1], labels[1])


def spectra(rows=60, width=120, offset=1.0, richer=0.0, seed=0):
    """Mixtures of four bands, one of which is the label. The target's instrument adds a wavy baseline."""
    rng, axis = np.random.default_rng(seed), np.linspace(0, 1, width)
    bands = np.exp(-(((axis - np.array([[0.3], [0.4], [0.6], [0.8]])) / 0.15) ** 2))

    def scan(more):
        amounts = rng.normal(5, 1, size=(rows, 4)) + np.array([more, 0, 0, 0])
        return amounts @ bands + 0.02 * rng.normal(size=(rows, width)), amounts[:, 0] + 0.1 * rng.normal(
            size=rows
        )

    (X_source, y_source), (X_target, y_target) = scan(0), scan(richer)
    return Problem(X_source, y_source, X_target + offset * (2 + 2 * np.sin(9 * axis)), y_target)


def rated_texts(rows=200, width=3000, seed=0):
    """Sparse counts: the label is the share of praising words, and each domain has words of its own."""
    rng = np.random.default_rng(seed)

    def draw(domain):
        labels, counts = rng.random(rows), np.zeros((rows, width))
        for row, label in zip(counts, labels, strict=True):
            opinion = 15 * (rng.random(40) < label) + rng.integers(15, size=40)
            np.add.at(
                row,
                np.r_[opinion, 30 + 15 * domain + rng.integers(15, size=4), rng.integers(width, size=4)],
                1,
            )
        return sparse.csr_matrix(counts), 1 + 4 * labels

    return Problem(*draw(0), *draw(1))
