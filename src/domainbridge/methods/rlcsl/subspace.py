"""The subspace half of RLCSL: the basis Q, the regression P on it, and descent over orthonormal Q.

Rows are samples. A and B are the source and the target times Q, and F holds the class indicators.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from domainbridge.numerics.arrays import Array, Rows, indicators, is_lazy, like, namespace, to_numpy
from domainbridge.numerics.chunks import map_rows, sum_rows
from domainbridge.numerics.devices import has_float64
from domainbridge.numerics.maps import Linear
from domainbridge.numerics.memory import require_memory
from domainbridge.numerics.ridge import fit_ridge

_DESCENT_STEPS = 3
_HALVINGS = 20
_THIN_COPIES = 12


def inner(first: Any, second: Any) -> float:
    xp = namespace(first)
    return float(xp.reshape(first, (-1,)) @ xp.reshape(second, (-1,)))


def energy(matrix: Any) -> float:
    return inner(matrix, matrix)


def identity_like(square: Any) -> Any:
    return like(np.eye(square.shape[0]), square)


class Table:
    """Products of a data matrix with thin float64 ones, in the data's own precision and on its device."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        #: Whether the thin matrices stay in main memory, away from the rows.
        self._apart = is_lazy(rows) or not has_float64(rows)
        self.xp = np if self._apart else namespace(rows)
        self._transposed = rows.T

    def thin(self, values: Array) -> Any:
        """NumPy values as float64, where the thin matrices live."""
        return values if self.xp is np else self.xp.asarray(values.copy(), device=self.rows.device)

    def times(self, thin: Any) -> Any:
        if self._apart:
            return to_numpy(map_rows(Linear(thin), self.rows)).astype(np.float64)
        return self._product(self.rows, thin)

    def transposed_times(self, thin: Any) -> Any:
        if self._apart:
            return sum_rows(lambda chunk, part: chunk.T @ part, self.rows, thin)
        return self._product(self._transposed, thin)

    def _product(self, rows: Rows, thin: Any) -> Any:
        xp = self.xp
        return xp.astype(rows @ xp.astype(thin, rows.dtype, copy=False), xp.float64, copy=False)


@dataclass(frozen=True)
class Subspace:
    Q: Any
    A: Any
    B: Any
    P: Any
    #: The least value of the label and ridge terms for this Q.
    loss: float

    def rotated(self, rotation: Any) -> Subspace:
        Q, A, B = (part @ rotation for part in (self.Q, self.A, self.B))
        return Subspace(Q, A, B, rotation.T @ self.P, self.loss)


class SubspaceProblem:
    """The data, and the steps that depend on it."""

    def __init__(
        self,
        source: Rows,
        labels: Array,
        weights: Array | None,
        target: Rows,
        *,
        n_components: int,
        ridge: float,
    ) -> None:
        self.source, self.target, self.ridge = Table(source), Table(target), float(ridge)
        self.xp, thin = self.source.xp, self.source.thin
        n_classes = int(labels.max()) + 1
        if self.xp is np:
            entries = (len(labels) + sum(target.shape)) * max(n_components, n_classes)
            require_memory(
                _THIN_COPIES * 8 * entries + 8 * n_components**3, f"RLCSL with {n_components} components"
            )
        self.weights = thin((np.ones(len(labels)) if weights is None else weights)[:, None])
        self.weighted_labels = self.weights * thin(indicators(labels, n_classes, np.float64))
        self.label_energy = float(self.xp.sum(self.weights))
        self._fit_preconditioner(min(max(16, n_components), source.shape[1]))

        # The span of the ridge solution is optimal until the reconstruction terms act.
        ridge_solution = fit_ridge(source, labels, n_classes, ridge, weights=weights, intercept=False).matrix
        Q = np.linalg.svd(ridge_solution, full_matrices=False)[0]
        if n_components > Q.shape[1]:
            Q = np.linalg.qr(np.hstack([Q, to_numpy(self.axes)]))[0]
        Q = thin(np.ascontiguousarray(Q[:, :n_components]))
        self.start = self._subspace(Q, self.source.times(Q), self.target.times(Q))

    def _fit_preconditioner(self, count: int) -> None:
        """The data's leading axes and each domain's energy along them, with one last entry for all the rest."""
        xp, tables = self.xp, (self.source, self.target)
        axes = self.source.thin(np.random.default_rng(0).standard_normal((self.source.rows.shape[1], count)))
        for _ in range(3):
            axes = xp.linalg.qr(sum(table.transposed_times(table.times(axes)) for table in tables))[0]
        grams = [to_numpy(part.T @ part) for part in (table.times(axes) for table in tables)]
        rotation = np.linalg.eigh(grams[0] + grams[1])[1][:, ::-1]
        along = [np.einsum("ij,ij->j", rotation, gram @ rotation) for gram in grams]
        source, target = (np.append(part, part[-1] / 2)[:, None] for part in along)
        self.axes = axes @ self.source.thin(rotation)
        self.source_energy = self.source.thin(source + self.ridge)
        self.target_energy = self.source.thin(target + 1e-6 * (source[0] + target[0]))

    def _subspace(self, Q: Any, A: Any, B: Any) -> Subspace:
        gram, moment = A.T @ (self.weights * A), A.T @ self.weighted_labels
        P = self.xp.linalg.solve(gram + self.ridge * identity_like(gram), moment)
        return Subspace(Q, A, B, P, self.label_energy - inner(P, moment))

    def descend(self, point: Subspace, U: Any, V: Any, goal: Any, mu: float) -> Subspace:
        """Lower ``loss + mu/2 |B - V U'A - goal|^2`` by preconditioned conjugate gradients."""
        previous: tuple[Any, Any, float] | None = None
        gap = point.B - V @ (U.T @ point.A) - goal
        for _ in range(_DESCENT_STEPS):
            cost = point.loss + mu / 2 * energy(gap)
            misfit = self.weighted_labels - self.weights * (point.A @ point.P)
            pull = self.source.transposed_times(misfit @ (-2 * point.P.T) - U @ (mu * (V.T @ gap)))
            gradient = _tangent(pull + mu * self.target.transposed_times(gap), point.Q)
            scaled = _tangent(self._precondition(gradient, point.P, mu), point.Q)
            size = inner(gradient, scaled)
            if size <= 1e-14 * cost:
                break
            direction = -scaled
            if previous is not None:
                last_direction, last_scaled, last_size = previous
                memory = min(max((size - inner(gradient, last_scaled)) / last_size, 0.0), 1.0)
                combined = direction + memory * _tangent(last_direction, point.Q)
                direction = combined if inner(gradient, combined) < 0 else direction
            previous = direction, scaled, size
            moved = self._line_search(point, direction, -inner(gradient, direction), cost, U, V, goal, mu)
            if moved is None:
                break
            point, gap = moved
        return point

    def _precondition(self, gradient: Any, P: Any, mu: float) -> Any:
        values, vectors = self.xp.linalg.eigh(P @ P.T)
        curvature = 2 * self.source_energy * self.xp.abs(values) + mu * self.target_energy
        leading, rest, turned = curvature[:-1, :], curvature[-1:, :], gradient @ vectors
        return (turned / rest + self.axes @ ((self.axes.T @ turned) * (1 / leading - 1 / rest))) @ vectors.T

    def _line_search(
        self, point: Subspace, direction: Any, slope: float, cost: float, U: Any, V: Any, goal: Any, mu: float
    ) -> tuple[Subspace, Any] | None:
        """The first point, halving from the quadratic model's best step, that lowers the cost enough."""
        dA, dB = self.source.times(direction), self.target.times(direction)
        scores = dA @ point.P
        label_curvature = inner(scores, self.weights * scores) + self.ridge * energy(direction @ point.P)
        curvature = 2 * label_curvature + mu * energy(dB - V @ (U.T @ dA))
        if curvature <= 0:
            return None
        step = slope / curvature
        values, vectors = self.xp.linalg.eigh(direction.T @ direction)
        for _ in range(_HALVINGS):
            # A tangent step is made orthonormal again by a small matrix, so A and B need no new product.
            shrink = (vectors / self.xp.sqrt(1 + step**2 * self.xp.abs(values))) @ vectors.T
            pairs = (point.Q, direction), (point.A, dA), (point.B, dB)
            trial = self._subspace(*((part + step * change) @ shrink for part, change in pairs))
            gap = trial.B - V @ (U.T @ trial.A) - goal
            if trial.loss + mu / 2 * energy(gap) <= cost - 1e-4 * step * slope:
                return trial, gap
            step /= 2
        return None


def _tangent(matrix: Any, Q: Any) -> Any:
    return matrix - Q @ (Q.T @ matrix)
