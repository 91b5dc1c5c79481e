"""The numbers behind the page's tables of classes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from domainbridge.assess.classes.findings import ClassDiagnosis
from domainbridge.assess.classes.metrics import Metrics
from domainbridge.numerics.arrays import Array

#: Past this many classes, a chart keeps those that matter most.
MOST_CLASSES = 60
_MISTAKES = 8
_NO_CLASS = "(not a source class)"


def class_lines(diagnosis: ClassDiagnosis) -> list[tuple[Any, ...]]:
    """Each class with its share of the source and of the target, its precision and its recall."""
    source, target = (counts / counts.sum() for counts in (diagnosis.source_counts, diagnosis.target_counts))
    metrics, unknown = diagnosis.measured or diagnosis.expected, np.full(len(source), np.nan)
    quality = (metrics.precision, metrics.recall) if metrics else (unknown, unknown)
    shown = np.sort(np.argsort(-np.abs(source - target), kind="stable")[:MOST_CLASSES])
    return list(
        zip(*(each[shown].tolist() for each in (diagnosis.classes, source, target, *quality)), strict=True)
    )


def risk_figures(diagnosis: ClassDiagnosis, metrics: Metrics) -> Iterator[tuple[str, Any, Any]]:
    """A name, a value, and the ends of its interval if it was measured."""
    measured, at = diagnosis.measured, diagnosis.decision.positive
    ends = measured.intervals if measured else {}
    yield "AUC", metrics.auc, ends.get("auc")
    for name, rival in (measured.unadapted if measured else {}).items():
        yield f"AUC of {name}", rival.auc, rival.intervals["auc"]
    yield "Average precision", metrics.average_precision, ends.get("average_precision")
    yield "Share of positives", metrics.shares[at], None
    yield "Precision", metrics.precision[at], measured and tuple(measured.precision_intervals[at])
    yield "Recall", metrics.recall[at], measured and tuple(measured.recall_intervals[at])
    if metrics.cost is not None:
        yield "Cost a row", metrics.cost, ends.get("cost")
        yield "Cost of flagging all or none", metrics.trivial_cost, None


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
