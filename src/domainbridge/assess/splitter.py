"""Cross-validation folds for stacked source and target rows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator

from domainbridge.data.arguments import as_domain_ids
from domainbridge.data.outcome import Classes, as_labels
from domainbridge.data.task import SOURCE, TARGET
from domainbridge.errors import InputError
from domainbridge.methods.rules import COUNT, WHOLE
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.selection import deal_folds


def find_unlabelled(y: Any, sample_domain: Any) -> tuple[Array, Array, Array]:
    """The labels, each row's domain, and a mask of the unlabelled target rows.

    Without `sample_domain`, the target is the rows marked None or NaN or, if there are none, -1.
    """
    labels = as_labels(y, 0 if y is None else len(y), "y")
    if sample_domain is None:
        blank = pd.isna(labels) if pd.isna(labels).any() else Classes(np.empty(0)).is_blank(labels)
        ids = np.where(blank, TARGET, SOURCE)
    else:
        ids = as_domain_ids(sample_domain, len(labels))
        blank = (ids < 0) & Classes(pd.unique(labels[ids >= 0])).is_blank(labels)
    if not blank.any():
        raise InputError(
            "there are no unlabelled target rows; stack the target's rows below the source's, mark their labels "
            "None or NaN, and pass sample_domain in place of X_target"
        )
    return labels, ids, blank


def _strata(labels: Array, blank: Array) -> Array:
    """Each row's class. Numbers that seldom repeat are a quantity, and its strata are its quartiles."""
    codes, distinct = pd.factorize(labels)
    numbers = pd.Series(distinct).infer_objects()
    if numbers.dtype.kind not in "iuf" or (
        (numbers % 1 == 0).all() and len(distinct) <= max(20, (~blank).sum() / 3)
    ):
        return codes
    return np.searchsorted(np.quantile(numbers, [0.25, 0.5, 0.75]), numbers)[codes]


class DomainKFold(BaseCrossValidator):
    """K folds of the labelled rows, stratified by domain and label, each with the whole unlabelled target.

    Unlabelled rows have nothing to leak, so every fit adapts to all of them and every score is taken
    on all of them, as in the final fit. A class with one labelled row always stays in training.

    Parameters
    ----------
    n_splits : int
    hold_out_target : bool
        Split the unlabelled rows too, to judge a model on rows that it did not adapt to.
    random_state : int
    """

    __metadata_request__split: ClassVar = {"sample_domain": True}

    def __init__(self, n_splits: int = 3, *, hold_out_target: bool = False, random_state: int = 0) -> None:
        if not COUNT.allows(n_splits) or n_splits < 2:
            raise InputError(f"n_splits must be a whole number of 2 or more, not {n_splits!r}")
        WHOLE.check("random_state", random_state)
        self.n_splits = n_splits
        self.hold_out_target = hold_out_target
        self.random_state = random_state

    def get_n_splits(
        self, X: Any = None, y: Any = None, groups: Any = None, sample_domain: Any = None
    ) -> int:
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None, sample_domain: Any = None
    ) -> Iterator[tuple[Array, Array]]:
        """Yield training and test row numbers. With metadata routing off, `groups` may carry the domains."""
        labels, ids, blank = find_unlabelled(y, groups if sample_domain is None else sample_domain)
        codes = np.where(blank, 0, 1 + _strata(labels, blank))
        strata = np.unique(ids, return_inverse=True)[1] * (codes.max() + 1) + codes
        _, stratum, sizes = np.unique(strata, return_inverse=True, return_counts=True)
        dealt = (sizes[stratum] > 1) & (~blank | self.hold_out_target)
        if (dealt & (ids >= 0)).sum() < self.n_splits or (
            self.hold_out_target and blank.sum() < self.n_splits
        ):
            raise InputError(f"there are too few rows for {self.n_splits} folds; lower n_splits")
        folds = np.full(len(labels), -1)
        folds[dealt] = deal_folds(strata[dealt], self.n_splits, self.random_state)
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero((folds == fold) | (blank & ~dealt))
