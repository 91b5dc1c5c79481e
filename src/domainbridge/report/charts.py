"""The numbers behind the page's charts, which the template draws as plain HTML and SVG."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from domainbridge.assess.details import Pictures
from domainbridge.assess.findings import Diagnosis
from domainbridge.numerics.arrays import Array

#: Past this many classes, a chart keeps those that matter most.
MOST_CLASSES = 60
#: Colours that most people can tell apart.
PALETTE = (
    *("#009e73", "#7b52ab", "#e6b800", "#cc79a7", "#56b4e9"),
    *("#d5391f", "#1b3f8b", "#8c6d31", "#a6b61f", "#666666"),
)
_MISTAKES = 8
_NO_CLASS = "(not a source class)"


def dots(plane: Array, pictures: Pictures) -> list[tuple[int, int, bool, int]]:
    """Each point's place in a box of 400 by 300, its side and its class, in an order that hides neither side."""
    if np.ptp(plane[:, 1]) <= 1e-3 * np.ptp(plane[:, 0]):  # Points on one line would hide each other.
        plane = np.column_stack([plane[:, 0], np.random.default_rng(1).random(len(plane))])
    low, high = np.quantile(plane, [0.005, 0.995], axis=0)  # One wild row must not squeeze the rest together.
    scaled = np.clip((plane - (low + high) / 2) / np.where(high > low, high - low, 1), -0.53, 0.53)
    places = np.rint(scaled * [360, -266] + [200, 150]).astype(int)
    return [
        (int(places[at, 0]), int(places[at, 1]), bool(pictures.is_target[at]), int(pictures.codes[at]))
        for at in np.random.default_rng(0).permutation(len(plane))
    ]


def class_shares(diagnosis: Diagnosis) -> list[tuple[Any, float, float]]:
    """Each class with its share of the source and of the target; of very many, those that changed most."""
    source, target = (counts / counts.sum() for counts in (diagnosis.source_counts, diagnosis.target_counts))
    shown = np.sort(np.argsort(-np.abs(source - target), kind="stable")[:MOST_CLASSES])
    return list(
        zip(diagnosis.classes[shown].tolist(), source[shown].tolist(), target[shown].tolist(), strict=True)
    )


@dataclass(frozen=True)
class Confusion:
    columns: list[Any]
    #: A true class, its number of rows, and its count under each of `columns`.
    rows: list[tuple[Any, int, list[int]]]
    #: The commonest, as true class, predicted class, count and share of the true class.
    mistakes: list[tuple[Any, Any, int, float]]

    @classmethod
    def of(cls, counts: Array, classes: Array) -> Confusion:
        names, totals = [*classes.tolist(), _NO_CLASS], counts.sum(axis=1)
        wrong = counts * (1 - np.eye(*counts.shape, dtype=counts.dtype))
        involved = wrong[:-1].sum(axis=1) + wrong.sum(axis=0)
        shown = np.sort(np.argsort(-involved, kind="stable")[:MOST_CLASSES])
        lines = [*shown, len(classes)] if totals[-1] else shown
        worst = np.argsort(-wrong, axis=None, kind="stable")[: min(_MISTAKES, np.count_nonzero(wrong))]
        return cls(
            [names[at] for at in shown],
            [(names[at], int(totals[at]), counts[at, shown].tolist()) for at in lines],
            [
                (names[true], names[said], int(wrong[true, said]), wrong[true, said] / totals[true])
                for true, said in zip(*np.unravel_index(worst, wrong.shape), strict=True)
            ],
        )
