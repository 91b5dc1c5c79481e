"""Compiled coordinate descent on codes, for rows in main memory. Importing this loads numba.

One row's descent is a chain of short dependent steps. So in large tables several rows descend side by
side, each in a lane of the processor's vectors: a tile holds one row a column.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import njit

from domainbridge.numerics.arrays import Array

_LANES = 32
# Atoms whose terms are added up in registers. A tile is padded to a multiple of this.
_GROUP = 16
# In bytes. Tiles start on one, since a vector that straddles two takes two loads.
_CACHE_LINE = 64
# Rows descend together only while the proximal term that makes it safe stays this small.
_MOST_DAMPING = 0.02
_COUPLED_PASSES = 3


def _compiled(function: Callable[..., Any]) -> Any:
    jit = partial(njit, function, fastmath=True, nogil=True, error_model="numpy")
    try:
        return jit(cache=True)
    except RuntimeError:  # No folder is writable, as in a read-only container: compile in each process.
        return jit()


def repays_tiles(n_rows: int, n_atoms: int) -> bool:
    """A tile costs the same however few its rows and however sparse their codes, as a large codebook's are."""
    return n_rows >= 1024 and n_atoms <= 256


@_compiled
def _descend_row(
    code: Array, slack: Array, gram: Array, ridge: float, threshold: float, passes: int, tol: float
) -> None:
    """Lower ``code (gram + ridge) code - 2 code . slack + 2 threshold |code|_1``. Overwrites both vectors."""
    size = len(code)
    for k in range(size):
        value = code[k]
        if value != 0:
            for j in range(size):
                slack[j] -= value * gram[k, j]
    for _ in range(passes):
        largest = 0.0
        for k in range(size):
            old = code[k]
            pull = slack[k] + gram[k, k] * old
            excess = abs(pull) - threshold
            if old == 0 and excess <= 0:
                continue
            curvature = gram[k, k] + ridge
            code[k] = np.copysign(excess, pull) / curvature if excess > 0 and curvature > 1e-12 else 0.0
            change = code[k] - old
            largest = max(largest, abs(change))
            for j in range(size):
                slack[j] -= change * gram[k, j]
        if largest <= tol:
            break


@_compiled
def _workspace(gram: Array) -> tuple[Array, Array, Array, Array]:
    """The Gram matrix without its diagonal, and zeroed tiles of codes, correlations and step sizes."""
    size = len(gram)
    padded = -(-size // _GROUP) * _GROUP
    overlap, entries = np.zeros((size, padded), gram.dtype), 3 * padded * _LANES
    room = np.zeros(entries + _CACHE_LINE, gram.dtype)
    skip = -np.intp(room.ctypes.data) % _CACHE_LINE // room.itemsize
    tiles = room[skip : skip + entries].reshape(3, padded, _LANES)
    for k in range(size):
        for j in range(size):
            overlap[k, j] = gram[k, j] if j != k else 0
    return overlap, tiles[0], tiles[1], tiles[2]


@_compiled
def _descend_tile(overlap: Array, codes: Array, correlations: Array, steps: Array, threshold: float) -> Array:
    """One pass of soft thresholding over the atoms of a tile. Returns each lane's largest change."""
    pull, moved = np.empty(_LANES, codes.dtype), np.zeros(_LANES, codes.dtype)
    flat, bound = codes.reshape(-1), codes.dtype.type(threshold)
    for k in range(len(overlap)):
        for lane in range(_LANES):
            pull[lane] = correlations[k, lane]
        for start in range(0, overlap.shape[1], _GROUP):
            weights, others = overlap[k, start:], flat[start * _LANES :]
            for lane in range(_LANES):
                total = pull[lane]
                for j in range(_GROUP):
                    total -= weights[j] * others[j * _LANES + lane]
                pull[lane] = total
        for lane in range(_LANES):
            value = (pull[lane] - min(max(pull[lane], -bound), bound)) * steps[k, lane]
            moved[lane] = max(moved[lane], abs(value - codes[k, lane]))
            codes[k, lane] = value
    return moved


@_compiled
def _set_steps(steps: Array, gram: Array, ridges: Array) -> None:
    for k in range(len(gram)):
        for lane in range(_LANES):
            curvature = gram[k, k] + ridges[lane]
            steps[k, lane] = 1 / curvature if curvature > 1e-12 else 0


@_compiled
def _next_tile(
    first: int, end: int, starts: Array, slots: Array, loads: Array, gains: Array
) -> tuple[int, float]:
    """Where the rows that descend with `first` stop, and the curvature that the coupling adds for them.

    That is exact for one row. Several miss each other's pull, which Cauchy-Schwarz bounds by the convex terms.
    """
    stop, exact, bound = first, 0.0, 0.0
    while stop < end:
        more = 0.0
        for entry in range(starts[stop], starts[stop + 1]):
            curvature = gains[slots[entry]] * loads[entry] ** 2
            exact += curvature * (stop == first)
            more += max(curvature, 0)
        if stop > first and bound + more > _MOST_DAMPING:
            break
        stop, bound = stop + 1, bound + more
    return stop, exact if stop == first + 1 else bound


@_compiled
def sweep_coupled(
    codes: Array,
    correlations: Array,
    gram: Array,
    threshold: float,
    diagonal: Array,
    starts: Array,
    slots: Array,
    loads: Array,
    pulls: Array,
    gains: Array,
    tiled: bool,
) -> None:
    """A few passes on each row, or each tile of rows, in turn. Overwrites `correlations` and `pulls`.

    `starts`, `slots` and `loads` are the coupling's loads as CSR. A row is pulled by its loads times `pulls`,
    and its change, times its loads and the `gains`, is added to them.
    """
    size, stop = len(gram), 0
    overlap, tile, targets, steps = _workspace(gram)
    ridges, before = np.zeros(_LANES, gram.dtype), np.empty((_LANES, size), gram.dtype)
    while stop < len(codes):
        first = stop
        stop, damping = _next_tile(
            first, min(first + (_LANES if tiled else 1), len(codes)), starts, slots, loads, gains
        )
        for row in range(first, stop):
            code, target, old = codes[row], correlations[row], before[row - first]
            for k in range(size):
                old[k] = code[k]
                target[k] += damping * code[k]
            for entry in range(starts[row], starts[row + 1]):
                load, pull = loads[entry], pulls[slots[entry]]
                for k in range(size):
                    target[k] -= load * pull[k]
        if stop - first == 1:
            ridge = diagonal[first] + damping
            _descend_row(codes[first], correlations[first], gram, ridge, threshold, _COUPLED_PASSES, 0.0)
        else:
            for lane in range(stop - first):
                ridges[lane] = diagonal[first + lane] + damping
                for k in range(size):
                    tile[k, lane], targets[k, lane] = codes[first + lane, k], correlations[first + lane, k]
            _set_steps(steps, gram, ridges)
            for _ in range(_COUPLED_PASSES):
                _descend_tile(overlap, tile, targets, steps, threshold)
            for lane in range(stop - first):
                for k in range(size):
                    codes[first + lane, k] = tile[k, lane]
        for row in range(first, stop):
            code, old = codes[row], before[row - first]
            for entry in range(starts[row], starts[row + 1]):
                gain, pull = gains[slots[entry]] * loads[entry], pulls[slots[entry]]
                for k in range(size):
                    pull[k] += gain * (code[k] - old[k])


@_compiled
def solve_by_row(correlations: Array, gram: Array, threshold: float, passes: int, tol: float) -> Array:
    """Each row's own lasso, from zero. Overwrites `correlations`."""
    codes = np.zeros_like(correlations)
    for i in range(len(codes)):
        _descend_row(codes[i], correlations[i], gram, 0.0, threshold, passes, tol)
    return codes


@_compiled
def solve_by_tile(correlations: Array, gram: Array, threshold: float, passes: int, tol: float) -> Array:
    """As `solve_by_row`. A row that has converged gives its lane to the next."""
    codes, size = np.zeros_like(correlations), len(gram)
    overlap, tile, targets, steps = _workspace(gram)
    _set_steps(steps, gram, np.zeros(_LANES, gram.dtype))
    held, passes_left = np.full(_LANES, -1), np.zeros(_LANES, np.intp)
    begun = done = 0
    while done < len(codes):
        for lane in range(_LANES):
            if held[lane] < 0 and begun < len(codes):
                for k in range(size):
                    tile[k, lane], targets[k, lane] = 0, correlations[begun, k]
                held[lane], passes_left[lane], begun = begun, passes, begun + 1
        moved = _descend_tile(overlap, tile, targets, steps, threshold)
        for lane in range(_LANES):
            passes_left[lane] -= 1
            if held[lane] >= 0 and (moved[lane] <= tol or passes_left[lane] <= 0):
                for k in range(size):
                    codes[held[lane], k] = tile[k, lane]
                held[lane], done = -1, done + 1
    return codes
