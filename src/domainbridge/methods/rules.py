"""The allowed values of a method's parameters."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from domainbridge.errors import InputError


@dataclass(frozen=True)
class Rule:
    """A description and its test. `|` allows either of two."""

    description: str
    allows: Callable[[Any], bool]

    def __or__(self, other: Rule) -> Rule:
        return Rule(f"{self.description} or {other.description}", lambda x: self.allows(x) or other.allows(x))

    def check(self, name: str, value: Any) -> None:
        if not self.allows(value):
            raise InputError(f"{name} must be {self.description}, not {value!r}")


def one_of(*choices: str | None) -> Rule:
    return Rule(" or ".join(map(repr, choices)), lambda x: isinstance(x, str | None) and x in choices)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and bool(np.isfinite(float(value)))


NON_NEGATIVE = Rule("a number of 0 or more", lambda x: _is_number(x) and x >= 0)
POSITIVE = Rule("a number above 0", lambda x: _is_number(x) and x > 0)
FRACTION = Rule("a number from 0 to 1", lambda x: _is_number(x) and 0 <= x <= 1)
WHOLE = Rule(
    "a whole number of 0 or more", lambda x: _is_number(x) and isinstance(x, Integral) and int(x) >= 0
)
COUNT = Rule("a whole number of 1 or more", lambda x: WHOLE.allows(x) and x >= 1)
FLAG = Rule("True or False", lambda x: isinstance(x, bool | np.bool_))
