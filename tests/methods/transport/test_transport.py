import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special
from scipy.spatial.distance import cdist

from domainbridge import InputError, OptimalTransport
from domainbridge.methods.transport.optimal_transport import couple
from tests.toys import blobs

ot = pytest.importorskip("ot", reason="POT is not installed")

TOY = blobs(rows=50, separation=3)
DISTANCES = cdist(TOY.X_source, TOY.X_target, "sqeuclidean")
COSTS = DISTANCES / np.median(DISTANCES)


def moved(target=TOY.X_target, **parameters):
    return OptimalTransport(preprocess=None, **{"debias": False, **parameters}).fit_transform(
        TOY.X_source, TOY.y_source, X_target=target
    )


@pytest.mark.parametrize("entropy", [0.5, 0.03, 0.01])
def test_rows_move_as_under_sinkhorn_in_logarithms(entropy):
    logs = -COSTS / entropy
    for _ in range(3000):
        logs -= special.logsumexp(logs, axis=0)
        logs -= special.logsumexp(logs, axis=1, keepdims=True)
    assert_allclose(moved(entropy=entropy, tol=1e-5), np.exp(logs) @ TOY.X_target, atol=2e-3)


@pytest.mark.parametrize("entropy", [0.05, 0.5])
def test_debiased_rows_follow_a_translation(entropy):
    """Sinkhorn's plan is blind to a translation, at the same entropy in absolute terms."""
    shift = np.full(6, 0.05)
    target = TOY.X_source + shift
    assert_allclose(moved(target, entropy=entropy, debias=True, tol=1e-5), target, atol=0.01)
    assert np.abs(moved(target, entropy=entropy, tol=1e-5) - target).max() > 0.1


def test_no_entropy_solves_the_assignment_problem():
    target = blobs(rows=50, seed=1).X_source
    partners = optimize.linear_sum_assignment(cdist(TOY.X_source, target, "sqeuclidean"))[1]
    assert_allclose(moved(target, entropy=0), target[partners], atol=1e-6)


def test_class_sparsity_equals_pots_own_loop():
    shares = ot.unif(50), TOY.y_source, ot.unif(40)
    expected = ot.da.sinkhorn_lpl1_mm(*shares, COSTS, 0.3, eta=0.1)
    assert_allclose(
        couple(COSTS.copy(), TOY.y_source, entropy=0.3, class_sparsity=0.1, tol=1e-9), expected, atol=1e-8
    )


def test_a_far_outlier_does_not_underflow():
    target = np.vstack([TOY.X_target, np.full(6, 1e3)])
    assert (np.abs(moved(target) - moved()).max(axis=1) < 1).sum() >= 45


def test_labelled_target_rows_receive_from_their_own_class():
    problem = blobs(classes=2)
    problem.y_target = 1 - problem.y_target
    model = OptimalTransport().fit(
        problem.X_source, problem.y_source, X_target=problem.X_target, y_target=problem.few_labels(38)
    )
    as_target = model.predict(problem.X_source, sample_domain=1)
    assert np.mean(as_target == problem.y_source) >= 0.9
    assert model.score(problem.X_target, problem.y_target) >= 0.95


def test_a_missing_extra_names_its_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "ot", None)
    with pytest.raises(InputError, match=r'pip install "domainbridge\[transport\]"'):
        moved()
