"""Slope and bias correction."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any, ClassVar

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.regression.classic import ClassicRegressor, require_target_labels
from domainbridge.methods.regression.intervals import fit_error_scale, recalibrated
from domainbridge.methods.regression.learners import REGRESSOR, fit_and_judge
from domainbridge.methods.rules import FLAG
from domainbridge.numerics.arrays import Array, to_numpy
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.maps import Linear, RowMap, chain

# Two rows fit any line exactly, and leave none to judge it by.
_FEWEST_FOR_A_SLOPE = 3


def fit_line(predictions: Array, labels: Array, *, with_slope: bool) -> tuple[float, float, Array]:
    """The least-squares slope and bias, and each label's prediction by the line through the others."""
    centred, leverages = predictions - predictions.mean(), np.full(len(labels), 1 / len(labels))
    slope = 1.0
    if with_slope and len(labels) >= _FEWEST_FOR_A_SLOPE and np.ptp(predictions) > 0:
        slope = float(centred @ (labels - labels.mean()) / (centred @ centred))
        leverages += centred**2 / (centred @ centred)
    bias = float(labels.mean() - slope * predictions.mean())
    errors = (labels - slope * predictions - bias) / np.maximum(1 - leverages, 1e-9)
    return slope, bias, labels - errors if len(labels) > 1 else predictions


@with_parameters
class SlopeBias(ClassicRegressor):
    """Slope and bias correction (Bouveresse et al., 1996), the usual first step of calibration transfer.

    A regressor f is fitted on the source alone. Least squares on each target's labelled rows then gives::

        prediction = slope * f(x) + bias

    Parameters
    ----------
    regressor : "ridge", "trees" or scikit-learn regressor
    fit_slope : bool
        False keeps the slope at 1, as do fewer than three labels. That is safer if the labels span little.

    Attributes
    ----------
    slope_, bias_ : float
        Of the first target.

    Examples
    --------
    >>> from domainbridge import SlopeBias
    >>> X, y = [[0], [1], [2], [3]], [0.0, 1.0, 2.0, 3.0]
    >>> model = SlopeBias().fit(X, y, X_target=X, y_target=[5, 7, 9, None])
    >>> round(model.slope_, 2), round(model.bias_, 2)
    (2.0, 5.0)
    """

    _rules: ClassVar = {"regressor": REGRESSOR, "fit_slope": FLAG}
    _saved = ("slope_", "bias_")

    regressor: Any = "ridge"
    _: KW_ONLY
    fit_slope: bool = True

    def _regress(self, task: Task) -> Solution:
        require_target_labels(task, "slope and bias correction")
        predictor, judged, held_out = fit_and_judge(self.regressor, task.sides[0])
        scale = fit_error_scale(held_out, task.source_labels[judged])
        heads: dict[int, RowMap] = dict(task.per_domain(chain(predictor, scale)))
        self.slope_, self.bias_ = 1.0, 0.0
        for target in reversed(task.targets if task.has_target else ()):
            known = target.take(target.known)
            predictions = to_numpy(map_rows(predictor, known.rows))[:, 0]
            self.slope_, self.bias_, held_out = fit_line(predictions, known.labels, with_slope=self.fit_slope)
            line = Linear(np.array([[self.slope_]]), np.array([self.bias_]))
            heads[target.id] = chain(predictor, line, recalibrated(scale, held_out, known.labels))
        return Solution(heads)
