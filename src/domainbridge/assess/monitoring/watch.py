"""Following one batch as its rows go by, in bounded memory."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.assess.classes.decision import Decision, Predictions
from domainbridge.assess.classes.measurement import measure
from domainbridge.assess.monitoring.findings import BatchCheck
from domainbridge.assess.monitoring.reservoir import Reservoir
from domainbridge.data.outcome import CLASSIFICATION
from domainbridge.digest.drift import TOLERANCE, UNKNOWN_VALUES, Drift, MovedColumn, measure_drift
from domainbridge.digest.profile import Shares, sample_size
from domainbridge.encode.categories import Tally
from domainbridge.encode.names import find_columns
from domainbridge.methods.adapter import Adapter
from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.chunks import map_rows
from domainbridge.wording import listed

#: A measurement takes a sample of more labelled rows than this.
_MOST_LABELS = 1_000_000


class Watch:
    """Takes runs of a batch's rows and of its labels, and then says what it saw."""

    def __init__(self, model: Adapter, decision: Decision | None = None, domain: int | None = None) -> None:
        """`decision` is by default the most probable class, and `domain` the model's first target."""
        self.model, self.intake = model, model.intakes_[-1]
        self.domain = model.fitted_domain(domain or max(key for key in model.heads_ if key < 0))
        self.profile = model.digest_.profiles.get(self.domain) if model.digest_ else None
        self.classes = model.outcome_.names.tolist() if model.outcome_.kind == CLASSIFICATION else []
        self.decision = decision or Decision()
        if len(self.classes) == 2 and self.decision.positive is None:
            self.decision = Decision(positive=1)  # The AUC is the same for either class.
        self.rows: Reservoir | None = None
        self.labelled = Reservoir(_MOST_LABELS)

    def add_rows(self, rows: Rows, table: Any, outputs: Array | None = None) -> None:
        """Rows as read, in main memory, and the table that they were read from.

        Unless the model's `outputs` for them are at hand, only the sample is predicted.
        """
        self.rows = self.rows or Reservoir(sample_size(rows))
        names = list(self.intake.plan.categories) if self.intake.plan else []
        cells = np.empty((rows.shape[0], 0))
        if names and isinstance(table, pd.DataFrame):
            cells = table.iloc[:, find_columns(names, table.columns, "X")].set_axis(names, axis=1)
        self.rows.add(rows, cells, np.empty((rows.shape[0], 0)) if outputs is None else outputs)

    def add_labels(self, labels: Array, outputs: Array) -> None:
        """The coded labels of rows that have one (-1: no class of the model), and the model's outputs for those."""
        if len(labels):
            self.labelled.add(labels, self.decision(outputs) if self.classes else outputs[:, 0])

    def forget_labels(self) -> None:
        self.labelled = Reservoir(_MOST_LABELS)

    @property
    def n_rows(self) -> int:
        return self.rows.seen if self.rows else 0

    @cached_property
    def sample(self) -> tuple[Rows, Any, Array]:
        """Once all rows have gone by: some of them, their categories' cells, and their outputs."""
        assert self.rows
        rows, cells, outputs = self.rows.sample()
        return rows, cells, outputs if outputs.size else map_rows(self.model.row_map(self.domain), rows)

    def findings(self, tolerance: float = TOLERANCE) -> BatchCheck:
        found = BatchCheck(rows=self.n_rows, **self._measured())
        if not self.profile:
            return found
        rows, cells, outputs = self.sample
        shares = self.profile.bins.count(rows, outputs)
        drift = measure_drift(self.profile, shares, self.intake, len(self.classes))
        means = shares.outputs.tolist()
        return replace(
            found,
            drifted=drift.size > tolerance,
            drift=drift.size,
            moved_columns=tuple(self._spelled(column, cells) for column in drift.columns),
            moved_predictions=self._change(drift, self.profile.shares, shares)
            if drift.predictions > tolerance
            else None,
            mean_prediction=dict(zip(self.classes, means, strict=True)) if self.classes else means[0],
        )

    def _measured(self) -> dict[str, Any]:
        if not self.labelled.seen:
            return {}
        labels, answers = self.labelled.sample()
        if not self.classes:
            return {"labelled_rows": len(labels), "rmse": float(np.sqrt(np.square(answers - labels).mean()))}
        found = measure(labels, Predictions.of(answers), len(self.classes), self.decision)
        return {
            "labelled_rows": found.rows,
            "accuracy": found.accuracy,
            "accuracy_interval": found.interval,
            "auc": found.auc,
        }

    def _change(self, drift: Drift, old: Shares, new: Shares) -> str:
        before, after = old.outputs[drift.output], new.outputs[drift.output]
        if self.classes:
            return f"the predicted share of {listed([self.classes[drift.output]])} (from {before:.1%} to {after:.1%})"
        return f"the mean prediction (from {before:.4g} to {after:.4g})"

    def _spelled(self, column: MovedColumn, cells: Any) -> MovedColumn:
        """Rows as read have one code for an empty cell and an unknown value. The cells tell which it was."""
        if column.change != UNKNOWN_VALUES or not cells.size:
            return column
        tally, known = Tally.of([cells[column.name]]), set(self.intake.plan.categories[column.name])
        new = {value: count for value, count in tally.counts.most_common() if value not in known}
        if sum(new.values()) > column.distance / 2 * len(cells):
            return replace(column, change=f"new values, such as {listed(list(new)[:3])}")
        return replace(column, change="more often missing" if tally.filled else "empty")
