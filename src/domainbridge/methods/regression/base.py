"""The base class of the methods that predict a number."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from domainbridge.data.outcome import Quantity
from domainbridge.data.pairing import in_step
from domainbridge.errors import InputError
from domainbridge.methods.adapter import Adapter
from domainbridge.methods.regression.intervals import COVERAGE, intervals
from domainbridge.methods.rules import FRACTION
from domainbridge.numerics.arrays import Array, to_numpy
from domainbridge.numerics.chunks import map_rows


class DomainRegressor(RegressorMixin, Adapter):
    """An `Adapter` whose outcome is a number. Its head gives two columns: a prediction, and its error's scale."""

    _outcome = Quantity

    def predict(self, X: Any, *, sample_domain: Any = None, allow_source: bool = True) -> Array:
        """One number a row: a NumPy array, or a Dask array for Dask input.

        Rows belong to the target unless `sample_domain` (one number, or one a row) says otherwise.
        `allow_source` has no effect; skada's scorers pass it.
        """
        return self.outputs(X, sample_domain=sample_domain)[:, 0].astype(np.float64)

    def predict_interval(self, X: Any, coverage: float = COVERAGE, *, sample_domain: Any = None) -> Array:
        """Two columns, low and high, between which the share `coverage` of the true values should lie."""
        if not FRACTION.allows(coverage) or coverage in (0, 1):
            raise InputError(f"coverage must be a number between 0 and 1, such as 0.9, not {coverage!r}")
        outputs, lowest = self.outputs(X, sample_domain=sample_domain), self.outcome_.lowest
        return map_rows(lambda chunk: intervals(chunk, coverage, lowest), outputs)

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sample_domain: Any = None,
        allow_source: bool = True,
    ) -> float:
        """R² on the rows that have a label."""
        X, y, sample_weight = in_step(X, y=y, sample_weight=sample_weight)
        predicted = to_numpy(self.predict(X, sample_domain=sample_domain))
        truth, predicted, weights = self._scored_rows(y, predicted, sample_weight)
        return float(r2_score(truth, predicted, sample_weight=weights))
