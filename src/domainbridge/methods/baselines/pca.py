"""Principal components of all domains together."""

from __future__ import annotations

from typing import Any

from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.domains import Domains
from domainbridge.methods.parameters import component_count
from domainbridge.methods.spaces import Space
from domainbridge.numerics.maps import RowMap


class PCAAdapter(RepresentationAdapter):
    """Project both domains on their pooled principal components.

    The baseline for subspace methods: it drops noisy directions, and does nothing else to align the
    domains. With S the scatter of all rows, it maximises ``trace(V' S V)`` subject to ``V'V = I``.

    Parameters
    ----------
    n_components : int or "auto"
        The size of the subspace (k), at most the rank. "auto" is 30, or two a class if that is more.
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

    def _represent(self, domains: Domains) -> RowMap:
        return Space.of(domains).principal_components(component_count(self.n_components, 30, domains))
