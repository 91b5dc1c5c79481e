"""The most probable class of each row, for `predict`."""

from __future__ import annotations

from dataclasses import dataclass

from domainbridge.numerics.arrays import Array


@dataclass(frozen=True)
class Predictions:
    codes: Array
    confidence: Array

    @classmethod
    def of(cls, probabilities: Array) -> Predictions:
        return cls(probabilities.argmax(axis=1), probabilities.max(axis=1))
