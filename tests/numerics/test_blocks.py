"""The basic blocks against NumPy, SciPy and scikit-learn, with the rows cut into several chunks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.linalg import subspace_angles
from scipy.special import softmax
from sklearn.linear_model import Ridge
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from domainbridge.numerics import chunks, spectral, svm
from domainbridge.numerics.calibration import fit_softmax
from domainbridge.numerics.moments import class_sums
from domainbridge.numerics.neighbours import nearest_indices
from domainbridge.numerics.ridge import fit_ridge
from domainbridge.numerics.selection import stratified_indices
from domainbridge.numerics.summaries import moments
from domainbridge.numerics.svm import fit_svm
from domainbridge.steps.nearest import NearestScores

RNG = np.random.default_rng(0)
X = RNG.normal(size=(700, 12)) * 0.6 ** np.arange(12) + 1
LABELS = RNG.integers(3, size=700)
WEIGHTS = RNG.uniform(0.5, 2, size=700)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "_HOST_ENTRIES", 1)
    assert len(chunks.chunk_slices(X)) == 3


def test_moments_are_weighted_and_pool():
    weighted = moments(X, WEIGHTS)
    assert_allclose(weighted.mean, np.average(X, axis=0, weights=WEIGHTS))
    assert_allclose(weighted.covariance, np.cov(X.T, aweights=WEIGHTS, bias=True), atol=1e-12)
    assert_allclose((moments(X[:100]) + moments(X[100:])).gram, X.T @ X)


def test_float32_moments_survive_a_large_offset():
    far = (X[:, :2] + 1e4).astype(np.float32)
    assert_allclose(moments(far).covariance, np.cov(far.T.astype(float), bias=True), atol=1e-5)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_class_sums_skip_unlabelled_rows(store):
    counts, sums = class_sums(store(X), LABELS - 1, 3)
    assert_array_equal(counts, [np.sum(LABELS == 1), np.sum(LABELS == 2), 0])
    assert_allclose(sums, [X[LABELS == 1].sum(axis=0), X[LABELS == 2].sum(axis=0), np.zeros(12)])


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_ridge_is_scikit_learns(store, intercept):
    expected = Ridge(2.0, fit_intercept=intercept).fit(X, np.eye(3)[LABELS], WEIGHTS).predict(X)
    assert_allclose(
        fit_ridge(store(X), LABELS, 3, 2.0, weights=WEIGHTS, intercept=intercept)(X), expected, atol=1e-3
    )


@pytest.mark.parametrize(
    ("rows", "wide"), [(X, 2000), (X[:10], 2000), (X, 5)], ids=["by scatter", "by kernel", "randomised"]
)
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_principal_axes_are_the_svds(rows, wide, store, monkeypatch):
    monkeypatch.setattr(spectral, "WIDE", wide)
    mean, axes = spectral.principal_axes(store(rows), 3)
    assert_allclose(axes.T @ axes, np.eye(3), atol=1e-6)
    assert subspace_angles(axes, np.linalg.svd(rows - mean)[2][:3].T).max() < 1e-4


def test_neighbours_are_scikit_learns():
    gallery, labels = X[:80], LABELS[:80]
    distances, expected = NearestNeighbors(n_neighbors=4).fit(gallery).kneighbors(X[80:])
    assert_array_equal(np.sort(nearest_indices(X[80:], gallery, 4)), np.sort(expected))
    scores = NearestScores.of(gallery, labels, 3)(X[80:])
    assert_array_equal(scores.argmax(axis=1), labels[expected[:, 0]])
    assert_allclose(-scores.max(axis=1), distances[:, 0] ** 2, atol=1e-10)


def test_calibration_recovers_the_sharpness_that_drew_the_labels():
    rng = np.random.default_rng(1)
    scores = rng.normal(size=(20_000, 4))
    labels = rng.multinomial(1, softmax(2.5 * scores, axis=1)).argmax(axis=1)
    assert_allclose(fit_softmax(scores, labels).inverse_temperature, 2.5, rtol=0.05)


def test_a_stratified_sample_keeps_rare_classes():
    labels = np.r_[np.zeros(10_000, int), 1, 2, 2]
    assert_array_equal(np.bincount(labels[stratified_indices(labels, 100)]), [99, 1, 2])


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_svm_is_scikit_learns(store):
    rows, labels = normalize(X), np.digitize(X[:, 0] + X[:, 1], [1.5, 2.5])
    peer = LinearSVC(C=0.2, dual=False, tol=1e-10).fit(rows, labels, WEIGHTS)
    cold = fit_svm(store(rows), labels, 0.2 * WEIGHTS)
    resumed = fit_svm(store(rows), labels, 0.2 * WEIGHTS, start=fit_svm(rows, LABELS, WEIGHTS))
    for found in (cold, resumed):
        assert_allclose(found(rows), peer.decision_function(rows), atol=0.01)


def test_svm_in_single_precision_chunks_is_scikit_learns(monkeypatch):
    monkeypatch.setattr(svm, "_FULL_PRECISION_ENTRIES", 0)
    monkeypatch.setattr(chunks, "_HOST_ENTRIES", 1)
    rows, labels = normalize(X), np.digitize(X[:, 0] + X[:, 1], [1.5, 2.5])
    peer = LinearSVC(C=0.2, dual=False, tol=1e-10).fit(rows, labels, WEIGHTS)
    found = fit_svm(rows.astype(np.float32), labels, 0.2 * WEIGHTS)
    assert_allclose(found(rows), peer.decision_function(rows), atol=0.01)
