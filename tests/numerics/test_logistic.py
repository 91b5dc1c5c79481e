import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from domainbridge.numerics.logistic import fit_logistic


def problem(count, width, n_classes):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(count, width)) * (rng.random((count, width)) < 0.5) * rng.uniform(0.1, 3, width)
    labels = (rows[:, :n_classes] + rng.normal(size=(count, n_classes))).argmax(axis=1)
    return rows, 2 * labels + 1, rng.uniform(0, 2, count)


@pytest.mark.parametrize("store", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("shape", [(300, 8, 2), (300, 8, 4), (40, 60, 2), (40, 60, 3)])
def test_probabilities_are_scikit_learns(shape, store):
    rows, labels, costs = problem(*shape)
    exact = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(rows, labels, sample_weight=costs)
    scores = fit_logistic(store(rows), labels, costs, tol=1e-6)(rows)
    np.testing.assert_allclose(softmax(scores, axis=1), exact.predict_proba(rows), atol=2e-3)


@pytest.mark.parametrize("shape", [(300, 8, 3), (40, 60, 3)])
def test_large_units_an_offset_and_repeated_columns_do_not_stall_it(shape):
    rows, labels, costs = problem(*shape)
    rows = np.column_stack([rows, rows[:, :2], np.ones(len(rows))])
    plain = fit_logistic(rows, labels, costs)(rows)
    moved = (1e6 * (rows + 100)).astype(np.float32)
    scores = fit_logistic(moved, labels, costs / 1e12)(moved)
    np.testing.assert_allclose(softmax(scores, axis=1), softmax(plain, axis=1), atol=0.03)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_class_of_one_row_in_a_thousand_is_learned(n_classes):
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(30_000, 6)), rng.integers(n_classes - 1, size=30_000)
    labels[:30] = n_classes - 1
    rows[:30, :3] += 1
    exact = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(rows, labels).predict_proba(rows)
    found = softmax(fit_logistic(rows, labels, np.ones(len(rows)), tol=3e-4)(rows), axis=1)
    assert np.abs(np.log(found / exact)[:30, -1]).mean() < 0.15
