"""A quick approximation of the space that a table's leading principal axes span."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from domainbridge.numerics.arrays import Array, Rows, to_numpy
from domainbridge.numerics.maps import Linear
from domainbridge.numerics.spectral import inverse_root

_PASSES = 3
#: Up to this many columns for each axis, the same passes cost less on the Gram matrix than on the rows.
_WIDEST_GRAM = 8
#: Fewer random axes may all but miss the leading one, and the Gram matrix's rounding then outweighs the shift.
_FEWEST_GRAM_AXES = 32


def _whitener(gram: Rows) -> Linear:
    gram = to_numpy(gram).astype(np.float64)
    # The shift outweighs rounding, so that directions beyond the rank fade out instead of failing.
    gram[np.diag_indices_from(gram)] += 2e-6 * np.linalg.norm(gram) + np.finfo(np.float32).tiny
    return Linear(inverse_root(gram))


def _whitened(columns: Rows) -> Rows:
    return _whitener(columns.T @ columns)(columns)


def leading_span(rows: Rows, count: int, seed: int = 0) -> Array:
    """`count` columns that project dense or CSR rows on their leading axes, in no order and without centring.

    For models that do not care about rotation it is several times faster than `spectral.principal_axes`.
    """
    basis = np.random.default_rng(seed).standard_normal((rows.shape[1], count), dtype=np.float32)
    is_narrow = not sparse.issparse(rows) and rows.shape[1] <= min(rows.shape[0], _WIDEST_GRAM * count)
    if is_narrow and count >= _FEWEST_GRAM_AXES:
        gram = to_numpy(rows.T @ rows)
        for _ in range(_PASSES):
            product = gram @ basis
            basis = _whitened(_whitener(basis.T @ product)(product))
    else:
        for _ in range(_PASSES):
            basis = _whitened(to_numpy(rows.T @ _whitened(Linear(basis)(rows))))
    return _whitened(basis)
