"""Subspace alignment."""

from __future__ import annotations

from functools import reduce
from operator import add
from typing import Any

from domainbridge.methods.base import Solution
from domainbridge.methods.domains import Domains
from domainbridge.methods.parameters import component_count
from domainbridge.methods.subspace.axes import completed
from domainbridge.methods.subspace.moment_adapter import MomentAdapter
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.maps import RowMap, centred_projection
from domainbridge.numerics.spectral import principal_axes, significant_eigh
from domainbridge.numerics.summaries import Moments


def align_axes(
    domains: Domains, centres: list[Array], bases: list[Array], target: Array
) -> dict[int, RowMap]:
    """Maps that take each domain through its own axes to the pooled `target` axes."""
    target = completed(target, max(bases, key=lambda basis: basis.shape[1]))
    bases = [completed(basis, target) for basis in bases]
    return {
        domain.id: centred_projection(centre, basis @ (basis.T @ target))
        for domain, centre, basis in zip(domains.each, centres, bases, strict=True)
    }


class SubspaceAlignment(MomentAdapter):
    """Subspace alignment (Fernando, Habrard, Sebban and Tuytelaars, 2013).

    A quick first try on wide features: one pass over the rows and one setting. With Ps and Pt the
    domains' principal axes, ``M = Ps' Pt`` minimises ``|Ps M - Pt|``. Centred source rows are mapped by
    ``Ps M`` and centred target rows by ``Pt``. Each of several domains is aligned with the pooled target.

    Parameters
    ----------
    n_components : int or "auto"
        Each subspace's size (d), at most the rank. "auto" is 20, or two a class if that is more.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        classifier: Any = "auto",
        preprocess: str | None = "auto",
        target_labels: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.classifier = classifier
        self.preprocess = preprocess
        self.target_labels = target_labels

    def _align(self, domains: Domains, each: list[Moments], centres: list[Array]) -> dict[int, RowMap]:
        count = component_count(self.n_components, 20, domains)
        pooled = [reduce(add, each[len(domains.sources) :])] if len(domains.targets) > 1 else []
        bases = [significant_eigh(part.scatter, count)[1] for part in (*each, *pooled)]
        return align_axes(domains, centres, bases[: len(each)], bases[-1])

    def _solve(self, domains: Domains) -> Solution:
        if max(len(domain.labels) for domain in domains.each) >= domains.sources[0].rows.shape[1]:
            return super()._solve(domains)
        # With fewer rows than columns, the axes come sooner from the rows' inner products.
        count = component_count(self.n_components, 20, domains)
        means, bases = map(
            list, zip(*(principal_axes(each.rows, count) for each in domains.each), strict=True)
        )
        target = bases[-1] if len(domains.targets) == 1 else principal_axes(domains.target, count)[1]
        return self._classify(domains, align_axes(domains, self._centres(domains, means), bases, target))
