"""The default method."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, replace
from typing import Any, ClassVar

import numpy as np

from domainbridge.data.task import Domain, Task
from domainbridge.encode.preprocessing import Needs
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.auto.candidates import Candidates
from domainbridge.methods.auto.own_member import OwnMember
from domainbridge.methods.auto.sample import SourceSample, draw_target
from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.auto.shares import SHARES, read_shares
from domainbridge.methods.auto.solver import adapt
from domainbridge.methods.auto.source_model import SourceFit, fit_source
from domainbridge.methods.auto.sources import weigh_sources
from domainbridge.methods.base import DomainAdapter
from domainbridge.methods.blocks.own_model import ESTIMATOR, DefaultAdapter
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import RowMap
from domainbridge.numerics.threads import one_core

_FIGURES = (
    "class_shares",
    "strategy",
    "drift",
    "model_weights",
    "unadapted_agreement",
    "history",
    "source_weights",
    "source_accuracy",
)


@with_parameters
class AutoAdapter(DefaultAdapter, DomainAdapter):
    """Adaptation with nothing to tune, for raw features of any kind and any class shares.

    Logistic regression, kernel ridge regression and boosted trees are stacked on held-out source rows. As far as
    the target has drifted and the classes form clusters, self-training on several scalings of the rows takes
    over, once with the class shares held and once with them free. Target labels correct the mixture through a
    Gaussian process, and start a self-training of their own. The fitted model holds no training row.

    Parameters
    ----------
    class_shares : dict or sequence of numbers, optional
        The target's class shares, if you know them: by class, or in the order of the sorted classes. They are
        scaled to add up to one. Classes left out of a dict divide what the others leave of 1.
    random_state : int
        Seeds the samples, folds and projections.
    preprocess : "auto" or None
        None leaves out the roots and the scaling of columns.

    Attributes
    ----------
    class_shares_ : ndarray of shape (n_classes,)
        The target's estimated shares, or the given ones. After a fit on several targets, this and each
        attribute below is a dict by target.
    model_weights_ : ndarray of shape (3,)
        The weights of the source model, of self-training with held shares, and of that with free ones.
    strategy_ : str
        The one with the most weight: "shares only", "usual shares" (or "given shares") or "new shares".
    drift_ : float
        The maximum mean discrepancy that class shares do not explain, in standard deviations; 0 within noise.
    source_weights_ : dict
        From each source's number to its weight, of at most 1.
    source_accuracy_ : float
        The accuracy on held-out source rows.
    unadapted_agreement_ : float
        The share of target rows that get the same class as from the source model.
    history_ : ndarray
        For each round of self-training, the share of target rows that changed class.
    """

    _needs = Needs(takes_codes=True)
    _rules: ClassVar = {"class_shares": SHARES, "estimator": ESTIMATOR}
    _saved: ClassVar = (
        *(f"{name}_" for name in _FIGURES),
        "source_fit_",
    )
    _settings: ClassVar = Settings()

    _: KW_ONLY
    class_shares: Any = None
    random_state: int = 0

    def _prepare(self, task: Task) -> Mapping[int, RowMap]:
        return {}

    @one_core()
    def _solve(self, task: Task, source: SourceFit | None = None) -> Solution:
        """A `source` from an earlier fit is kept, and the task's source rows then serve only the self-training."""
        settings = replace(self._settings, seed=self.random_state)
        settings = settings.unscaled() if self.preprocess is None else settings
        shares = None if self.class_shares is None else read_shares(self.class_shares, self.classes_)
        sample, is_carried, own = SourceSample.of(task, settings), source is not None, None
        trusts = [_trust(sample, target, settings) for target in task.targets]
        if len(task.sources) > 1:
            # The source model serves every target, so it heeds the sources that any of them trusts.
            sample = SourceSample.of(task, settings, np.max(trusts, axis=0))
        if source is None:
            source, held_out = fit_source(sample, settings)
            own = None if self.estimator is None else OwnMember.of(self.estimator, sample, held_out)
        self.source_fit_ = source
        heads = dict.fromkeys((each.id for each in task.sources), source.probabilities(task.n_classes))
        blends, figures = dict.fromkeys(heads, own.for_source()) if own else {}, {}
        for target, trust in zip(task.targets, trusts, strict=True):
            if len(task.sources) > 1 and len(task.targets) > 1:
                sample = SourceSample.of(task, settings, trust)
            found = replace(Candidates.of(sample, source, target, shares, settings), is_carried=is_carried)
            fit = adapt(found, shares)
            heads[target.id] = fit.head
            weights = {
                each.id: float(trust[at] * fit.answer.source_weight) for at, each in enumerate(task.sources)
            }
            figures[target.id] = vars(fit) | {"source_weights": weights, "source_accuracy": source.accuracy}
            if own:
                blends[target.id] = own.for_target(target, found.origins[found.target.known], fit)
        for name in _FIGURES:
            each = {key: values[name] for key, values in figures.items()}
            setattr(self, f"{name}_", each if len(each) > 1 else each.popitem()[1])
        if own:
            self._keep_own_model(own.model, blends)
        return Solution(heads)


def _trust(sample: SourceSample, target: Domain, settings: Settings) -> Array:
    if len(sample.domains) == 1:
        return np.ones(len(sample.task.sources))
    trust = weigh_sources(sample, draw_target(target, sample.is_text, settings)[0], settings)
    return np.array([trust.get(each.id, 0.0) for each in sample.task.sources])
