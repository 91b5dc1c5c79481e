"""Noticing a source that went through a scaler and a target that did not, as happens in a Pipeline."""

from __future__ import annotations

import warnings

import numpy as np

from domainbridge.data.task import Task
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.selection import sample_rows

_COLUMNS, _ROWS = 16, 500
_EXACT = 1e-4
#: So many times the source's spread, or so small a part of it, is another scale.
_FAR = 3.0


def warn_of_unscaled_target(task: Task) -> None:
    """Warn if most columns are exactly standardised in the source, and on another scale in the target.

    A few prove nothing: a count has a median of 0 and a quartile of 1 by chance.
    """
    source, target = task.source, task.target
    if (
        not (isinstance(source, np.ndarray) and isinstance(target, np.ndarray))
        or source.shape[1] != target.shape[1]
    ):
        return
    spaced = slice(None, None, -(-source.shape[1] // _COLUMNS))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # A column may be empty.
        ours, theirs = (sample_rows(rows[:, spaced], _ROWS) for rows in (source, target))
        if not (far := _is_far(ours, theirs)).any():
            return
        small = np.abs(np.nanmean(ours, axis=0)) < _FAR
        measured = ~(np.isin(ours, (-1, 0, 1)) | np.isnan(ours)).all(axis=0)
        if 2 * (suspects := far & small & measured).sum() <= measured.sum():
            return
        scaled = _is_scaled(source[:, spaced][:, suspects].astype(np.float64))
    if 2 * scaled.sum() > measured.sum():
        warnings.warn(
            "X has been scaled, but X_target seems not to be. A Pipeline hands X_target on untouched: give it "
            "transform_input=['X_target'], or stack the tables and pass sample_domain, or leave out the scaler, "
            "since every method scales for itself.",
            stacklevel=2,
        )


def _is_scaled(columns: Array) -> Array:
    """Mark what scikit-learn's scalers make: a mean and variance, a median and quartiles, or a range."""
    low, first, median, third, high = np.nanquantile(columns, [0, 0.25, 0.5, 0.75, 1], axis=0)
    marks = [
        (np.nanmean(columns, axis=0), np.nanstd(columns, axis=0)),
        (median, third - first),
        (low, high),
    ]
    exact = [(np.abs(zero) < _EXACT) & (np.abs(one - 1) < _EXACT) for zero, one in marks]
    return np.any(exact, axis=0)


def _is_far(source: Array, target: Array) -> Array:
    (centre, spread), (other_centre, other_spread) = (
        (np.nanmean(rows, axis=0), np.nanstd(rows, axis=0)) for rows in (source, target)
    )
    is_wider = (len(target) >= 20) & ((other_spread > _FAR * spread) | (_FAR * other_spread < spread))
    return is_wider | (np.abs(other_centre - centre) > _FAR * spread)
