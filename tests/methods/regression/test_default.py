"""What the default regressor does about each kind of shift and slip."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from domainbridge import AdaptedRegressor, AutoRegressor, save
from domainbridge.methods.regression.wild_labels import is_wild
from tests.quantities import Problem, plane, spectra

TOY = plane(rows=300)


def error(problem, n_labels=0, **parameters):
    return problem.error(problem.fit(AutoRegressor(**parameters), n_labels))


def width(model, X):
    return np.diff(model.predict_interval(X)).mean()


def relabelled(problem, rule):
    return replace(problem, y_source=rule(problem.X_source), y_target=rule(problem.X_target))


def test_an_offset_is_removed_and_a_real_change_of_level_is_kept():
    shifted, richer = spectra(offset=1), spectra(offset=0, richer=1.5)
    assert shifted.error(shifted.fit(AdaptedRegressor("source-only"))) > 1
    assert richer.error(richer.fit(AdaptedRegressor("coral"))) > 1
    assert max(error(shifted), error(richer)) < 0.35
    models = [each.fit(AutoRegressor()) for each in (shifted, richer)]
    assert models[0].offset_share_ > 0.9 > 0.25 > models[1].offset_share_


def test_intervals_widen_with_the_shift_and_labels_narrow_them():
    problems = [spectra(offset=offset) for offset in (0, 0.03, 1)]
    widths = [width(each.fit(AutoRegressor()), each.X_target) for each in problems]
    assert widths[0] < widths[1] < widths[2] > 2 * widths[0]
    assert width(problems[2].fit(AutoRegressor(), 20), problems[2].X_target) < widths[2] / 2


def test_intervals_follow_errors_that_grow_and_stop_at_zero():
    rng = np.random.default_rng(0)
    counts = relabelled(plane(rows=1500), lambda X: rng.poisson(np.exp(1 + X[:, 0])))
    low, high = counts.fit(AutoRegressor()).predict_interval(counts.X_target).T
    large, inside = counts.X_target[:, 0] > 0.5, (low <= counts.y_target) & (counts.y_target <= high)
    assert low.min() == 0
    assert (high - low)[large].mean() > 1.7 * (high - low)[~large].mean()
    assert min(inside[large].mean(), inside[~large].mean()) > 0.83


@pytest.mark.parametrize(("gain", "offset"), [(1000, 0), (0.001, 0), (1.8, 32)])
def test_the_deciding_column_in_other_units(gain, offset):
    changed = replace(TOY, X_target=np.c_[gain * TOY.X_target[:, 0] + offset, TOY.X_target[:, 1:]])
    model = changed.fit(AutoRegressor())
    assert model.rescaled_columns_ == ["column 1"]
    assert changed.error(model) < 0.25


def test_wild_cells_harm_only_their_own_rows():
    spoiled = replace(TOY, X_source=TOY.X_source.copy(), X_target=TOY.X_target.copy())
    spoiled.X_source[0, 0] = spoiled.X_target[0, 0] = -999
    errors = np.abs(spoiled.fit(AutoRegressor()).predict(spoiled.X_target) - TOY.y_target)
    assert errors[1:].mean() < 0.15
    assert errors[0] < 10


def test_slips_are_wild_and_long_tails_are_not():
    rng = np.random.default_rng(0)
    usual = rng.normal(10, 0.5, 60)
    assert np.flatnonzero(is_wild(np.r_[103, -999, -999, usual])).tolist() == [0, 1, 2]
    tails = [
        rng.lognormal(size=500),
        rng.exponential(size=40),
        (rng.random(500) < 0.03) * rng.exponential(size=500),
    ]
    assert not any(is_wild(each).any() for each in (usual, *tails))


@pytest.mark.parametrize(("n_labels", "most"), [(1, 0.8), (5, 0.35), (50, 0.13)])
def test_labels_teach_a_new_level_and_slope(n_labels, most):
    assert error(replace(TOY, y_target=1.5 * TOY.y_target + 20), n_labels) < most


def test_labels_do_no_harm_without_a_shift():
    problems = [plane(rows=300, noise=0.7, seed=seed) for seed in range(6)]
    assert np.mean([error(each, 10) / error(each) for each in problems]) < 1.05


def test_many_labels_overrule_the_source():
    problem = plane(rows=1500)
    other = replace(problem, y_target=np.sign(problem.X_target[:, 5]) * np.abs(problem.X_target[:, 4]))
    assert error(other, 900) < 0.3 < error(other, 50)


def test_labels_find_the_source_that_the_target_follows():
    rng = np.random.default_rng(0)
    X, slopes = rng.normal(size=(700, 40)), rng.normal(size=(3, 40))
    domain = np.repeat([0, 1, 2, -1], [200, 200, 200, 100])
    y = np.einsum("ij,ij->i", X, slopes[domain])
    model = AutoRegressor().fit(X, np.where(np.arange(700) < 612, y, np.nan), sample_domain=domain)
    assert model.score(X[612:], y[612:]) > 0.9


def test_trees_find_interactions_among_categories():
    def table(seed):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame({"size": rng.normal(size=600), "kind": rng.choice(list("abc"), 600)})
        return frame, (frame["size"] * frame["kind"].map({"a": 1, "b": -1, "c": 0})).to_numpy()

    assert error(Problem(*table(0), *table(1))) < 0.3


def test_rows_of_weight_zero_do_not_count_and_heavy_ones_decide():
    is_true = np.arange(300) < 150
    mixed = replace(TOY, y_source=np.where(is_true, TOY.y_source, 20 - TOY.y_source))
    halved = replace(TOY, X_source=TOY.X_source[:150], y_source=TOY.y_source[:150]).fit(AutoRegressor())
    model = mixed.fit(AutoRegressor(), sample_weight=is_true)
    assert_allclose(model.predict(TOY.X_target), halved.predict(TOY.X_target), atol=0.02)
    assert mixed.error(mixed.fit(AutoRegressor(), sample_weight=is_true + 0.02)) < 0.25


def test_the_users_model_joins_as_far_as_it_earns():
    curved = relabelled(TOY, lambda X: X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3])
    quadratic = make_pipeline(PolynomialFeatures(), LinearRegression())
    assert error(curved, estimator=quadratic) < 0.1 < 0.5 < error(curved)
    assert error(replace(curved, y_target=curved.y_target + 5), 20, estimator=quadratic) < 0.2
    assert error(TOY, estimator=DummyRegressor()) < 1.05 * error(TOY)
    frozen = FrozenEstimator(quadratic.fit(curved.X_source, curved.y_source))
    assert error(curved, estimator=frozen) < 0.6 * error(curved)


@pytest.mark.parametrize(("n_target", "n_labels"), [(1, 0), (3, 1), (240, 1), (240, 12)])
def test_the_file_holds_no_row(n_target, n_labels, tmp_path):
    """No stored vector follows a row's values, whether as they are or scaled."""
    problem = plane(rows=300, width=25)
    problem.X_source[:, -1] = np.arange(300) == 7  # its covariances would be row 7
    problem = replace(problem, X_target=problem.X_target[:n_target], y_target=problem.y_target[:n_target])
    assert not any(
        "rows" in phrase for phrase in save(problem.fit(AutoRegressor(), n_labels), tmp_path / "model.npz")
    )
    rows = np.vstack([problem.X_source, problem.X_target])[:, :-1]
    with np.load(tmp_path / "model.npz") as stored:
        arrays = [
            each for each in map(np.atleast_2d, stored.values()) if each.dtype.kind == "f" and each.ndim == 2
        ]
    vectors = np.vstack([side[:, :-1] for each in arrays for side in (each, each.T) if side.shape[1] == 25])
    vectors = vectors[
        np.isfinite(vectors).all(axis=1) & (np.nan_to_num(vectors, posinf=0, neginf=0).std(axis=1) > 0)
    ]
    assert len(vectors) > 25
    assert np.abs(np.corrcoef(vectors, rows)[: len(vectors), len(vectors) :]).max() < 0.9
