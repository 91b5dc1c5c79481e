"""Principal components of all domains together."""

from __future__ import annotations

from domainbridge.data.task import Task
from domainbridge.methods.adapter import with_parameters
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.parameters import component_count
from domainbridge.methods.spaces import Space
from domainbridge.numerics.maps import RowMap


@with_parameters
class PCAAdapter(RepresentationAdapter):
    """Project both domains on their pooled principal components.

    The baseline for subspace methods: it drops noisy directions, and does nothing else to align the
    domains. With S the scatter of all rows, it maximises ``trace(V' S V)`` subject to ``V'V = I``.

    Parameters
    ----------
    n_components : int or "auto"
        The size of the subspace (k), at most the rank. "auto" is 30, or two a class if that is more.
    """

    n_components: int | str = "auto"

    def _represent(self, task: Task) -> RowMap:
        return Space.of(task).principal_components(component_count(self.n_components, 30, task))
