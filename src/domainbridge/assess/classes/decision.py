"""From class probabilities to a prediction: the most probable class, or a positive one from a threshold up."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from domainbridge.encode.names import name_key, nearest_hint, value_key
from domainbridge.errors import InputError
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.calibration import decide
from domainbridge.wording import listed, quoted

_PAIRS = ({"0", "1"}, {"-1", "1"}, {"false", "true"}, {"no", "yes"}, {"n", "y"}, {"negative", "positive"})
_YES = {"1", "true", "yes", "y", "positive"}


class Costs(NamedTuple):
    miss: float
    false_alarm: float

    @classmethod
    def of(cls, given: Any) -> Costs:
        """From a mapping with either or both. The other is 1."""
        remedy = "cost takes a positive number for miss, false-alarm or both, as in miss=5,false-alarm=1"
        if not isinstance(given, Mapping) or not given:
            raise InputError(f"{remedy}; got {given!r}")
        costs = {"miss": 1.0, "falsealarm": 1.0}
        for name, value in given.items():
            key = name_key(name).replace("-", "")
            if key not in costs or not isinstance(value, Real) or not 0 < float(value) < np.inf:
                raise InputError(f"{remedy}; got {quoted(f'{name}={value}')}")
            costs[key] = float(value)
        return cls(*costs.values())


class Predictions(NamedTuple):
    """For each row: its predicted class's number, that class's probability, and the positive class's."""

    codes: Array
    confidence: Array
    risk: Array

    @classmethod
    def of(cls, answers: Array) -> Predictions:
        return cls(answers[:, 0].astype(np.int64), answers[:, 1], answers[:, 2])


@dataclass(frozen=True)
class Decision:
    #: The number of the class whose probability is a risk score.
    positive: int | None = None
    #: None for the most probable class.
    threshold: float | None = None
    costs: Costs | None = None
    #: Whether the user named the positive class or a rule.
    is_asked_for: bool = False

    @classmethod
    def of(
        cls,
        classes: Array,
        counts: Array | None,
        positive: Any = None,
        threshold: Any = None,
        cost: Any = None,
    ) -> Decision:
        """From the user's choices. `counts` are the source's rows of each class, if known."""
        if threshold is not None and not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
            raise InputError(f"threshold must be a probability from 0 to 1, such as 0.2; got {threshold!r}")
        costs = None if cost is None else Costs.of(cost)
        if costs and threshold is None:
            threshold = costs.false_alarm / (costs.false_alarm + costs.miss)
        if positive is None and threshold is None:
            return cls(None if counts is None or len(classes) > 2 else int(counts[1] <= counts[0]))
        return cls(_positive_class(classes.tolist(), positive), threshold, costs, is_asked_for=True)

    def __call__(self, probabilities: Array) -> Array:
        """The fields of `Predictions`, as columns."""
        codes, rows = decide(probabilities, self.positive, self.threshold), np.arange(len(probabilities))
        risk = np.zeros(len(rows)) if self.positive is None else probabilities[:, self.positive]
        return np.stack([codes, probabilities[rows, codes], risk], axis=1, dtype=probabilities.dtype)


def _positive_class(classes: list[Any], positive: Any) -> int:
    keys = [value_key(name) for name in classes]
    if positive is None:
        if set(keys) not in _PAIRS:
            raise InputError(
                f"a threshold or a cost needs the positive class (--positive, or positive=): one of {listed(classes)}"
            )
        return int(keys[1] in _YES)
    if positive in classes:
        return classes.index(positive)
    if value_key(positive) not in keys:
        raise InputError(
            f"the positive class {quoted(positive)} is no class. {nearest_hint(positive, classes)}"
        )
    return keys.index(value_key(positive))
