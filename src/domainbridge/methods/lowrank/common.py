"""The steps that come before and after each of these solvers."""

from __future__ import annotations

from typing import Any

import numpy as np

from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.domains import Domains
from domainbridge.methods.sampling import host_sample
from domainbridge.methods.spaces import Space
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.chunks import stack_rows
from domainbridge.numerics.maps import RowMap, centred_projection, chain
from domainbridge.numerics.spectral import principal_axes, significant_eigh

#: The solvers that hold a basis for all columns work on this many principal components.
WORKING_WIDTH = 100


def principal_sample(domains: Domains, seed: int, width: int = WORKING_WIDTH) -> tuple[RowMap, Domains]:
    """The map to the principal components of both domains' unit rows, and a sample after that map."""
    scale = Space.of(domains).scaling
    sample = host_sample(domains, seed=seed).mapped(scale)
    project = centred_projection(
        *principal_axes(stack_rows([sample.source, sample.target]), width, seed=seed)
    )
    return chain(scale, project), sample.mapped(lambda rows: project(rows).astype(np.float64))


def spanning_atoms(rows: Array) -> Array:
    """At most one atom a column that rebuild whatever `rows` do, at the same nuclear norm of the coefficients."""
    values, vectors = significant_eigh(rows.T @ rows)
    return (vectors * np.sqrt(values)).T


class DiscriminantAdapter(RepresentationAdapter):
    """Base class of the methods that give about one feature a class."""

    def _classifier(self, domains: Domains) -> Any:
        # Two classes lie on one line, where an angle says nothing and the nearest row is mostly noise.
        on_a_line = self.classifier == "auto" and domains.n_classes == 2
        return "logistic" if on_a_line else super()._classifier(domains)
