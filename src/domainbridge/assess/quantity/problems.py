"""Signs that a regression should not be trusted."""

from __future__ import annotations

import numpy as np
from scipy.stats import rankdata

from domainbridge.assess.findings import Problem
from domainbridge.assess.quantity.findings import figure
from domainbridge.assess.quantity.residuals import Residuals
from domainbridge.data.task import Task
from domainbridge.numerics.arrays import Array, to_numpy
from domainbridge.numerics.chunks import WIDE
from domainbridge.wording import quoted

_FEWEST_ROWS = 30
#: A column whose ranks follow the label's this closely settles it, and with the second is a copy of it.
_SETTLES, _COPIES = 0.99, 0.99999
_MOSTLY = 0.5


def unlearnable_source(predictions: Array, labels: Array, rmse: float | None) -> list[Problem]:
    """`predictions` are of source rows. The RMSE that intervals imply is rough, so they must hardly vary too."""
    spread = labels.std()
    if len(labels) < _FEWEST_ROWS or rmse is None or rmse < 0.9 * spread or predictions.std() >= 0.4 * spread:
        return []
    message = (
        "Even within the source, the columns say next to nothing about the label: a model does hardly better than "
        "the mean. Check --label, and that each label is in its own row."
    )
    return [Problem("unlearnable source", message, is_serious=True)]


def label_leaks(sample: Task) -> list[Problem]:
    """Columns that settle the label alone, and are a copy of it or have nothing to say in the target."""
    labels, intake = sample.source_labels, sample.intakes[0]
    if sample.source.shape[1] > WIDE or len(np.unique(labels)) < _FEWEST_ROWS:
        return []
    source, target = to_numpy(sample.source), to_numpy(sample.target)
    ranks, own = rankdata(np.nan_to_num(source), axis=0), rankdata(labels)
    ranks, own = ranks - ranks.mean(axis=0), own - own.mean()
    closeness = np.abs(own @ ranks) / (np.linalg.norm(own) * np.linalg.norm(ranks, axis=0) + 1e-30)
    found = []
    for at in np.argsort(-closeness)[:3]:
        is_constant = len(target) >= 5 and len(np.unique(target[:, at])) == 1
        if closeness[at] >= (_SETTLES if is_constant else _COPIES):
            name = intake.feature_columns[at]
            state = "holds one value throughout the target" if is_constant else "may be a copy of it"
            message = (
                f"The column {quoted(name)} gives the label away in the source, and {state}. Try --ignore."
            )
            found.append(Problem("label leak", message, is_serious=is_constant))
    return found


def extrapolation(predictions: Array, labels: Array) -> list[Problem]:
    """`labels` are all that the model was given."""
    margin = 0.1 * np.ptp(labels)
    share = np.mean((predictions < labels.min() - margin) | (predictions > labels.max() + margin))
    if share < _MOSTLY or not margin:
        return []
    message = (
        f"{share:.0%} of the predictions lie well outside the range of all labels, where the model has learned "
        "nothing. Check the target's units, or label a few of its rows."
    )
    return [Problem("extrapolation", message, is_serious=True)]


def harmful_adaptation(measured: Residuals) -> list[Problem]:
    for name, rival in sorted(measured.unadapted.items(), key=lambda item: item[1].rmse):
        if measured.is_worse_than(rival):
            message = (
                f"No adaptation ({name}) does better on the checked rows: RMSE {figure(rival.rmse)} against "
                f"{figure(measured.rmse)}. Train on some target labels, or use --method source-only"
                f"{' --set regressor=trees' if name == 'trees' else ''}."
            )
            return [Problem("worse than no adaptation", message, is_serious=False)]
    return []
