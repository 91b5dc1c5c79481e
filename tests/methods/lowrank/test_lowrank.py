import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import MultiTaskLasso

from domainbridge import DTSL, FSSL, LTSL, RDALR, TSL
from domainbridge.io.datasets import load_data_sets
from domainbridge.jobs.reproduce.protocols import standardised_shares
from domainbridge.jobs.reproduce.rlcsl import TABLES
from domainbridge.methods.lowrank import tsl
from domainbridge.methods.lowrank.dtsl import DTSLProblem, RelaxedRegression
from domainbridge.methods.lowrank.fssl import class_embedding, solve_fssl
from domainbridge.methods.lowrank.ltsl import LTSLProblem
from domainbridge.methods.lowrank.rdalr import RDALRProblem
from domainbridge.numerics.admm import run_admm
from domainbridge.numerics.arrays import unit_rows
from tests.reference import lowrank as dense
from tests.toys import blobs

TOY = blobs(rows=50, width=8, separation=3)
S, T, LABELS = unit_rows(TOY.X_source), unit_rows(TOY.X_target), TOY.y_source
COST = np.cov(np.random.default_rng(0).normal(size=(8, 30)))


def test_ltsl_equals_the_form_with_a_full_z():
    problem = LTSLProblem(S, T, COST, 2, low_rank=0.3, noise=0.02)
    P, Z, E = dense.ltsl(S, T, COST, problem.basis, 0.3, 0.02, rounds=30)
    run_admm(problem, growth=1.2, max_iter=30, tol=0)
    assert Z.any() and E.any()
    assert_allclose(problem.basis, P, atol=1e-8)
    assert_allclose(problem.errors, E, atol=1e-8)
    assert_allclose(np.linalg.norm(problem.coefficients, "nuc"), np.linalg.norm(Z, "nuc"))


def test_rdalr_equals_the_form_with_a_full_z():
    problem = run_admm(RDALRProblem(S, T, noise=0.2), growth=1.2, max_iter=30, tol=0).solution
    W, Z, E = dense.rdalr(S, T, 0.2, rounds=30)
    assert Z.any() and E.any()
    assert_allclose(problem.rotation, W, atol=1e-8)
    assert_allclose(problem.errors, E, atol=1e-8)
    assert_allclose(problem.coefficients @ problem.atoms, Z @ T, atol=1e-8)


def test_rdalr_warns_when_it_discards_the_source():
    with pytest.warns(UserWarning, match="raise noise"):
        model = RDALR(noise=0.01).fit(S, LABELS, X_target=T)
    assert model.discarded_share_ > 0.9


def test_rdalr_keeps_the_directions_that_a_small_target_misses():
    task = blobs(rows=200, width=40, classes=8, shift=0)
    model = RDALR().fit(task.X_source, task.y_source, X_target=task.X_target[:3])
    assert model.discarded_share_ < 0.1
    assert model.score(task.X_target, task.y_target) > 0.8


def test_dtsl_equals_the_form_with_explicit_inverses():
    problem = DTSLProblem(RelaxedRegression(S, LABELS, None, 3, 0.5), S, T, sparsity=0.01, noise=0.2)
    run_admm(problem, growth=1.01, max_iter=60, tol=0)
    P, low = dense.dtsl(S, np.eye(3)[LABELS], T, 0.01, 0.2, 0.5, rounds=60)
    assert low.any()
    assert_allclose(problem.projection, P, atol=1e-8)
    assert_allclose(problem.low, low, atol=1e-8)


def test_fssl_reaches_the_group_lasso_optimum():
    X, Y = S - S.mean(axis=0), class_embedding(np.bincount(LABELS))[LABELS]
    assert_allclose(Y.T @ Y, np.eye(2), atol=1e-12)
    assert_allclose(Y.sum(axis=0), 0, atol=1e-12)
    result = solve_fssl(X.T @ X, X.T @ Y, sparsity=1.5, max_iter=2000, tol=0)
    expected = MultiTaskLasso(1.5 / (2 * len(X)), fit_intercept=False, tol=1e-12).fit(X, Y).coef_.T
    assert not expected.any(axis=1).all()
    assert_allclose(result.solution, expected, atol=5e-4)


def test_fssl_switches_off_columns_of_noise():
    X = np.c_[np.eye(3)[LABELS], np.zeros((50, 5))] + 0.2 * np.random.default_rng(0).normal(size=(50, 8))
    weights = FSSL(sparsity=1.0, max_iter=50, preprocess=None).fit(X, LABELS).column_weights_
    assert weights[3:].max() < 0.01 * weights[:3].max()


def test_tsl_gap_is_the_squared_distance_between_density_estimates():
    basis, width, line = np.eye(8)[:, :1], 0.2, np.linspace(-3, 3, 3001)
    source, target = (stats.norm.pdf(line, rows @ basis, width).mean(axis=0) for rows in (S, T))
    value, _ = tsl.density_gap(S, T, gamma=1 / (4 * width**2))(basis)
    assert_allclose(
        value / (2 * width * np.sqrt(np.pi)), np.trapezoid((source - target) ** 2, line), rtol=1e-3
    )


@pytest.mark.parametrize(
    "loss", [tsl.density_gap(S, T, 2.0), tsl.lost_variance(COST), tsl.within_share(COST, COST + S.T @ S)]
)
def test_tsl_gradients_equal_finite_differences(loss):
    basis, direction = np.random.default_rng(1).normal(size=(2, 8, 3)) / 2
    slope = (loss(basis + 0.01 * direction)[0] - loss(basis - 0.01 * direction)[0]) / 0.02
    assert_allclose(np.vdot(loss(basis)[1], direction), slope, rtol=5e-3)


@pytest.mark.parametrize("subspace", ["pca", "lda"])
def test_tsl_turns_away_from_the_shift(subspace):
    problem = blobs(rows=200, shift=1.5)

    def gap(alignment):
        model = TSL(2, subspace=subspace, alignment=alignment, max_iter=30, preprocess=None)
        source = model.fit_transform(problem.X_source, problem.y_source, X_target=problem.X_target)
        assert (np.diff(model.history_) <= 0).all()
        return np.linalg.norm(source.mean(axis=0) - model.transform(problem.X_target).mean(axis=0))

    assert gap(1.0) < gap(0.0) / 2


@pytest.mark.parametrize("method", [LTSL, FSSL, DTSL])
def test_two_classes_give_graded_probabilities(method):
    problem = blobs(width=40, classes=2, separation=4)
    model = method().fit(problem.X_source, problem.y_source, X_target=problem.X_target)
    assert model.score(problem.X_target, problem.y_target) >= 0.9
    assert len(np.unique(model.predict_proba(problem.X_target)[:, 0])) > 40


@pytest.mark.parametrize(("method", "published"), [(TSL, 42.37), (LTSL, 34.55), (DTSL, 44.74)])
def test_surf_means_reach_the_published_ones(shared_data, method, published):
    splits = [
        each.mapped(standardised_shares) for each in TABLES[4].splits(load_data_sets(["surf"], shared_data))
    ]
    models = [
        method(preprocess=None).fit(each.X_source, each.y_source, X_target=each.X_target) for each in splits
    ]
    accuracies = [model.score(each.X_test, each.y_test) for model, each in zip(models, splits, strict=True)]
    assert 100 * np.mean(accuracies) >= published - 1
