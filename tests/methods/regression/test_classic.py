"""The published regressors, against dense textbook forms and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import AdaBoostRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.neighbors import KNeighborsRegressor

import domainbridge
from domainbridge import (
    CORAL,
    JDA,
    AdaptedRegressor,
    DiPLS,
    ImportanceWeighting,
    InputError,
    SlopeBias,
    TrAdaBoost,
    TrAdaBoostR2,
)
from domainbridge.methods.catalogue import CATALOGUE, make_for_task
from domainbridge.methods.regression import linear
from domainbridge.methods.regression.tradaboost_r2 import faded
from domainbridge.numerics.maps import IDENTITY
from domainbridge.numerics.selection import deal_folds
from tests.quantities import plane, rated_texts, spectra
from tests.toys import blobs

TOY = plane(noise=0.3)


@pytest.mark.parametrize("width", [6, 150])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_ridge_is_scikit_learns_with_its_leave_one_out_choice(width, form):
    problem = plane(width=width, noise=0.5)
    X, y = problem.X_source, problem.y_source
    fit = linear.fit_ridge_cv(IDENTITY, form(X), y, None)
    theirs = RidgeCV(linear._PENALTIES * X.var(axis=0).sum() * 100, store_cv_results=True).fit(X, y)
    assert_allclose(fit.predictor(problem.X_target)[:, 0], theirs.predict(problem.X_target), atol=1e-6)
    assert np.mean((fit.held_out - y) ** 2) == pytest.approx(-theirs.best_score_)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_sampled", [40, 100])
def test_weighted_ridge_uses_every_row_whatever_chose_its_penalty(form, n_sampled):
    X, y, weights = TOY.X_source + 3, TOY.y_source, np.random.default_rng(0).uniform(0.2, 3, 100)
    fit = linear.fit_ridge_cv(IDENTITY, form(X), y, weights, sample=np.arange(n_sampled))
    theirs = Ridge(fit.penalty * n_sampled).fit(X, y, weights / weights.mean())
    assert_allclose(fit.predictor(X)[:, 0], theirs.predict(X), atol=1e-4)


def textbook_dipls(Xs, y, Xt, count, alignment):
    """Every matrix is deflated by its own scores."""
    X, T, left = Xs - Xs.mean(axis=0), Xt - Xt.mean(axis=0), y - y.mean()
    W, P, C = [], [], []
    for _ in range(count):
        values, vectors = np.linalg.eigh(X.T @ X / len(X) - T.T @ T / len(T))
        D = vectors @ np.diag(np.abs(values)) @ vectors.T
        w = np.linalg.solve(left @ left * np.eye(len(D)) + alignment * D, X.T @ left)
        w /= np.linalg.norm(w)
        t, u = X @ w, T @ w
        W.append(w), P.append(X.T @ t / (t @ t)), C.append(left @ t / (t @ t))
        X, T, left = X - np.outer(t, P[-1]), T - np.outer(u, T.T @ u / (u @ u)), left - C[-1] * t
    W, P = np.array(W).T, np.array(P).T
    return (Xt - Xt.mean(axis=0)) @ W @ np.linalg.solve(P.T @ W, C) + y.mean()


@pytest.mark.parametrize("width", [40, 150], ids=["tall", "wide"])
def test_dipls_is_the_textbook_form_and_pls_without_alignment(width):
    problem = spectra(width=width)
    Xs, y, Xt = problem.X_source, problem.y_source, problem.X_target
    model = problem.fit(DiPLS(4, alignment=300.0, preprocess=None))
    assert_allclose(model.predict(Xt), textbook_dipls(Xs, y, Xt, 4, 300.0), atol=1e-6)
    plain = problem.fit(DiPLS(3, alignment=0, preprocess=None)).predict(Xs, sample_domain=1)
    assert_allclose(plain, PLSRegression(3, scale=False).fit(Xs, y).predict(Xs), atol=1e-6)
    assert problem.error(problem.fit(DiPLS())) < 0.3


def test_slope_and_bias_are_least_squares_on_the_sources_predictions():
    problem = replace(TOY, y_target=3 * TOY.y_target - 4)
    plain = LinearRegression().fit(TOY.X_source, TOY.y_source).predict(TOY.X_target)
    model, line = (
        problem.fit(SlopeBias(LinearRegression()), 9),
        np.polyfit(plain[:9], problem.y_target[:9], 1),
    )
    assert_allclose([model.slope_, model.bias_], line)
    assert_allclose(model.predict(TOY.X_target), np.polyval(line, plain))
    model = problem.fit(SlopeBias(LinearRegression(), fit_slope=False), 9)
    assert_allclose(model.predict(TOY.X_target), plain + np.mean((problem.y_target - plain)[:9]))


@pytest.mark.parametrize("method", [SlopeBias, TrAdaBoostR2])
def test_methods_that_need_labels_say_so(method):
    with pytest.raises(InputError, match="learns from labelled target rows"):
        TOY.fit(method())


def textbook_tradaboost(learner, X, y, n_source, rounds, errors_of):
    weights, fits = np.ones(len(y)), []
    for _ in range(rounds):
        model = learner().fit(X, y, sample_weight=weights / weights.mean())
        errors = errors_of(model.predict(X))
        error = weights[n_source:] @ errors[n_source:] / weights[n_source:].sum()
        assert 0 < error < 0.5
        beta = error / (1 - error)
        weights[:n_source] *= (1 + np.sqrt(2 * np.log(n_source) / rounds)) ** -errors[:n_source]
        weights[n_source:] *= beta ** -errors[n_source:]
        fits.append((model, np.log(1 / beta)))
    return *zip(*fits[int(np.ceil(rounds / 2)) - 1 :], strict=True), weights / weights.mean()


def test_tradaboost_r2_is_the_textbook_form_with_scikit_learns_median():
    X, y = np.vstack([TOY.X_source, TOY.X_target[:30]]), np.r_[TOY.y_source, TOY.y_target[:30]]
    models, says, _ = textbook_tradaboost(Ridge, X, y, 100, 6, lambda p: abs(p - y) / abs(p - y).max())
    median = AdaBoostRegressor().fit(X[:20], y[:20])
    median.estimators_, median.estimator_weights_ = models, np.array(says)
    model = TOY.fit(TrAdaBoostR2(Ridge(), n_estimators=6, preprocess=None), 30)
    assert_allclose(model.predict(TOY.X_target), median.predict(TOY.X_target))


def test_tradaboost_is_the_textbook_form():
    toy = blobs(classes=2, separation=1.5, shift=0.2)
    X, y = np.vstack([toy.X_source, toy.X_target[:60]]), np.r_[toy.y_source, toy.y_target[:60]]
    models, says, weights = textbook_tradaboost(LogisticRegression, X, y, 100, 3, lambda p: 1.0 * (p != y))
    model = TrAdaBoost(classifier=LogisticRegression(), n_estimators=3, preprocess=None)
    model.fit(toy.X_source, toy.y_source, X_target=toy.X_target, y_target=np.r_[y[100:], [-1] * 20])
    assert_allclose(model.weights_, weights)
    expected = np.average([each.predict_proba(toy.X_target) for each in models], 0, says)
    assert_allclose(model.predict_proba(toy.X_target), expected, atol=1e-6)


def textbook_second_stage(X, y, weights, n_source, rounds):
    """AdaBoost.R2 on the target's rows alone, with scikit-learn's weighted median."""
    median, weights = AdaBoostRegressor().fit(X[:20], y[:20]), weights.copy()
    median.estimators_, says, total = [], [], weights[n_source:].sum()
    for _ in range(rounds):
        median.estimators_.append(model := Ridge().fit(X, y, sample_weight=weights / weights.mean()))
        errors = abs(model.predict(X) - y) / abs(model.predict(X) - y).max()
        error = weights @ errors / weights.sum()
        assert error < 0.5
        says.append(np.log((1 - error) / error))
        weights[n_source:] *= (error / (1 - error)) ** (1 - errors[n_source:])
        weights[n_source:] *= total / weights[n_source:].sum()
    median.estimator_weights_ = np.array(says)
    return median


def test_two_stage_tradaboost_r2_is_the_textbook_form():
    toy, n_source = replace(TOY, y_target=TOY.y_target + TOY.X_target[:, 0]), len(TOY.y_source)
    X, y = np.vstack([toy.X_source, toy.X_target[:30]]), np.r_[toy.y_source, toy.y_target[:30]]
    weights, folds, steps = np.ones(len(y)), np.r_[[-1] * n_source, deal_folds(np.zeros(30), 3)], []
    for share in np.linspace(30 / len(y), 1, 10)[1:]:
        loss = 0
        for held in (folds == fold for fold in range(3)):
            trial = textbook_second_stage(X[~held], y[~held], weights[~held], n_source, 2)
            loss += np.square(trial.predict(X[held]) - y[held]).sum()
        steps.append((loss, weights.copy()))
        errors = abs(Ridge().fit(X, y, sample_weight=weights / weights.mean()).predict(X) - y)
        errors, low, high = errors[:n_source] / errors.max(), -700, 0
        for _ in range(60):  # The paper's binary search for the logarithm of beta.
            faded_weights = weights[:n_source] * np.exp((middle := (low + high) / 2) * errors)
            low, high = (middle, high) if 30 / (30 + faded_weights.sum()) > share else (low, middle)
        weights[:n_source] = faded_weights
    expected = textbook_second_stage(X, y, min(steps, key=lambda step: step[0])[1], n_source, 2)
    model = toy.fit(TrAdaBoostR2(Ridge(), n_estimators=2, two_stage=True, preprocess=None), 30)
    assert_allclose(model.predict(toy.X_target), expected.predict(toy.X_target), rtol=1e-6)


def test_two_stages_drop_a_source_that_misleads():
    errors, is_target = np.linspace(0.1, 1, 10), np.arange(10) >= 8
    weights = faded(np.ones(10), errors, is_target, 0.6)
    assert weights[is_target].sum() / 10 == pytest.approx(0.6)
    assert np.ptp(np.log(weights[:8] / weights[-1]) / errors[:8]) < 1e-9
    reversed_ = replace(TOY, y_target=20 - TOY.y_target)
    assert reversed_.error(reversed_.fit(TrAdaBoostR2(n_estimators=3, two_stage=True), 25)) < 0.5


@pytest.mark.parametrize(
    "entry", [each for each in CATALOGUE if not each.needs_classes], ids=lambda e: e.name
)
def test_regression_after_every_method_that_needs_no_classes(entry, tmp_path):
    for problem in (TOY, rated_texts(rows=120)):
        model = problem.fit(make_for_task("regression", entry.name), 12 * entry.needs_target_labels)
        assert problem.error(model) < 0.8
        domainbridge.save(model, tmp_path / "model")
        loaded = domainbridge.load(tmp_path / "model")
        assert type(loaded.adapter) is entry.load()
        assert_allclose(loaded.predict(problem.X_target), model.predict(problem.X_target))


def test_adapted_regressor_is_the_method_and_then_the_regressor():
    moved = replace(TOY, X_target=2 * TOY.X_target + 5)
    assert (
        moved.error(moved.fit(AdaptedRegressor(CORAL(ridge=1e-6), "trees")))
        < 0.75
        < moved.error(moved.fit(AdaptedRegressor("source-only", "trees")))
    )
    model = moved.fit(AdaptedRegressor(ImportanceWeighting("kmm"), Ridge(30.0), preprocess=None))
    theirs = Ridge(30.0).fit(TOY.X_source, TOY.y_source, model.adapter_.weights_)
    assert model.adapter_.weights_.std() > 0.3
    assert_allclose(model.predict(moved.X_target), theirs.predict(moved.X_target))


def test_unsuitable_parts_are_refused():
    with pytest.raises(InputError, match="a method that needs no classes"):
        TOY.fit(AdaptedRegressor(JDA()))
    with pytest.raises(InputError, match="weighs rows"):
        TOY.fit(AdaptedRegressor("weighting", KNeighborsRegressor()))
    with pytest.raises(InputError, match="a scikit-learn regressor"):
        TOY.fit(AdaptedRegressor("coral", LogisticRegression()))
    with pytest.raises(InputError, match="calls for regression, which jda does not do"):
        make_for_task("regression", "jda")
