"""Made-up batches of one table, which can drift."""

import numpy as np
import pandas as pd

CENTRES = {"keep": (0, 0), "leave": (4, 0), "upgrade": (0, 4), "fraud": (5, 5)}


def customers(rows=300, seed=0, shift=0.0, classes=("keep", "leave", "upgrade")):
    """Columns, and a class in `label`. `shift` moves the first column."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(classes, rows)
    points = np.array([CENTRES[label] for label in labels]) + rng.normal(0, 0.7, (rows, 2))
    return pd.DataFrame(
        {
            "calls": (points[:, 0] + shift).round(3),
            "spend": points[:, 1].round(3),
            "plan": rng.choice(["basic", "plus"], rows),
            "label": labels,
        }
    )


def prices(rows=300, seed=0, shift=0.0, gain=1.0):
    """Columns, and a number in `label`, which `gain` multiplies. `shift` moves a column that does not matter."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=["area", "age", "floor"])
    price = gain * (10 + 3 * table.area - table.age) + rng.normal(0, 0.5, rows)
    return table.assign(floor=table.floor + shift, label=price.round(2))


def split(table):
    return table.drop(columns="label"), table["label"]


def few(labels, count):
    return labels.where(np.arange(len(labels)) < count)
