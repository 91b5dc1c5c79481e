"""The default method."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, replace
from typing import Any, ClassVar

from domainbridge.data.task import Task
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.auto.settings import Settings
from domainbridge.methods.auto.shares import SHARES, read_shares
from domainbridge.methods.auto.solver import adapt_to
from domainbridge.methods.base import DomainAdapter
from domainbridge.numerics.maps import RowMap


@with_parameters
class AutoAdapter(DomainAdapter):
    """Adaptation with nothing to tune, for raw features of any kind and any class shares.

    Ridge models on several scalings of the rows vote, each weighted by how well it predicts held-out source
    labels and how clearly it sorts the target. If the target has drifted, they are retrained on their own
    guesses, once with the class shares free and once with them held, and the better supported answer is kept.
    The fit uses at most 20,000 rows of each side, so its cost is bounded; prediction is linear in rows.

    Parameters
    ----------
    class_shares : dict or sequence of numbers, optional
        The target's class shares, if you know them: by class, or in the order of the sorted classes. They are
        scaled to add up to one. Classes left out of a dict divide what the others leave of 1.
    random_state : int
        Seeds the samples, landmarks and projections.
    preprocess : "auto" or None
        None leaves out the roots and the scaling of columns.

    Attributes
    ----------
    class_shares_ : ndarray of shape (n_classes,)
        The target's estimated shares, or the given ones. After a fit on several targets, this and each
        attribute below is a dict by target.
    strategy_ : str
        Self-training with "usual shares" (the source's, or equal ones), "new shares" or "given shares"; or,
        without it, "shares only" (the source's model, corrected for class shares) or "aligned only".
    source_weights_ : dict
        From each source's number to its weight, of at most 1.
    source_accuracy_ : float
        The accuracy on held-out source rows.
    unadapted_agreement_ : float
        The share of target rows that get the same class as without self-training.
    history_ : ndarray
        For each round of self-training, the share of target rows that changed class.
    """

    _rules: ClassVar = {"class_shares": SHARES}
    _saved: ClassVar = (
        "class_shares_",
        "strategy_",
        "source_weights_",
        "source_accuracy_",
        "unadapted_agreement_",
        "history_",
    )
    _settings: ClassVar = Settings()

    _: KW_ONLY
    class_shares: Any = None
    random_state: int = 0

    def _prepare(self, task: Task) -> Mapping[int, RowMap]:
        return {}

    def _solve(self, task: Task) -> Solution:
        settings = replace(self._settings, seed=self.random_state)
        settings = settings.unscaled() if self.preprocess is None else settings
        shares = None if self.class_shares is None else read_shares(self.class_shares, self.classes_)
        fits = {target.id: adapt_to(task, target, shares, settings) for target in task.targets}
        for name in self._saved:
            each = {key: getattr(fit, name.removesuffix("_")) for key, fit in fits.items()}
            setattr(self, name, each if len(each) > 1 else each.popitem()[1])
        return Solution({key: head for fit in fits.values() for key, head in fit.heads.items()})
