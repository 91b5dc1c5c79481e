"""The numbers behind the page's charts, which the template draws as plain HTML and SVG."""

from __future__ import annotations

import numpy as np

from domainbridge.assess.details import Pictures
from domainbridge.numerics.arrays import Array

#: Colours that most people can tell apart.
PALETTE = (
    *("#009e73", "#7b52ab", "#e6b800", "#cc79a7", "#56b4e9"),
    *("#d5391f", "#1b3f8b", "#8c6d31", "#a6b61f", "#666666"),
)


def is_flat(plane: Array) -> bool:
    return bool(np.ptp(plane[:, 1]) <= 1e-3 * np.ptp(plane[:, 0]))


def dots(plane: Array, pictures: Pictures) -> list[tuple[int, int, bool, int]]:
    """Each point's place in a box of 400 by 300, its side and its class, in an order that hides neither side."""
    if is_flat(plane):  # Points on one line would hide each other.
        plane = np.column_stack([plane[:, 0], np.random.default_rng(1).random(len(plane))])
    low, high = np.quantile(plane, [0.005, 0.995], axis=0)  # One wild row must not squeeze the rest together.
    scaled = np.clip((plane - (low + high) / 2) / np.where(high > low, high - low, 1), -0.53, 0.53)
    places = np.rint(scaled * [360, -266] + [200, 150]).astype(int)
    return [
        (int(places[at, 0]), int(places[at, 1]), bool(pictures.is_target[at]), int(pictures.codes[at]))
        for at in np.random.default_rng(0).permutation(len(plane))
    ]


def round_up(share: float) -> float:
    """The end of an axis that must reach `share`."""
    return next(top for top in (0.02, 0.05, 0.1, 0.2, 0.5, 1) if min(share, 1) <= top)
