"""Transfer component analysis."""

from __future__ import annotations

from dataclasses import KW_ONLY

from domainbridge.data.task import Task
from domainbridge.methods.adapter import with_parameters
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.parameters import DUAL_RULES, KernelMethod, component_count
from domainbridge.methods.spaces import Space
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.eigenproblem import Eigenproblem, scatter_factor
from domainbridge.numerics.maps import RowMap
from domainbridge.numerics.mmd import mean_gaps


def solve_tca(space: Space, n_components: int, ridge: float) -> Array:
    problem = Eigenproblem.of(scatter_factor(space.pooled.moments.scatter), ridge)
    return problem.leading(n_components, mean_gaps(space.source, space.target), scale="length")


@with_parameters
class TCA(KernelMethod, RepresentationAdapter):
    """Transfer component analysis (Pan, Tsang, Kwok and Yang, 2011).

    Keeps the directions with much variance and a small maximum mean discrepancy (MMD). No label shapes
    them. With S the scatter of all rows' kernel features and g the gap between the domains' means of those,
    they are the leading solutions, of length one, of::

        S v = value (g g' + ridge I) v

    Centring each domain already closes the linear gap, so use "rbf" to get more than a weighted PCA.

    Parameters
    ----------
    n_components : int or "auto"
        The size of the subspace (m), at most the rank. "auto" is 100, or two a class if that is more.
    ridge : float
        The paper's mu, with the discrepancy matrix scaled to norm one. Smaller closes the gap further.
    {dual kernel}

    Notes
    -----
    Departures from the paper, and limits:

    - The MMD term is scaled as in `JDA` and the vectors have length one, so TCA is JDA's first round and
      `ridge` means the same in both.
    """

    _rules = DUAL_RULES

    n_components: int | str = "auto"
    _: KW_ONLY
    ridge: float = 1.0

    def _represent(self, task: Task) -> RowMap:
        space = Space.of(task).with_dual_kernel(self)
        return space.projection(solve_tca(space, component_count(self.n_components, 100, task), self.ridge))
