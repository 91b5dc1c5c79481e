"""Subspace alignment."""

from __future__ import annotations

from typing import Any

from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.domains import Domains
from domainbridge.methods.parameters import component_count
from domainbridge.methods.subspace.axes import completed, trusted_centres
from domainbridge.numerics.maps import RowMap, centred_projection
from domainbridge.numerics.spectral import principal_axes


class SubspaceAlignment(RepresentationAdapter):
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

    def _represent(self, domains: Domains) -> dict[int, RowMap]:
        count = component_count(self.n_components, 20, domains)
        means, bases = map(
            list, zip(*(principal_axes(each.rows, count) for each in domains.each), strict=True)
        )
        if self.preprocess is not None:
            means = trusted_centres(means, [len(each.labels) for each in domains.each])
        target = bases[-1] if len(domains.targets) == 1 else principal_axes(domains.target, count)[1]
        target = completed(target, max(bases, key=lambda basis: basis.shape[1]))
        bases = [completed(basis, target) for basis in bases]
        return {
            domain.id: centred_projection(mean, basis @ (basis.T @ target))
            for domain, mean, basis in zip(domains.each, means, bases, strict=True)
        }
