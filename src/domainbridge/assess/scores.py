"""Scores that rank fitted models without target labels. For classes larger is better; for numbers each is an RMSE."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import entr
from sklearn.base import clone

from domainbridge.assess.any_model import fit_predictor
from domainbridge.assess.classes.estimate import estimate_accuracy
from domainbridge.assess.classes.problems import is_collapsed
from domainbridge.assess.classes.second_opinion import SecondOpinion
from domainbridge.assess.predictor import Predictor, ids_of
from domainbridge.data.outcome import no_label
from domainbridge.data.task import SOURCE, TARGET, Domain, Task
from domainbridge.errors import InputError
from domainbridge.methods.blocks.boosting import category_columns
from domainbridge.methods.weighting.density_ratios import ratios_by_classifier
from domainbridge.numerics.arrays import Array, softmax, to_numpy, unit_rows
from domainbridge.numerics.calibration import fit_softmax
from domainbridge.numerics.chunks import map_rows
from domainbridge.numerics.maps import chain
from domainbridge.numerics.selection import gather_rows, sample_indices, take_rows
from domainbridge.steps.columns import OneHot

ESTIMATE, ESTIMATED_RMSE = "estimated_accuracy", "estimated_rmse"
_SCORED_ROWS = 2000
_MIX = 0.55
_DENSITY_TEMPERATURE = 0.05


@dataclass(frozen=True)
class Trial:
    """A fitted model, and a task whose source rows it did not see. The samples are the same for every model."""

    predictor: Predictor

    @property
    def task(self) -> Task:
        return self.predictor.task

    @cached_property
    def source_rows(self) -> Array:
        return self.task.sides[0].draw(_SCORED_ROWS)

    @cached_property
    def target_rows(self) -> Array:
        rows = self.task.unknown if len(self.task.unknown) else self.task.known
        return rows[sample_indices(len(rows), _SCORED_ROWS)]

    @property
    def labels(self) -> Array:
        return self.task.source_labels[self.source_rows]

    @cached_property
    def on_source(self) -> Array:
        return to_numpy(self.predictor.outputs(self.task.sides[0], self.source_rows))

    @cached_property
    def on_target(self) -> Array:
        return to_numpy(self.predictor.outputs(self.task.sides[1], self.target_rows))

    @property
    def predicted(self) -> Array:
        return self.on_target.argmax(axis=1) if self.task.n_classes else self.on_target[:, 0]

    @cached_property
    def probabilities(self) -> tuple[Array, Array]:
        """For source and target, at the temperature that fits the source: this puts all models on one scale."""
        source, target = (
            np.log(np.maximum(each, 1e-30), dtype=float) for each in (self.on_source, self.on_target)
        )
        calibrated = fit_softmax(source, self.labels)
        return calibrated(source), calibrated(target)

    def score(self, name: str) -> float:
        """Several scores reward putting every row in one class, so that scores zero."""
        score = score_for(name, self.task)
        if self.task.n_classes and name != ESTIMATE and is_collapsed(self.predicted, self.labels):
            return 0.0
        return float(score(self))


def accuracy_or_rmse(task: Task, outputs: Array, labels: Array, weights: Array | None = None) -> float:
    if task.n_classes:
        return float(np.average(outputs.argmax(axis=1) == labels, weights=weights))
    return float(np.sqrt(np.average(np.square(outputs[:, 0] - labels), weights=weights)))


def information(probabilities: Array) -> float:
    """Entropy of the mean prediction, less the mean entropy (Shi and Sha, 2012)."""
    return float(entr(probabilities.mean(axis=0)).sum() - entr(probabilities).sum(axis=1).mean())


def nuclear_norm(probabilities: Array) -> float:
    """The sum of singular values, over its largest possible value (Cui et al., 2020)."""
    squares = np.linalg.eigvalsh(probabilities.T @ probabilities)
    return float(
        np.sqrt(np.maximum(squares, 0)).sum() / np.sqrt(len(probabilities) * min(probabilities.shape))
    )


def neighbourhood_density(probabilities: Array) -> float:
    """The mean entropy of each row's similarity to the others (Saito et al., 2021)."""
    if len(probabilities) < 2:
        return 0.0
    directions = unit_rows(probabilities.astype(np.float32))
    similarity = directions @ (directions.T / _DENSITY_TEMPERATURE)
    np.fill_diagonal(similarity, -1e3)
    weights = softmax(similarity)
    return -float(np.vdot(weights, np.log(np.maximum(weights, 1e-30)))) / len(weights)


def thresholded_confidence(on_source: Array, accuracy: float, on_target: Array) -> float:
    """The share of target confidences above the level that `accuracy` of the source's pass (Garg et al., 2022)."""
    if accuracy in (0, 1):
        return accuracy
    level = np.sort(on_source)[min(round((1 - accuracy) * len(on_source)), len(on_source) - 1)]
    # Rows at exactly the level pass in the share that makes the source's figure come out right.
    of_ties = (accuracy - np.mean(on_source > level)) / np.mean(on_source == level)
    return float(np.mean(on_target > level) + of_ties * np.mean(on_target == level))


def _atc(trial: Trial) -> float:
    on_source, on_target = (each.max(axis=1) for each in trial.probabilities)
    return thresholded_confidence(
        on_source, accuracy_or_rmse(trial.task, trial.on_source, trial.labels), on_target
    )


def _estimated_accuracy(trial: Trial) -> float:
    opinion = SecondOpinion.of(trial.predictor.views)
    return estimate_accuracy(opinion, trial.predictor.outputs(trial.task.sides[1], opinion.asked)).value


def _estimated_rmse(trial: Trial) -> float:
    """On the target's labelled rows, if there are any. The model has not seen those either."""
    task = trial.task
    if not len(task.known):
        return _importance_weighted(trial)
    outputs = trial.predictor.outputs(task.sides[1], task.known)
    return accuracy_or_rmse(task, outputs, task.target_labels[task.known])


def _importance_weighted(trial: Trial) -> float:
    """On the source, with each row weighed by how like the target it is (Sugiyama et al., 2007)."""
    task, scale = trial.predictor.comparable, trial.predictor.views.pooled_maps[SOURCE]
    source, target = gather_rows(task.source, trial.source_rows), gather_rows(task.target, trial.target_rows)
    weights = ratios_by_classifier(scale(source), scale(target))
    return accuracy_or_rmse(task, trial.on_source, trial.labels, weights)


def _reverse_validation(trial: Trial) -> float:
    """On the source, by the method refitted from its predictions back to the source (Zhong et al., 2010)."""
    task, backward = trial.task, clone(trial.predictor.model)
    if task.n_classes and len(np.unique(trial.predicted)) < 2:
        return 0.0
    if "class_shares" in backward.get_params():  # They describe the target.
        backward.set_params(class_shares=None)
    blank = np.full(len(trial.labels), no_label(trial.labels))
    source = Domain(SOURCE, take_rows(task.target, trial.target_rows), trial.predicted)
    target = Domain(TARGET, take_rows(task.source, trial.source_rows), blank)
    turned = Task((source,), (target,), task.outcome, intakes=task.intakes[::-1])
    return accuracy_or_rmse(task, fit_predictor(backward, turned).on_target(), trial.labels)


def _mixval(trial: Trial) -> float:
    """How often a mix of two rows is labelled like its larger part (Hu et al., 2023).

    The paper averages two ranks among candidates. A scorer sees one candidate, so this averages the two shares.
    """
    model, ids = trial.predictor.model, ids_of(trial.task, trial.task.sides[1])[trial.target_rows]
    members = np.flatnonzero(ids == ids[0])  # Rows of different targets cannot be mixed.
    rows = gather_rows(trial.task.target, trial.target_rows[members])
    steps, codes = chain(model.row_map(int(ids[0]))).steps, category_columns(trial.task.intakes[-1].plan)
    if isinstance(steps[0], OneHot):
        rows, steps, codes = steps[0](rows), steps[1:], range(0)
    first, second = np.random.default_rng(0).integers(len(members), size=(2, _SCORED_ROWS))
    mixes = _MIX * rows[first] + (1 - _MIX) * rows[second]
    if codes:  # Indicators can be mixed, but a code between two others is a third category.
        mixes[:, codes] = rows[np.ix_(first, codes)]
    mixed, predicted = map_rows(chain(*steps), mixes), trial.predicted[members]
    kept, alike = mixed.argmax(axis=1) == predicted[first], predicted[first] == predicted[second]
    return float(np.mean([kept[group].mean() for group in (alike, ~alike) if group.any()]))


SCORES: dict[str, Callable[[Trial], float]] = {
    ESTIMATE: _estimated_accuracy,
    "importance_weighted": _importance_weighted,
    "reverse_validation": _reverse_validation,
    "information": lambda trial: information(trial.probabilities[1]),
    "neighbourhood_density": lambda trial: neighbourhood_density(trial.probabilities[1]),
    "mixval": _mixval,
    "nuclear_norm": lambda trial: nuclear_norm(trial.probabilities[1]),
    "atc": _atc,
}
_RMSES: dict[str, Callable[[Trial], float]] = {
    ESTIMATED_RMSE: _estimated_rmse,
    "importance_weighted": _importance_weighted,
    "reverse_validation": _reverse_validation,
}


def score_for(name: str, task: Task) -> Callable[[Trial], float]:
    """The default score's name serves for numbers too."""
    if task.n_classes and name == ESTIMATED_RMSE:
        raise InputError(f"the score {name} is for a numeric label; for classes use {ESTIMATE}")
    if not task.n_classes and name not in (ESTIMATE, *_RMSES):
        raise InputError(
            f"the score {name} is for classes; for a numeric label choose from {', '.join(_RMSES)}"
        )
    return SCORES[name] if task.n_classes else _RMSES.get(name, _estimated_rmse)


def find_score(name: str) -> str:
    """The name as `SCORES` spells it."""
    if (key := str(name).casefold().replace("-", "_")) not in (*SCORES, ESTIMATED_RMSE):
        raise InputError(f"there is no score {name!r}; choose from {', '.join(SCORES)}")
    return key
