"""Subspace alignment."""

from __future__ import annotations

from functools import reduce
from operator import add

from domainbridge.data.task import Task
from domainbridge.methods.adapter import Solution, with_parameters
from domainbridge.methods.parameters import component_count
from domainbridge.methods.subspace.axes import completed
from domainbridge.methods.subspace.moment_adapter import MomentAdapter
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import RowMap, centred_projection
from domainbridge.numerics.spectral import principal_axes, significant_eigh
from domainbridge.numerics.summaries import Moments


def align_axes(task: Task, centres: list[Array], bases: list[Array], target: Array) -> dict[int, RowMap]:
    """Maps that take each domain through its own axes to the pooled `target` axes."""
    target = completed(target, max(bases, key=lambda basis: basis.shape[1]))
    bases = [completed(basis, target) for basis in bases]
    return {
        domain.id: centred_projection(centre, basis @ (basis.T @ target))
        for domain, centre, basis in zip(task.each, centres, bases, strict=True)
    }


@with_parameters
class SubspaceAlignment(MomentAdapter):
    """Subspace alignment (Fernando, Habrard, Sebban and Tuytelaars, 2013).

    A quick first try on wide features: one pass over the rows and one setting. With Ps and Pt the
    domains' principal axes, ``M = Ps' Pt`` minimises ``|Ps M - Pt|``. Centred source rows are mapped by
    ``Ps M`` and centred target rows by ``Pt``. Each of several domains is aligned with the pooled target.

    Parameters
    ----------
    n_components : int or "auto"
        Each subspace's size (d), at most the rank. "auto" is 20, or two a class if that is more.

    Notes
    -----
    Departures from the paper, and limits:

    - The size is fixed, with no search. A domain with too few axes borrows the other's, down to a target of one
      row.
    - A domain of a handful of rows is centred as in `CORAL`.
    """

    n_components: int | str = "auto"

    def _align(self, task: Task, each: list[Moments], centres: list[Array]) -> dict[int, RowMap]:
        count = component_count(self.n_components, 20, task)
        pooled = [reduce(add, each[len(task.sources) :])] if len(task.targets) > 1 else []
        bases = [significant_eigh(part.scatter, count)[1] for part in (*each, *pooled)]
        return align_axes(task, centres, bases[: len(each)], bases[-1])

    def _takes_moments(self, task: Task, width: int) -> bool:
        return max(len(domain.labels) for domain in task.each) >= width

    def _solve(self, task: Task) -> Solution:
        if self._takes_moments(task, task.sources[0].rows.shape[1]):
            return super()._solve(task)
        # With fewer rows than columns, the axes come sooner from the rows' inner products.
        count = component_count(self.n_components, 20, task)
        means, bases = map(list, zip(*(principal_axes(each.rows, count) for each in task.each), strict=True))
        target = bases[-1] if len(task.targets) == 1 else principal_axes(task.target, count)[1]
        return self._classify(task, align_axes(task, self._centres(task, means), bases, target))
