"""The row maps that regressors are made of."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from domainbridge.numerics.arrays import Array, Rows, like, namespace, to_numpy
from domainbridge.numerics.devices import has_float64
from domainbridge.numerics.maps import RowMap
from domainbridge.numerics.saveable import saveable


@saveable("double")
class Double:
    """Rows in double precision, where their device has it. A calibration rests on the fifth digit of a spectrum."""

    def __call__(self, rows: Rows) -> Rows:
        if sparse.issparse(rows):
            return rows.astype(np.float64, copy=False)
        xp = namespace(rows)
        return xp.astype(rows, xp.float64, copy=False) if has_float64(rows) else rows


@saveable("convolve", "taps")
class Convolve:
    """A filter along each row, wherever it fits whole."""

    taps: Array

    def __call__(self, rows: Rows) -> Rows:
        windows = np.lib.stride_tricks.sliding_window_view(to_numpy(rows), len(self.taps), axis=1)
        return like(np.einsum("ijk,k->ij", windows, self.taps), rows)


@saveable("side_by_side", "parts")
class SideBySide:
    """The columns that several maps make of the same rows."""

    parts: tuple[RowMap, ...]

    def __call__(self, rows: Rows) -> Rows:
        columns = [part(rows) for part in self.parts]
        return namespace(columns[0]).concat(columns, axis=1)


@saveable("with_error_scale", "intercept", "slope", "least", "doubt")
class WithErrorScale:
    """Beside a column of predictions, the scale of their errors: a line in the prediction, and a constant doubt."""

    intercept: float
    slope: float
    least: float
    doubt: float = 0.0

    def __call__(self, predictions: Rows) -> Rows:
        xp = namespace(predictions)
        line = xp.maximum(predictions * self.slope + self.intercept, xp.full_like(predictions, self.least))
        return xp.concat([predictions, xp.sqrt(line * line + self.doubt**2)], axis=1)

    def at(self, predictions: Array) -> Array:
        return self(predictions[:, None])[:, 1]


@saveable("weighted_median", "weights")
class WeightedMedian:
    """Of each row's values, under weights that add up to one."""

    weights: Array

    def __call__(self, rows: Rows) -> Rows:
        values = to_numpy(rows)
        order = np.argsort(values, axis=1)
        middle = np.argmax(self.weights[order].cumsum(axis=1) >= 0.5, axis=1, keepdims=True)
        return like(np.take_along_axis(values, np.take_along_axis(order, middle, 1), 1), rows)
