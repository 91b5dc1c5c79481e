"""From the user's labels to class numbers, with -1 for a row that has none."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from domainbridge.errors import InputError
from domainbridge.numerics.arrays import Array, to_numpy

UNLABELLED = -1
# What -1, NaN and None turn into when NumPy stacks them with strings.
_MARKS = (-1, "-1", "-1.0", "nan", "None", "")


def as_labels(values: Any, count: int, name: str) -> Array:
    """One label a row, as a NumPy vector."""
    if values is None:
        raise InputError(f"this method requires {name} to be passed, but the target {name} is None")
    if isinstance(values, list | tuple) and pd.isna(np.asarray(values, dtype=object)).any():
        values = np.asarray(values, dtype=object)  # or NaN beside strings would become "nan"
    labels = to_numpy(values)
    if labels.ndim == 2 and labels.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected; it is read as one label a row."
        warnings.warn(message, DataConversionWarning, stacklevel=5)
        labels = labels[:, 0]
    if labels.shape != (count,):
        raise InputError(
            f"{name} must hold one label for each of {count} rows, but its shape is {labels.shape}"
        )
    return labels


def _sorted_classes(values: Array) -> Array:
    distinct = pd.unique(values)
    if distinct.dtype == object:
        kinds = {isinstance(value, str) for value in distinct}
        if len(kinds) > 1:
            raise InputError(
                f"Unknown label type: the labels mix text and numbers ({_listed(distinct)}); use one or the other"
            )
        if kinds == {False}:
            distinct = np.array(distinct.tolist())
            if distinct.dtype.kind not in "biuf":
                raise InputError(f"Unknown label type: {_listed(distinct)}; use strings or whole numbers")
    if distinct.dtype.kind not in "biufUO":
        raise InputError(f"Unknown label type: {distinct.dtype}; use strings or whole numbers")
    if (
        distinct.dtype.kind == "f"
        and not (whole := np.isfinite(distinct) & (distinct == distinct.round())).all()
    ):
        raise InputError(
            f"Unknown label type: continuous values such as {distinct[~whole][0]}. Labels must be strings or "
            "whole numbers: domainbridge classifies, and does no regression"
        )
    return np.sort(distinct.astype(values.dtype) if values.dtype.kind == "U" else distinct)


def _listed(values: Array) -> str:
    return ", ".join(map(repr, values[:6].tolist())) + (", ..." if len(values) > 6 else "")


def is_unlabelled(labels: Array, classes: Array) -> Array:
    """None and NaN, and -1 where it is no class."""
    known, (codes, distinct) = set(classes.tolist()), pd.factorize(labels)
    marks = {mark for mark in _MARKS if mark not in known}
    return np.array([*(label in marks for label in distinct.tolist()), True])[codes]


def encode_labels(labels: Array, classes: Array) -> Array:
    """Each label's position in `classes`, or -1."""
    codes, distinct = pd.factorize(labels)
    position = {label: index for index, label in enumerate(classes.tolist())}
    return np.array([*(position.get(label, UNLABELLED) for label in distinct.tolist()), UNLABELLED])[codes]


def code_labels(source: Array, target: Array, *, policy: str, stacked: bool) -> tuple[Array, Array, Array]:
    """The classes, and the class number of each source and target row."""
    missing = np.flatnonzero(pd.isna(source))
    if len(missing):
        raise InputError(
            f"source row {missing[0] + 1} has no label (None or NaN; {len(missing)} such rows in all); "
            "label those rows, drop them, or pass them as target rows"
        )
    classes = _sorted_classes(source)
    shown = np.zeros(len(target), bool) if policy == "ignore" else ~is_unlabelled(target, classes)
    if len(target) and shown.all():
        _refuse_full_labels(target, policy, stacked)
    codes = np.where(shown, encode_labels(target, classes), UNLABELLED)
    if (novel := shown & (codes == UNLABELLED)).any():
        both = _sorted_classes(
            np.concatenate([classes.astype(object), pd.unique(target[novel]).astype(object)])
        )
        classes = both.astype(np.int64) if classes.dtype.kind in "iu" else both
        codes = np.where(shown, encode_labels(target, classes), UNLABELLED)
    if len(classes) < 2:
        raise InputError(
            f"the labelled rows hold only one class ({_listed(classes)}); at least two are needed"
        )
    return classes, encode_labels(source, classes), codes


def _refuse_full_labels(target: Array, policy: str, stacked: bool) -> None:
    if policy == "train":
        return
    if stacked and pd.Series(target).isin([-1, "-1"]).all():
        raise InputError(
            "every target row is labelled -1, which is also a source class; mark unlabelled rows with None or "
            "NaN, or set target_labels='ignore'"
        )
    raise InputError(
        "every target row has a label. Set target_labels='ignore' to hide them from the fit (to score against "
        "later), or target_labels='train' to learn from them"
    )
