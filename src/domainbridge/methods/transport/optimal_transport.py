"""Optimal transport of the source onto the target."""

from __future__ import annotations

import warnings
from dataclasses import KW_ONLY
from types import ModuleType
from typing import ClassVar

import numpy as np

from domainbridge.data.task import Task
from domainbridge.errors import import_extra
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.heads import fit_head
from domainbridge.methods.rules import FLAG, NON_NEGATIVE
from domainbridge.numerics.arrays import Array, indicators, like
from domainbridge.numerics.maps import IDENTITY
from domainbridge.numerics.neighbours import squared_distances
from domainbridge.steps.nearest import Displace

_SWEEPS, _CLASS_ROUNDS = 1000, 10
# Costs are capped, in units of the entropy, so that exp(-cost) keeps clear of underflow in each precision.
_COST_LIMITS = ((np.float32, 50), (np.float64, 250))


def _pot() -> ModuleType:
    return import_extra("ot", "transport", "optimal transport needs the POT library")


def transport_costs(sample: Task) -> Array:
    """Squared distances as shares of their median, and prohibitive between rows of different known classes."""
    centre = sample.source.mean(axis=0)
    costs = squared_distances(
        *((rows - centre).astype(np.float32) for rows in (sample.source, sample.target))
    )
    stride = 1 + costs.size // 250_000
    typical = np.median(costs.ravel()[::stride])
    costs /= typical if typical > 0 else 1
    if len(sample.known):
        clashes = sample.source_labels[:, None] != sample.target_labels[sample.known]
        costs[:, sample.known] += 2 * costs.max() * clashes
    return costs


def _plan(costs: Array, entropy: float, tol: float) -> Array:
    shares = [np.full(count, 1 / count) for count in costs.shape]
    if not entropy:
        return _pot().emd(*shares, costs.astype(np.float64), numItermax=10**8)
    # Taking a constant off a row or column leaves the plan as it is, and keeps each from underflowing.
    costs -= costs.min(axis=1, keepdims=True)
    costs -= costs.min(axis=0)
    settings = {"numItermax": _SWEEPS, "stopThr": tol / np.sqrt(costs.shape[1]), "warn": False, "log": True}
    for precision, limit in _COST_LIMITS:
        capped = np.minimum(costs, limit * entropy, dtype=precision)
        plan, scales = _pot().sinkhorn(*map(precision, shares), capped, float(entropy), **settings)
        most_capped_mass = float(scales["u"].sum()) * float(scales["v"].sum()) * np.exp(-limit)
        if most_capped_mass < 1e-4:
            break
    return plan


def couple(costs: Array, labels: Array, *, entropy: float, class_sparsity: float, tol: float) -> Array:
    """The cheapest plan that takes equal mass from each source row and brings equal mass to each target row.

    `costs` is overwritten.
    """
    plan = _plan(costs, entropy, tol)
    # POT has this loop too, but holds a plan for every class at once.
    members = indicators(labels, labels.max() + 1, plan.dtype)
    for _ in range(_CLASS_ROUNDS - 1 if class_sparsity else 0):
        slopes = 0.5 / np.sqrt(members.T @ plan + 1e-3)
        plan = _plan(costs + float(class_sparsity) * slopes[labels], entropy, tol)
    return plan


@with_parameters
class OptimalTransport(RepresentationAdapter):
    """Optimal transport (Courty, Flamary, Tuia and Rakotomamonjy, 2017). Needs ``domainbridge[transport]``.

    Moves each source row toward the target rows that it is coupled with, and trains there. It can undo
    shifts that are not linear, but assumes that the class shares are the same in both domains.
    With C the squared distances over their median, the coupling G has uniform margins and minimises::

        <G, C> + entropy * sum(G log G) + class_sparsity * sum over classes and target rows of sqrt(mass received)

    A labelled target row receives only from its own class. At most 4,096 rows a domain are coupled and
    trained on; `transform` moves any other source row as the nearest of those was moved.

    Parameters
    ----------
    entropy : float
        Larger values average over more target rows, which bears other class shares better but blurs.
        0 solves the exact problem, which is much slower.
    class_sparsity : float
        Makes each target row receive from few classes, at ten times the cost.
    debias : bool
        Entropy pulls every row toward the centre, even if the domains are the same. True takes that pull out,
        by coupling the source with itself too. False is the paper's map: the mean of a row's partners.
    tol : float
        The relative error allowed in the mass that the target rows receive.
    random_state : int
        Chooses the sampled rows.
    classifier : str or scikit-learn classifier
        "auto" is logistic regression.

    Attributes
    ----------
    mass_error_ : float
        The relative error reached. The fit warns if 1,000 sweeps leave it far above `tol`.

    Notes
    -----
    Departures from the paper, and limits:

    - Costs are relative to their median, so `entropy` means the same at any scale. Its default was chosen while
      looking at benchmark accuracy.
    - Costs are capped at 50 times the entropy in single precision or, if capped pairs could carry mass, at 250
      times in double, so that no row underflows.
    - The plan and POT's copies of it take about 400 MB at most. A model file holds the coupled source rows,
      scaled.

    Examples
    --------
    >>> from domainbridge import OptimalTransport
    >>> X, y = [[0, 1], [1, 1], [8, 9], [9, 8]], ["low", "low", "high", "high"]
    >>> OptimalTransport().fit(X, y, X_target=[[3, 4], [12, 11]]).predict([[3, 4], [12, 11]]).tolist()
    ['low', 'high']
    """

    _rules: ClassVar = {"entropy": NON_NEGATIVE, "class_sparsity": NON_NEGATIVE, "debias": FLAG}
    _saved = ("mass_error_",)
    _usual_classifier = "logistic"

    _: KW_ONLY
    entropy: float = 0.2
    class_sparsity: float = 0.0
    debias: bool = True
    tol: float = 0.01
    random_state: int = 0

    def _partners(self, sample: Task) -> tuple[Array, float]:
        """For each source row, the mean of the target rows that it is coupled with; and the margins' error."""
        plan = couple(
            transport_costs(sample),
            sample.source_labels,
            entropy=self.entropy,
            class_sparsity=self.class_sparsity,
            tol=self.tol,
        )
        means = plan @ like(sample.target, plan) / plan.sum(axis=1, keepdims=True)
        return like(means, sample.source), float(np.std(plan.sum(axis=0)) * plan.shape[1])

    def _solve(self, task: Task) -> Solution:
        classifier = self._classifier(task)
        if not task.has_target:
            return Solution(fit_head(classifier, task))
        sample = task.sample(seed=self.random_state)
        displacements, self.mass_error_ = self._partners(sample)
        displacements -= (
            self._partners(sample.without_target())[0] if self.debias and self.entropy else sample.source
        )
        if self.mass_error_ > max(10 * self.tol, 1e-3):
            warnings.warn(
                f"the coupling's margins are off by {self.mass_error_:.1%}; raise entropy", stacklevel=4
            )
        features = task.by_side(Displace(sample.source, displacements), IDENTITY)
        return Solution(fit_head(classifier, sample.with_source(sample.source + displacements)), features)
