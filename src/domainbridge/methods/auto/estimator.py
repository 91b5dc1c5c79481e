"""The default method."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, replace
from typing import Any, ClassVar

import numpy as np

from domainbridge.data.task import Domain, Task
from domainbridge.encode.preprocessing import Needs
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.auto.own_member import OwnMember
from domainbridge.methods.auto.sample import SourceSample, draw_target
from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.auto.shares import SHARES, read_shares
from domainbridge.methods.auto.solver import adapt_to
from domainbridge.methods.auto.source_model import SourceFit, fit_source
from domainbridge.methods.auto.sources import weigh_sources
from domainbridge.methods.base import DomainAdapter
from domainbridge.methods.blocks.own_model import ESTIMATOR, DefaultAdapter
from domainbridge.numerics.maps import RowMap

_FIGURES = "class_shares", "strategy", "drift", "model_weights", "unadapted_agreement", "history"


@with_parameters
class AutoAdapter(DefaultAdapter, DomainAdapter):
    """Adaptation with nothing to tune, for raw features of any kind and any class shares.

    Logistic regression, kernel ridge regression and boosted trees are stacked on held-out source rows. As far as
    the target has drifted and the classes form clusters, self-training on several scalings of the rows takes
    over, once with the class shares held and once with them free. Target labels correct the mixture through a
    Gaussian process. The fitted model holds no training row.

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
        "source_weights_",
        "source_accuracy_",
        "source_fit_",
    )
    _settings: ClassVar = Settings()

    _: KW_ONLY
    class_shares: Any = None
    random_state: int = 0

    def _prepare(self, task: Task) -> Mapping[int, RowMap]:
        return {}

    def _solve(self, task: Task, source: SourceFit | None = None) -> Solution:
        """A `source` from an earlier fit is kept, and the task's source rows then serve only the self-training."""
        settings = replace(self._settings, seed=self.random_state)
        settings = settings.unscaled() if self.preprocess is None else settings
        shares = None if self.class_shares is None else read_shares(self.class_shares, self.classes_)
        whole, own = SourceSample.of(task, settings), None
        trusts = [_trust(whole, target, settings) for target in task.targets]
        # The sources' own model serves every target, so it heeds the sources that any of them trusts.
        sample = whole if len(task.sources) == 1 else SourceSample.of(task, settings, np.max(trusts, axis=0))
        if source is None:
            source, held_out = fit_source(sample, settings)
            own = None if self.estimator is None else OwnMember.of(self.estimator, sample, held_out)
        self.source_fit_ = source
        heads = {each.id: source.probabilities(task.n_classes) for each in task.sources}
        figures: dict[str, dict[int, Any]] = {
            name: {} for name in (*_FIGURES, "source_weights", "source_accuracy")
        }
        blends = {} if own is None else dict.fromkeys(heads, own.for_source())
        for target, trust in zip(task.targets, trusts, strict=True):
            if len(task.sources) > 1 and len(task.targets) > 1:
                sample = SourceSample.of(task, settings, trust)
            fit = adapt_to(sample, source.of_classes(sample.classes), target, shares, settings)
            heads[target.id] = fit.head
            weights = {
                each.id: float(weight * fit.source_weight)
                for each, weight in zip(task.sources, trust, strict=True)
            }
            found = {"source_weights": weights, "source_accuracy": source.accuracy} | vars(fit)
            for name, each in figures.items():
                each[target.id] = found[name]
            if own is not None:
                blends[target.id] = own.for_target(target, fit)
        for name, each in figures.items():
            setattr(self, f"{name}_", each if len(each) > 1 else each.popitem()[1])
        if own is not None:
            self._keep_own_model(own.model, blends)
        return Solution(heads)


def _trust(sample: SourceSample, target: Domain, settings: Settings) -> list[float]:
    if len(sample.domains) == 1:
        return [1.0] * len(sample.task.sources)
    trust = weigh_sources(sample, draw_target(target, sample.is_text, settings)[0], settings)
    return [trust.get(each.id, 0.0) for each in sample.task.sources]
