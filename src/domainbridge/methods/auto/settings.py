"""The one setting that serves all data. The ablation benchmark switches its parts off one at a time."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class View:
    """One way of looking at the rows, and the model that is fitted on it."""

    #: The values as they are, their signed roots, or the roots of each row at length one.
    values: Literal["raw", "root", "shape"]
    #: "linear" and "kernel" work on unit rows, "plain" on rows as they are, and "wide" on every column.
    model: Literal["linear", "kernel", "plain", "wide"]
    #: Give columns equal spread; for words, weigh them by rarity.
    scaled: bool = True
    #: Centre and scale each domain by its own statistics.
    aligned: bool = False
    #: Play down the columns that are distributed differently in the target.
    stable: bool = False


@dataclass(frozen=True)
class Settings:
    #: The first must not adapt: it tests for drift and gives the others a first guess of the class shares.
    views: tuple[View, ...] = (
        View("root", "kernel"),
        View("root", "linear", stable=True),
        View("shape", "kernel", scaled=False, stable=True),
        View("shape", "linear", aligned=True),
        View("raw", "kernel", aligned=True, stable=True),
        View("raw", "plain"),
        View("root", "wide"),
    )
    takes_roots: bool = True
    #: The fit uses at most this many rows of each side.
    most_rows: int = 20_000
    #: The number of leading axes that a view keeps.
    width: int = 128
    #: A view's weight is its merit to this power.
    trust_power: float = 8.0
    #: Below this many times its sampling noise, the gap between the domains is no reason to adapt.
    least_drift: float = 2.0
    #: Nor is any gap, if the target has fewer rows than this and than two a class: their mean is chance.
    fewest_rows: int = 16
    #: A target that has more than this share in one class is not self-trained.
    most_share: float = 0.8
    #: Nor is any target, if the estimate of shares is this far off on the source itself.
    most_control_error: float = 0.05
    #: The target's class shares count as changed if this share of its rows has moved to other classes.
    least_change: float = 0.1
    #: Self-training is undone if it keeps less than this share of the first guesses' score on the source.
    least_reverse: float = 0.65
    seed: int = 0

    def unscaled(self) -> Settings:
        """Without roots and column scaling."""
        views = dict.fromkeys(replace(view, values="raw", scaled=False) for view in self.views)
        return replace(self, views=tuple(views), takes_roots=False)
