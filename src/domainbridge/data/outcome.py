"""What is predicted, and how the user's labels are coded for it."""

from __future__ import annotations

import warnings
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from domainbridge.data.pairing import as_values
from domainbridge.errors import InputError
from domainbridge.numerics.arrays import Array, to_numpy
from domainbridge.numerics.saveable import saveable

CLASSIFICATION, REGRESSION = "classification", "regression"
UNLABELLED = -1
# Squares of larger labels overflow in single precision.
_LARGEST_QUANTITY = 1e15
# What -1, NaN and None turn into when NumPy stacks them with strings.
_MARKS = (-1, "-1", "-1.0", "nan", "None", "")


def is_known(codes: Array) -> Array:
    """Which coded labels are given. A class that is not is -1, and a quantity NaN."""
    return ~np.isnan(codes) if codes.dtype.kind == "f" else codes != UNLABELLED


def no_label(codes: Array) -> float:
    """What stands for a missing label among such codes."""
    return np.nan if codes.dtype.kind == "f" else UNLABELLED


def as_labels(values: Any, count: int, name: str) -> Array:
    """One label a row, as a NumPy vector."""
    if values is None:
        raise InputError(f"this method requires {name} to be passed, but the target {name} is None")
    if isinstance(values, list | tuple) and pd.isna(np.asarray(values, dtype=object)).any():
        values = np.asarray(values, dtype=object)  # or NaN beside strings would become "nan"
    labels = to_numpy(as_values(values))
    labels = labels.astype(labels.dtype.newbyteorder("="), copy=False)  # FITS and HDF5 may be big-endian.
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
            "whole numbers for this method; AutoRegressor predicts a number"
        )
    return np.sort(distinct.astype(values.dtype) if values.dtype.kind == "U" else distinct)


def _listed(values: Array) -> str:
    return ", ".join(map(repr, values[:6].tolist())) + (", ..." if len(values) > 6 else "")


@saveable("classes", "names")
class Classes:
    """An outcome that is one of several classes. A label's code is its place in `names`, or -1 for none."""

    names: Array

    kind: ClassVar = CLASSIFICATION

    @property
    def width(self) -> int:
        """The columns that a head gives."""
        return len(self.names)

    @classmethod
    def of(cls, labels: Array) -> Classes:
        return cls(_sorted_classes(labels))

    def is_blank(self, labels: Array) -> Array:
        """None and NaN, and -1 where it is no class."""
        known, (codes, distinct) = set(self.names.tolist()), pd.factorize(labels)
        marks = {mark for mark in _MARKS if mark not in known}
        return np.array([*(label in marks for label in distinct.tolist()), True])[codes]

    def code(self, labels: Array) -> Array:
        codes, distinct = pd.factorize(labels)
        position = {label: index for index, label in enumerate(self.names.tolist())}
        return np.array([*(position.get(label, UNLABELLED) for label in distinct.tolist()), UNLABELLED])[
            codes
        ]

    def including(self, labels: Array) -> Classes:
        """These classes, and any others among the labels."""
        if not len(novel := labels[self.code(labels) == UNLABELLED]):
            return self
        both = _sorted_classes(np.concatenate([self.names.astype(object), pd.unique(novel).astype(object)]))
        return Classes(both.astype(np.int64) if self.names.dtype.kind in "iu" else both)

    def checked(self, fitted: Classes | None) -> Classes:
        """These classes if they can be learned or, given a model's, those if they cover these."""
        if fitted is None and len(self.names) < 2:
            raise InputError(
                f"the labelled rows hold only one class ({_listed(self.names)}); at least two are needed"
            )
        if fitted is not None and len(unknown := self.names[fitted.code(self.names) == UNLABELLED]):
            raise InputError(
                f"the model has no class {unknown.tolist()[0]!r}; pass the labels it was fitted on"
            )
        return fitted or self


@saveable("quantity", "lowest")
class Quantity:
    """An outcome that is a number. A label's code is its value, or NaN for none."""

    #: Zero for labels that crowd against it, as counts do. Nothing lower is predicted.
    lowest: float = -np.inf

    kind: ClassVar = REGRESSION
    #: A head gives a prediction and the scale of its error.
    width: ClassVar = 2

    @classmethod
    def of(cls, labels: Array) -> Quantity:
        values = cls().code(labels)
        # A bell curve with this middle and spread would reach below zero, so something stops it there.
        low, middle, high = np.quantile(values, [0, 0.5, 0.9])
        return cls(0.0) if low >= 0 and middle < 1.5 * (high - middle) else cls()

    def is_blank(self, labels: Array) -> Array:
        """None and NaN. -1 is a number like any other."""
        return pd.isna(labels)

    def code(self, labels: Array) -> Array:
        if labels.dtype.kind not in "biufUO":
            raise InputError(f"Unknown label type: {labels.dtype}; a regressor needs numbers")
        values = pd.to_numeric(pd.Series(labels), errors="coerce").to_numpy(np.float64, na_value=np.nan)
        if (wrong := ~self.is_blank(labels) & ~(np.abs(values) <= _LARGEST_QUANTITY)).any():
            raise InputError(
                f"the label of row {wrong.argmax() + 1} is {labels[wrong].tolist()[0]!r}; a regressor needs "
                f"numbers within ±{_LARGEST_QUANTITY:g}, and None or NaN for a target row without a label"
            )
        return values

    def including(self, labels: Array) -> Quantity:
        return Quantity() if (pd.to_numeric(labels, errors="coerce") < 0).any() else self

    def checked(self, fitted: Quantity | None) -> Quantity:
        return self
