"""Balanced distribution adaptation."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import ClassVar

from domainbridge.data.task import Task
from domainbridge.methods.adapter import with_parameters
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.distribution.jda import solve_jda
from domainbridge.methods.parameters import DUAL_RULES, KernelMethod, component_count
from domainbridge.methods.rules import FLAG
from domainbridge.methods.spaces import Space
from domainbridge.numerics.maps import RowMap


@with_parameters
class BDA(KernelMethod, RepresentationAdapter):
    """Balanced distribution adaptation (Wang, Chen, Hao, Feng and Shen, 2017).

    `JDA` with a dial between the overall gap, which matters for very different domains, and the gaps
    within classes, which matter for similar ones::

        S v = value ((1 - balance) C g g' + balance * sum of g_c g_c' + ridge I) v

    Parameters
    ----------
    n_components : int or "auto"
        The size of the subspace (d), at most the rank. "auto" is 100, or two a class if that is more.
    balance : float
        The paper's mu, from 0 to 1. At 0.5 the objective is JDA's.
    by_shares : bool
        The paper's weighted form, W-BDA, which it runs with ``balance=1``: each target class mean is
        multiplied by the class's estimated share in the target over its share in the source.
    ridge : float
        The paper's lambda. Smaller closes the gaps further.
    max_iter : int
        The solver stops sooner if the pseudo-labels repeat.
    {dual kernel}

    Attributes
    ----------
    history_, n_iter_, stop_reason_
        The share of pseudo-labels that changed in each round.

    Notes
    -----
    Departures from the paper, and limits:

    - `balance` is fixed, not searched on target labels.
    - Each round builds its MMD terms afresh; the authors' code carries each round's into the next.
    - Pseudo-labels that blur the source's classes are undone, as in `JDA`.
    """

    _rules: ClassVar = {**DUAL_RULES, "by_shares": FLAG}

    n_components: int | str = "auto"
    _: KW_ONLY
    balance: float = 0.5
    by_shares: bool = False
    ridge: float = 0.1
    max_iter: int = 10

    def _represent(self, task: Task) -> RowMap:
        space = Space.of(task).with_dual_kernel(self)
        result = solve_jda(
            space,
            component_count(self.n_components, 100, task),
            ridge=self.ridge,
            max_iter=self.max_iter,
            balance=self.balance,
            by_shares=self.by_shares,
        )
        return space.projection(self._record(result))
