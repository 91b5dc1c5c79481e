import numpy as np
import pytest
from numpy.testing import assert_allclose

from domainbridge.numerics.maps import Linear
from domainbridge.numerics.mmd import mean_gaps
from domainbridge.numerics.summaries import summarise
from tests.reference import matching as dense


@pytest.mark.parametrize("seed", range(6))
def test_gaps_factor_the_dense_discrepancy(seed):
    rng = np.random.default_rng(seed)
    by_shares, weights, X = seed % 2 == 0, rng.uniform(0, 3, 2), rng.normal(size=(50, 5))
    # Each side lacks a class, and without shares some target rows have no label.
    y, guesses = rng.integers(1, 5, 30), rng.integers(0 if by_shares else -1, 4, 20)
    gaps = mean_gaps(summarise(X[:30], y, 5), summarise(X[30:], guesses, 5), *weights, by_shares=by_shares)
    M = dense.normalised(dense.discrepancy(y, guesses, *weights, by_shares))
    assert_allclose(gaps @ gaps.T, X.T @ M @ X, atol=1e-12)


def test_summaries_pool_weigh_and_map_as_their_rows_do():
    rng = np.random.default_rng(0)
    X, y, matrix = 100 + rng.normal(size=(40, 5)), rng.integers(3, size=40), rng.normal(size=(5, 2))
    summary = (summarise(X[:30], y[:30], 4) + summarise(X[30:], y[30:], 4).weighted(2)).mapped(
        Linear(matrix, np.ones(2))
    )
    between, within = dense.class_scatters(np.vstack([X, X[30:]]) @ matrix, np.r_[y, y[30:]])
    assert_allclose(summary.between_factor @ summary.between_factor.T, between)
    assert_allclose(summary.within_scatter, within)
