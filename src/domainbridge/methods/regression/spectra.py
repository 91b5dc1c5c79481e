"""Recognising rows that are curves, and their derivatives."""

from __future__ import annotations

import numpy as np

from domainbridge.methods.regression import settings
from domainbridge.numerics.arrays import Array
from domainbridge.steps.quantities import Convolve


def is_curve(sample: Array) -> bool:
    """Whether neighbouring columns of dense rows move together, as a spectrum's do, and distant ones less."""
    if sample.shape[1] < settings.CURVE_WIDTH:
        return False
    glimpse = np.ma.masked_invalid(sample[:: max(1, len(sample) // 200)].astype(np.float64))
    centred = (glimpse - glimpse.mean(axis=0)).filled(0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    near, far = (1 - np.median(np.sum(centred[:, lag:] * centred[:, :-lag], axis=0)) for lag in (1, 10))
    return bool(near < 1 - settings.CURVE_CORRELATION and 2 * near < far)


def derivatives(width: int) -> list[Convolve]:
    """Savitzky-Golay filters for the first and the second, which are blind to a baseline and to its tilt."""
    span = max(5, int(width * settings.DERIVATIVE_SPAN) | 1)

    def taps(length: int, order: int) -> Array:
        return np.linalg.pinv(np.vander(np.arange(length) - length // 2, 3, increasing=True))[order]

    return [Convolve(taps(span, 1)), Convolve(taps(2 * span + 1, 2))]
