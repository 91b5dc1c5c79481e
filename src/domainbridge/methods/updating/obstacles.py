"""Which models can be updated. Apart from the solvers, so that asking imports none of them."""

from __future__ import annotations

from typing import Any

from domainbridge.data.outcome import CLASSIFICATION
from domainbridge.digest.record import NO_DIGEST
from domainbridge.numerics.cells import LEAST_ROWS


def obstacle(model: Any) -> str | None:
    """Why a fitted model cannot be updated, if it cannot."""
    if model.digest_ is None:
        return NO_DIGEST
    if not model._keeps_cells:
        return (
            f"A {type(model).__name__} model needs its source rows to be fitted again. Only the default method, "
            "auto, can be updated without them."
        )
    if hasattr(model, "estimator_"):
        return "A model with your own estimator needs its source rows to be fitted again. Call fit with them."
    if model.outcome_.kind == CLASSIFICATION and not model.digest_.sources:
        return (
            f"The model's source had fewer than {LEAST_ROWS} different rows, of which it keeps no summary. "
            "Fit again, with the source's rows."
        )
    return None
