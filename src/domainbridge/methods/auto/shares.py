"""Class shares (priors): reading the user's, and moving probabilities toward them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.errors import InputError
from domainbridge.methods.rules import NON_NEGATIVE, Rule, one_of
from domainbridge.numerics.arrays import Array, softmax


def _are_shares(given: Any) -> bool:
    if (
        not isinstance(given, Mapping | pd.Series | list | tuple | np.ndarray)
        or getattr(given, "ndim", 1) != 1
    ):
        return False
    values = list(given.values() if isinstance(given, Mapping) else given)
    return bool(values) and all(map(NON_NEGATIVE.allows, values))


SHARES = one_of(None) | Rule("a number of 0 or more for each class, as a dict or a list", _are_shares)


def read_shares(given: Any, classes: Array) -> Array:
    """Shares that add up to one, in the order of `classes`. Classes left out of a dict divide the rest."""
    names = classes.tolist()
    if isinstance(given, Mapping | pd.Series):
        given = dict(given)
        for name in given:
            if name not in names:
                raise InputError(f"class_shares names {name!r}, which is not one of the classes {names}")
        rest, unnamed = 1 - sum(given.values()), [name for name in names if name not in given]
        if unnamed and rest < -1e-6:
            raise InputError(
                f"class_shares adds up to more than 1 but leaves out {unnamed[0]!r}; give every class a share"
            )
        given = [given[name] if name in given else max(rest, 0) / len(unnamed) for name in names]
    shares = np.array(given, dtype=np.float64)
    if len(shares) != len(names):
        raise InputError(
            f"class_shares has {len(shares)} numbers, but there are {len(names)} classes: {names}"
        )
    if not shares.any():
        raise InputError("class_shares are all 0; give at least one class a share")
    return shares / shares.sum()


def bias_toward(logits: Array, shares: Array, strength: float, steps: int = 8) -> Array:
    """A bias for each class that moves the mean probabilities toward `shares`: all the way at strength 1.

    Below 1, doubtful rows move and clear ones resist (Sinkhorn's iteration for unbalanced transport).
    """
    odds, factors = softmax(logits.astype(np.float64)), np.ones(len(shares))
    for _ in range(steps):
        reached = factors * ((1 / (odds @ factors)) @ odds) / len(odds)
        factors = (factors * (shares + 1e-12) / (reached + 1e-9)) ** strength
        factors = np.maximum(factors / factors.max(), 1e-100)
    return np.log(factors).astype(np.float32)


def brier_skill(errors: float, shares: Array) -> float:
    """A mean Brier score as a part of the way from that of the shares alone, 0, to none, 1."""
    return float(1 - errors / (1 - shares @ shares + 1e-9))
