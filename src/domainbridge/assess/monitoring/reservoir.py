"""A bounded random sample of rows that arrive in runs."""

from __future__ import annotations

from typing import Any

import numpy as np

from domainbridge.data.tables import is_frame, select_rows, stack_frames
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.chunks import stack_rows


class Reservoir:
    """Gives each row a random key and keeps the `most` smallest, so that every row has the same chance."""

    def __init__(self, most: int) -> None:
        self.most, self.seen = most, 0
        self._rng, self._bar = np.random.default_rng(0), 1.0
        self._runs: list[list[Any]] = []

    def add(self, *aligned: Any) -> None:
        """The first is an array, and the others are tables or arrays with as many rows."""
        keys = self._rng.random(aligned[0].shape[0])
        self.seen += len(keys)
        self._runs.append(self._smallest([keys, *aligned]))
        if sum(len(run[0]) for run in self._runs) > 2 * self.most:
            self.sample()

    def sample(self) -> list[Any]:
        """What `add` was given, cut to the sampled rows, in their order."""
        parts = zip(*self._runs, strict=True)
        self._runs = [
            self._smallest([(stack_frames if is_frame(each[0]) else stack_rows)(each) for each in parts])
        ]
        return self._runs[0][1:]

    def _smallest(self, run: list[Any]) -> list[Any]:
        keys: Array = run[0]
        if len(keys) > self.most:
            self._bar = min(self._bar, np.partition(keys, self.most)[self.most])
        kept = np.flatnonzero(keys < self._bar)
        return run if len(kept) == len(keys) else [select_rows(each, kept) for each in run]
