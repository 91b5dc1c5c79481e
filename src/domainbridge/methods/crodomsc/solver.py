"""Alternating descent on CroDomSc's codes and codebook."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from domainbridge.errors import InputError
from domainbridge.methods.crodomsc.coding import improve_codes
from domainbridge.methods.crodomsc.coupling import Coupling
from domainbridge.numerics.arrays import (
    Array,
    Rows,
    like,
    namespace,
    on_host,
    squared_lengths,
    to_numpy,
    unit_rows,
)
from domainbridge.numerics.chunks import WIDE, map_rows, sum_rows
from domainbridge.numerics.iteration import CONVERGED, OUT_OF_ROUNDS, SolverResult
from domainbridge.numerics.memory import require_memory
from domainbridge.numerics.moments import mean_squared_length
from domainbridge.numerics.selection import gather_rows
from domainbridge.numerics.spectral import significant_eigh

_ATOM_BLOCK = 16
_SETTLING_SWEEPS = 10
# Settled codes reach the model only through the domains' means, which are steady over this many rows.
_MANY_ROWS, _SETTLING_SWEEPS_OF_MANY = 2**15, 2
# Larger fits run in float32, which halves their time and moves the objective far less than a round does.
_FULL_PRECISION_ENTRIES = 2**18


@dataclass(frozen=True)
class Coding:
    #: One atom a row.
    codebook: Array
    codes: Any


def first_codebook(rows: Rows, n_components: int, seed: int) -> Array:
    """Different non-zero rows, at length one; random directions if there are too few."""
    rng = np.random.default_rng(seed)
    filled = np.flatnonzero(to_numpy(map_rows(squared_lengths, rows)))
    drawn = unit_rows(to_numpy(gather_rows(rows, rng.permutation(filled)[: 2 * n_components])))
    # Equal atoms would stay equal. One rounded projection tells rows apart.
    fingerprints = (drawn @ rng.standard_normal(drawn.shape[1])).round(6)
    atoms = drawn[np.sort(np.unique(fingerprints, return_index=True)[1])[:n_components]]
    spare = unit_rows(rng.standard_normal((n_components - len(atoms), drawn.shape[1])))
    return np.vstack([atoms, spare.astype(atoms.dtype)])


def improve_codebook(codebook: Array, code_gram: Array, code_moment: Array) -> Array:
    """One pass over the atoms, each set to its best value within the unit ball."""
    codebook = codebook.copy()
    code_gram = like(code_gram, codebook)
    # A block's misfit comes from one matrix product; only the corrections inside it are made atom by atom.
    for start in range(0, len(codebook), _ATOM_BLOCK):
        block = slice(start, start + _ATOM_BLOCK)
        misfit = like(code_moment[block], codebook) - code_gram[block] @ codebook
        atoms, overlap, changes = codebook[block], code_gram[block, block], np.zeros_like(misfit)
        for k in np.flatnonzero(overlap.diagonal() > 1e-12):
            atom = atoms[k] + (misfit[k] - overlap[k, :k] @ changes[:k]) / overlap[k, k]
            changes[k] = atom / max(1, np.sqrt(atom @ atom)) - atoms[k]
        atoms += changes
    return codebook


def solve_crodomsc(
    rows: Rows, start: Coding, coupling: Coupling, *, sparsity: float, max_iter: int, tol: float
) -> SolverResult[Coding]:
    """Minimise ``|rows - V U|^2 + sparsity |V|_1 + tr(V' E V)`` over codes V and a codebook U of short atoms."""
    codebook, codes, history = start.codebook, start.codes, list[float]()
    total = mean_squared_length(rows) * rows.shape[0]
    for _ in range(max_iter):
        _check_convex(codebook, coupling)
        codes = improve_codes(codes, rows, codebook, coupling, sparsity)
        code_gram, code_moment, size, own = sum_rows(_code_sums, rows, codes, coupling.diagonal)
        if not size:
            raise InputError(f"sparsity={sparsity} makes every code zero; lower it")
        codebook = improve_codebook(codebook, code_gram, code_moment)
        misfit = total - 2 * np.vdot(code_moment, codebook) + np.vdot(code_gram, codebook @ codebook.T)
        shared = coupling.strengths @ squared_lengths(coupling.sums(codes))
        history.append(float(misfit + sparsity * size + own + shared))
        if len(history) > 1 and history[-2] - history[-1] < tol * abs(history[-1]):
            return SolverResult(Coding(codebook, codes), tuple(history), CONVERGED)
    return SolverResult(Coding(codebook, codes), tuple(history), OUT_OF_ROUNDS)


def _code_sums(rows: Rows, codes: Any, diagonal: Any) -> tuple[Any, ...]:
    xp = namespace(codes)
    return codes.T @ codes, codes.T @ rows, xp.sum(xp.abs(codes)), diagonal @ squared_lengths(codes)


def _check_convex(codebook: Array, coupling: Coupling) -> None:
    if coupling.lowest < 0 and (least := np.linalg.eigvalsh(codebook @ codebook.T)[0]) <= -coupling.lowest:
        raise InputError(
            f"objective='printed' is not convex here: the codebook's least eigenvalue ({max(least, 0):.3g}) must "
            f"exceed cohesion ({-coupling.lowest:g}). Lower cohesion or n_components, or use objective='repaired'"
        )


def learn_codes(
    rows: Rows,
    coupling: Coupling,
    *,
    n_components: int,
    sparsity: float,
    plain_iter: int,
    max_iter: int,
    tol: float,
    seed: int,
) -> SolverResult[Coding]:
    """The whole fit: a start, `plain_iter` uncoupled rounds, the descent, and codes settled on the last codebook."""
    count, width = rows.shape
    require_memory(
        8 * n_components * (2 * count + 4 * width + 2 * n_components), f"CroDomSc with {n_components} atoms"
    )
    if on_host(rows) and rows.size > _FULL_PRECISION_ENTRIES:
        rows = rows.astype(np.float32, copy=False)
    reduced, back = (
        _row_space(rows) if on_host(rows) and n_components <= count <= min(WIDE, width // 2) else (rows, None)
    )
    coding = Coding(first_codebook(reduced, n_components, seed), like(np.zeros((count, n_components)), rows))
    if plain_iter:
        plain = Coupling(0 * coupling.diagonal, coupling.loads, 0 * coupling.strengths, 0.0, 0.0)
        coding = solve_crodomsc(
            reduced, coding, plain, sparsity=sparsity, max_iter=plain_iter, tol=tol
        ).solution
    result = solve_crodomsc(reduced, coding, coupling, sparsity=sparsity, max_iter=max_iter, tol=tol)
    codebook, codes = result.solution.codebook, result.solution.codes
    _check_convex(codebook, coupling)
    sweeps = _SETTLING_SWEEPS if count < _MANY_ROWS else _SETTLING_SWEEPS_OF_MANY
    for _ in range(sweeps if coupling.highest else 1):
        codes = improve_codes(codes, reduced, codebook, coupling, sparsity)
    return replace(result, solution=Coding(codebook if back is None else (codebook @ back.T) @ rows, codes))


def _row_space(rows: Rows) -> tuple[Array, Array]:
    """Few wide rows in coordinates of their own span, which is exact, and the mixing that leads back."""
    values, vectors = significant_eigh(to_numpy(rows @ rows.T).astype(np.float64))
    return like(np.ascontiguousarray(vectors * np.sqrt(values)), rows), like(vectors / np.sqrt(values), rows)
