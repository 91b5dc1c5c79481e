"""The quality to expect on a batch without labels, from the model alone."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from domainbridge.assess.classes.decision import Predictions
from domainbridge.assess.classes.judge import ClassJudge
from domainbridge.assess.classes.metrics import expected_metrics
from domainbridge.assess.classes.second_opinion import SecondOpinion
from domainbridge.assess.monitoring.findings import BatchCheck
from domainbridge.assess.monitoring.watch import Watch
from domainbridge.assess.views import Views
from domainbridge.data.outcome import UNLABELLED
from domainbridge.data.task import TARGET, Domain, Task
from domainbridge.methods.regression.intervals import error_variances
from domainbridge.methods.updating.obstacles import obstacle
from domainbridge.methods.updating.update import refitted
from domainbridge.numerics.arrays import Array, Rows, to_numpy
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.threads import one_thread_pool

#: Of the stand-ins and of the batch, for the second opinion.
_SOURCE_ROWS, _BATCH_ROWS = 700, 400


class QualityEstimator:
    """Adds estimates to the findings on any number of batches."""

    def __init__(self, model: Any) -> None:
        self.model = model

    @cached_property
    def _stand_ins(self) -> tuple[Domain, ...]:
        digest = self.model.digest_
        drawn = digest.labelled_stand_ins() if digest.sources else ()
        return tuple(each.take(each.draw(_SOURCE_ROWS)) for each in drawn)

    @one_thread_pool()
    def __call__(self, watch: Watch, found: BatchCheck) -> BatchCheck:
        rows, _, outputs = watch.sample
        if not watch.classes:
            return replace(found, estimated_rmse=self._rmse(rows, outputs, drifted=bool(found.drifted)))
        if self._stand_ins:
            rows = sparse.csr_array(rows) if sparse.issparse(self._stand_ins[0].rows) else to_numpy(rows)
            batch = Domain(TARGET, rows, np.full(len(outputs), UNLABELLED))
            task = Task(self._stand_ins, (batch,), self.model.outcome_, intakes=self.model.intakes_)
            opinion = SecondOpinion.of(Views.of(task, _SOURCE_ROWS, _BATCH_ROWS))
            opinion = replace(opinion, model_accuracy=self.model.source_fit_.accuracy)
            estimate, expected = ClassJudge(task.outcome.names, watch.decision).estimated(
                opinion, outputs[opinion.asked]
            )
            found = replace(found, estimated_accuracy_range=(estimate.low, estimate.high))
        elif found.drifted:  # A model's confidence says nothing about rows unlike those that it knows.
            return found
        else:
            expected = expected_metrics(Predictions.of(watch.decision(outputs)), outputs, watch.decision)
        return replace(found, estimated_accuracy=expected.accuracy, estimated_auc=expected.auc)

    def _rmse(self, rows: Rows, outputs: Array, *, drifted: bool) -> float | None:
        """The error that a model updated for the batch owns up to, and this model's distance from that one."""
        best = outputs
        if drifted:
            if obstacle(self.model):
                return None
            batch = Domain(TARGET, rows, np.full(len(outputs), np.nan))
            task = Task((), (batch,), self.model.outcome_, intakes=self.model.intakes_)
            best = map_rows(refitted(self.model, task).row_map(), rows)
        return float(np.sqrt(np.mean(error_variances(best) + np.square(outputs[:, 0] - best[:, 0]))))
