"""`check`: is a new batch still like the fitted target?"""

from __future__ import annotations

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from domainbridge.assess.classes.decision import Decision
from domainbridge.assess.monitoring.findings import BatchCheck
from domainbridge.assess.monitoring.quality import QualityEstimator
from domainbridge.assess.monitoring.watch import Watch
from domainbridge.data.outcome import as_labels, is_known
from domainbridge.data.pairing import in_step
from domainbridge.data.tables import as_table, count_rows, is_frame, is_lazy_frame, select_rows, to_pandas
from domainbridge.digest.drift import TOLERANCE
from domainbridge.digest.record import NO_DIGEST
from domainbridge.errors import InputError
from domainbridge.methods.adapter import Adapter
from domainbridge.numerics.arrays import to_numpy
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.selection import EXACT_ROWS, gather_rows, sample_indices
from domainbridge.wording import quoted


def check(
    model: Any, X: Any, y: Any = None, *, tolerance: float = TOLERANCE, sample_domain: int | None = None
) -> BatchCheck:
    """Say whether a batch is still like the target that `model` was fitted on, and how well the model does on it.

    Parameters
    ----------
    model : a fitted or loaded estimator of domainbridge
    X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
        The batch. Drift and estimates take a random sample of a few thousand rows.
    y : array of shape (n_rows,), optional
        Any labels, to measure on. None or NaN marks a row without one.
    tolerance : float
        The largest `drift` that is no alarm.
    sample_domain : int, optional
        Which target to compare with, if the model has several.
    """
    if not isinstance(model, Adapter):
        raise InputError(
            f"model must be one of domainbridge's estimators, not a {type(model).__name__}; to watch your own, "
            "fit AutoAdapter(estimator=FrozenEstimator(yours)) on its training rows"
        )
    check_is_fitted(model)
    check_tolerance(tolerance)
    X, y = in_step(X, y=y)
    decision = Decision.of(model.classes_, None, **model.rule_) if hasattr(model, "rule_") else None
    watch, table = Watch(model, decision, checked_target(model, sample_domain)), as_table(X, "X")
    chosen, intake = sample_indices(count := count_rows(table), EXACT_ROWS), model.intakes_[-1]
    if is_lazy_frame(table):
        rows, some = gather_rows(intake.read(table, "X", "the model"), chosen), None
    else:
        some = select_rows(table, chosen)
        rows = gather_rows(intake.read(some, "X", "the model"))
    watch.add_rows(rows, to_pandas(some) if is_frame(some) else None)
    if y is not None:
        labels = as_labels(y, count, "y")
        given = ~model.outcome_.is_blank(labels)
        if given.any() and not is_known(codes := model.outcome_.code(labels[given])).any():
            raise InputError(
                f"y holds labels such as {quoted(labels[given][0])}, and the classes are such as "
                f"{model.classes_.tolist()[0]!r}; name them alike"
            )
        if given.any():
            watch.add_labels(
                codes, to_numpy(model.outputs(table, sample_domain=sample_domain))[np.flatnonzero(given)]
            )
    found = replace(watch.findings(tolerance), rows=count)
    if hasattr(model, "estimator_"):
        # The digest knows only our own member's outputs, but the quality is that of the blend.
        watch = Watch(model, decision, watch.domain)
        watch.add_rows(rows, None, to_numpy(model.outputs(some, sample_domain=sample_domain)))
    return QualityEstimator(model)(watch, found)


def check_tolerance(tolerance: Any) -> None:
    if not (isinstance(tolerance, Real) and 0 <= float(tolerance) < 1):
        raise InputError(f"tolerance must be at least 0 and under 1, such as {TOLERANCE}; got {tolerance!r}")


def checked_target(model: Adapter, domain: int | None = None) -> int:
    """The id of the target that batches are compared with, or an error that says what the model lacks."""
    if model.digest_ is None:
        raise InputError(NO_DIGEST)
    if (key := model.fitted_domain(domain)) >= 0:
        raise InputError(f"sample_domain must name a target, by its negative number; got {domain}")
    if key not in model.digest_.profiles:
        raise InputError(
            f"The model was fitted for fewer than {LEAST_ROWS} rows, of which it keeps no summary to compare a "
            "batch with. Fit or update it on more rows."
        )
    return key
