"""The checks for an outcome that is a class."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from domainbridge.assess import labelled_rows
from domainbridge.assess.any_model import fit_predictor
from domainbridge.assess.classes import problems
from domainbridge.assess.classes.active_learning import pick_rows
from domainbridge.assess.classes.decision import Decision, Predictions
from domainbridge.assess.classes.estimate import class_chances, estimate_accuracy
from domainbridge.assess.classes.findings import ClassDiagnosis
from domainbridge.assess.classes.measurement import Measurement, allowing_for_refits, measure
from domainbridge.assess.classes.metrics import Metrics, expected_metrics
from domainbridge.assess.classes.second_opinion import SecondOpinion
from domainbridge.assess.classes.unadapted import unadapted_classifiers
from domainbridge.assess.confidence_intervals import Estimate
from domainbridge.assess.findings import common_findings
from domainbridge.assess.labelled_rows import AUDIT, CROSS_VALIDATION, Checked
from domainbridge.assess.predictor import Predictor
from domainbridge.assess.views import Views
from domainbridge.data.outcome import Classes, is_known
from domainbridge.data.task import Task
from domainbridge.methods.baselines.source_only import SourceOnly
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.threads import one_thread_pool

#: If one of two classes has a smaller share of the source, accuracy says little, and the ranking is judged.
_RARE = 0.3
#: A model that agrees with its own source model on this share of the target has not adapted.
_AS_UNADAPTED = 0.98
_FIELDS = len(Predictions._fields)


@dataclass(frozen=True)
class ClassJudge:
    """A `Judge`. Its answers are the fields of `Predictions` and then, if they are kept, the probabilities."""

    classes: Array
    decision: Decision
    keeps_probabilities: bool = False

    @classmethod
    def of(
        cls, outcome: Classes, source_labels: Array | None, *, probabilities: bool = False, **choices: Any
    ) -> ClassJudge:
        counts = None if source_labels is None else np.bincount(source_labels, minlength=outcome.width)
        return cls(outcome.names, Decision.of(outcome.names, counts, **choices), probabilities)

    def answers(self, outputs: Array) -> Array:
        decided = self.decision(outputs)
        return np.hstack([decided, outputs]) if self.keeps_probabilities else decided

    def columns(self, answers: Array, given: Array | None = None) -> dict[str, Array]:
        codes, confidence, _ = Predictions.of(answers)
        chances = answers[:, _FIELDS:].astype(np.float64)
        if given is not None and (known := is_known(given)).any():
            codes, confidence = np.where(known, given, codes), np.where(known, 1, confidence)
            chances[known] = given[known, None] == np.arange(chances.shape[1])
        return {
            "prediction": self.classes[codes],
            "confidence": confidence.astype(np.float64).round(4),
            # More digits, or small risks would tie.
            **{
                f"p_{name}": each.round(6)
                for name, each in zip(self.classes.tolist(), chances.T, strict=False)
            },
        }

    def error_scale(self, answers: Array) -> Array:
        confidence = Predictions.of(answers).confidence
        return np.sqrt(np.maximum(confidence * (1 - confidence), 0))

    def pick_rows(self, predictor: Predictor, count: int) -> Array:
        return pick_rows(predictor, count)

    @one_thread_pool()
    def diagnose(
        self, predictor: Predictor, answers: Array, *, random_labels: bool, full: bool
    ) -> ClassDiagnosis:
        task, predictions = predictor.task, Predictions.of(answers)
        opinion, comparable = SecondOpinion.of(predictor.views), task.shares_columns
        source_counts = np.bincount(task.source_labels, minlength=task.n_classes)
        is_rare = task.n_classes == 2 and source_counts.min() < _RARE * source_counts.sum()
        by_ranking = bool(self.decision.is_asked_for or is_rare)
        found = [*problems.unlearnable_source(opinion, predictor.comparable)]
        if isinstance(reported := getattr(predictor.model, "source_accuracy_", None), float):
            opinion = replace(opinion, model_accuracy=reported)
        opinion = opinion.knowing_nothing() if found else opinion
        found += problems.label_leaks(predictor.views.sample) if comparable else []
        estimate = plain = expected = None
        if len(task.unknown):
            probabilities = predictor.outputs(task.sides[1], opinion.asked)
            estimate, expected = self.estimated(opinion, probabilities)
            if not any(each.is_serious for each in found):  # Those would explain a collapse.
                found += problems.collapsed_predictions(probabilities.argmax(axis=1), opinion, self.classes)
            agreement = getattr(predictor.model, "unadapted_agreement_", None)
            if isinstance(agreement, float) and agreement > _AS_UNADAPTED:
                plain = (
                    estimate  # A weaker stand-in would credit adaptation with what the source model gains.
                )
            elif comparable and not isinstance(predictor.model, SourceOnly):
                plain = self.estimated(opinion, _unadapted_probabilities(predictor.views))[0]
        measured, remark = self._measured(predictor, answers, random_labels=random_labels, full=full)
        found += problems.harmful_adaptation(measured, by_ranking=by_ranking) if measured else []
        final = np.where(is_known(task.target_labels), task.target_labels, predictions.codes)
        return ClassDiagnosis(
            **common_findings(
                predictor,
                predictions.codes,
                1 - predictions.confidence,
                found,
                full=full,
                error_rate=1 - measured.accuracy if measured else None,
            ),
            remark=remark,
            classes=self.classes,
            decision=self.decision,
            by_ranking=by_ranking,
            estimate=estimate,
            source_only_estimate=plain,
            expected=expected,
            measured=measured,
            source_accuracy=opinion.source_accuracy,
            source_counts=source_counts,
            target_counts=np.bincount(final, minlength=task.n_classes),
        )

    def estimated(self, opinion: SecondOpinion, probabilities: Array) -> tuple[Estimate, Metrics]:
        """From a model's probabilities for the rows that the opinion was asked about."""
        estimate, chances = estimate_accuracy(opinion, probabilities), class_chances(opinion, probabilities)
        expected = expected_metrics(Predictions.of(self.decision(probabilities)), chances, self.decision)
        # A threshold gives up some accuracy.
        loss = chances[np.arange(len(chances)), probabilities.argmax(axis=1)].mean() - expected.accuracy
        if self.decision.threshold is not None:
            estimate = Estimate(*(float(np.clip(each - loss, 0, 1)) for each in vars(estimate).values()))
        return estimate, replace(expected, accuracy=estimate.value)

    def _measured(
        self, predictor: Predictor, answers: Array, *, random_labels: bool, full: bool
    ) -> tuple[Measurement | None, str | None]:
        """A measurement, and a remark on it or on why there is none."""
        task = predictor.task
        checked = labelled_rows.rows_to_measure_on(predictor, random_labels=random_labels, full=full)
        if not isinstance(checked, Checked):
            return None, checked
        measured = self.measure(predictor, answers, checked)
        if measured is None:
            reason = "they are harder or easier than the other rows, so they are no random sample"
            return None, labelled_rows.unmeasured(task, reason)
        rivals = unadapted_classifiers(task) if task.shares_columns else {}
        unadapted = {
            name: self._measure_rival(method, its_task, checked)
            for name, (method, its_task) in rivals.items()
            if repr(method) != repr(predictor.model)
        }
        remark = "The measurement holds only if the labelled target rows were drawn at random."
        return replace(measured, unadapted=unadapted), remark if checked.basis == CROSS_VALIDATION else None

    def measure(self, predictor: Predictor, answers: Array, checked: Checked) -> Measurement | None:
        """None if rows that should be random look hand-picked."""
        task = predictor.task
        if not checked.is_trained_on:
            return self._measure(task, checked, answers[checked.rows], answers[task.unknown])
        own, others = labelled_rows.cross_fitted(predictor.model, task, checked, self.decision)
        if checked.basis == CROSS_VALIDATION and labelled_rows.look_hand_picked(own[:, 1], others[:, 1]):
            return None
        final = Predictions.of(answers[labelled_rows.other_rows(task)])
        return allowing_for_refits(self._measure(task, checked, own, others), Predictions.of(others), final)

    def _measure_rival(self, method: Any, task: Task, checked: Checked) -> Measurement:
        if checked.is_trained_on:
            return self._measure(
                task, checked, *labelled_rows.cross_fitted(method, task, checked, self.decision)
            )
        answers = fit_predictor(method, task).on_target(self.decision)
        return self._measure(task, checked, answers[checked.rows], answers[task.unknown])

    def _measure(self, task: Task, checked: Checked, own: Array, others: Array) -> Measurement:
        """From answers for the checked rows that owe nothing to their labels, and answers for unlabelled rows."""
        share = len(own) / max(len(task.unknown), len(own))
        return measure(
            checked.labels,
            Predictions.of(own),
            len(self.classes),
            self.decision,
            weights=checked.weights,
            basis=checked.basis,
            mean_confidence=float(others[:, 1].mean()) if checked.basis == AUDIT and len(others) else None,
            # Checked rows are part of what they measure, unless they were trained on: the rest adds its own chance.
            variance_factor=1 + share if checked.is_trained_on else 1 - share,
        )


def _unadapted_probabilities(views: Views) -> Array:
    """For an estimate, a fit on the sample will do."""
    sample = views.sample
    return fit_predictor(SourceOnly(), sample).outputs(sample.sides[1], sample.unknown)
