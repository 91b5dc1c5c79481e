"""The weight and the calibration of the user's own classifier beside ours."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from domainbridge.data.task import Domain
from domainbridge.methods.auto.sample import SourceSample
from domainbridge.methods.auto.solver import Adaptation
from domainbridge.methods.auto.source_model import HeldOut
from domainbridge.methods.auto.stacking import stack
from domainbridge.methods.blocks.own_model import OwnModel, pick, source_table
from domainbridge.numerics.arrays import Array, softmax
from domainbridge.numerics.maps import RowMap, chain
from domainbridge.steps.columns import Standardise
from domainbridge.steps.mixing import Log, Mixture

_LOG = Log(1e-6)


@dataclass(frozen=True)
class OwnMember:
    model: OwnModel
    #: In a linear pool with the source model, by held-out likelihood.
    weight: float
    inverse_temperature: float
    #: For each class; with `shares`, those of the source.
    bias: Array
    shares: Array

    @classmethod
    def of(cls, estimator: Any, sample: SourceSample, held_out: HeldOut) -> OwnMember:
        """A frozen model may know the held-out rows, so they can lower its weight and confidence but not raise them."""
        task, count = sample.task, min(len(held_out.rows), len(sample.origins) // 4)
        rows, classes = held_out.rows[:count], sample.classes
        model, origins, labels = (
            OwnModel.of(estimator, task),
            sample.origins[rows],
            sample.pooled.labels[rows],
        )
        bias, shares = np.zeros(task.n_classes), np.full(task.n_classes, np.nan)
        shares[classes] = sample.shares
        if not count:
            return cls(model, 0.5, 1.0, bias, shares)
        tested = OwnModel.of(estimator, task, np.delete(np.arange(len(task.source_labels)), origins))
        logits = _LOG(tested(pick(source_table(task), origins)))[:, classes]
        (factor,), bias[classes] = stack([logits], labels, sample.weights[rows])
        if model.is_frozen and factor > 1:
            factor, bias[classes] = 1.0, 0
        ours, theirs = (
            softmax(each)[np.arange(count), labels]
            for each in (held_out.logits[:count], factor * logits + bias[classes])
        )
        weights = np.linspace(0, 0.5 if model.is_frozen else 1, 21)
        fits = np.log(ours + weights[:, None] * (theirs - ours) + 1e-12) @ sample.weights[rows]
        return cls(model, float(special.softmax(fits) @ weights), max(float(factor), 1e-6), bias, shares)

    def for_source(self) -> RowMap:
        return self._blend(self.weight, self.bias)

    def for_target(self, target: Domain, known: Array, adapted: Adaptation) -> RowMap:
        """It has not adapted, so it shares the source model's weight. The labels of the rows `known` then decide."""
        bias = self.bias + np.nan_to_num(np.log((adapted.class_shares + 1e-30) / self.shares))
        odds = special.logit(np.clip(self.weight * adapted.model_weights[0], 1e-3, 1 - 1e-3))
        if len(known):
            logs = special.log_softmax(
                self.inverse_temperature * _LOG(self.model(pick(target.table, known))) + bias, axis=1
            )
            odds += (logs[np.arange(len(known)), target.labels[known]].sum() - adapted.answer.evidence) / 2
        return self._blend(float(special.expit(odds)), bias)

    def _blend(self, weight: float, bias: Array) -> RowMap:
        count, factor = len(bias), self.inverse_temperature
        scaling = Standardise(np.r_[np.zeros(count), -bias / factor], np.repeat([1, factor], count))
        floors = Standardise(np.repeat([0, -_LOG.floor], count), np.ones(2 * count))
        return chain(floors, Log(1e-30), scaling, Mixture((1 - weight, weight)))
