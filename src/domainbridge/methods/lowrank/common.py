"""The steps that come before and after each of these solvers."""

from __future__ import annotations

from typing import Any

import numpy as np

from domainbridge.data.task import Task
from domainbridge.methods.base import RepresentationAdapter
from domainbridge.methods.spaces import Space
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.chunks import stack_rows
from domainbridge.numerics.maps import RowMap, centred_projection, chain
from domainbridge.numerics.spectral import principal_axes, significant_eigh

#: The solvers that hold a basis for all columns work on this many principal components.
WORKING_WIDTH = 100


def principal_sample(task: Task, seed: int, width: int = WORKING_WIDTH) -> tuple[RowMap, Task]:
    """The map to the principal components of both domains' unit rows, and a sample after that map."""
    scale = Space.of(task).scaling
    sample = task.sample(seed=seed).mapped(scale)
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

    def _classifier(self, task: Task) -> Any:
        # Two classes lie on one line, where an angle says nothing and the nearest row is mostly noise.
        on_a_line = self.classifier == "auto" and task.n_classes == 2
        return "logistic" if on_a_line else super()._classifier(task)
