import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from domainbridge.numerics.range_finder import leading_span


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_keeps_nearly_as_much_as_the_leading_singular_vectors(store):
    rng = np.random.default_rng(0)
    rows = (
        rng.normal(size=(300, 80)) / np.arange(1, 81) @ np.linalg.qr(rng.normal(size=(80, 80)))[0]
    ).astype("f")
    basis = leading_span(store(rows), 10)
    assert_allclose(basis.T @ basis, np.eye(10), atol=1e-4)
    assert np.sum((rows @ basis) ** 2) > 0.995 * np.sum(np.linalg.svd(rows, compute_uv=False)[:10] ** 2)


def test_rows_of_lower_rank_keep_their_inner_products():
    rows = np.random.default_rng(0).normal(size=(5, 80)).astype("f")
    projected = rows @ leading_span(rows, 20)
    assert_allclose(projected @ projected.T, rows @ rows.T, atol=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_long_tables_of_low_rank_and_any_scale_keep_their_inner_products(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(2, 64)
    patterns = rng.normal(size=(rng.integers(1, count), rng.integers(count, 8 * count)))
    rows = (10.0 ** rng.integers(-4, 5) * (3 + rng.normal(size=(2000, len(patterns)))) @ patterns).astype("f")
    projected, products = rows[:50] @ leading_span(rows, count, seed), rows[:50] @ rows[:50].T
    assert_allclose(projected @ projected.T, products, atol=0.01 * products.max())
