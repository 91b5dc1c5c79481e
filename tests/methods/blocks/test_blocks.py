"""The parts that the default methods share."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from domainbridge import InputError, SourceOnly
from domainbridge.methods.blocks.boosting import fit_trees
from domainbridge.methods.blocks.gaussian_process import fit_process
from domainbridge.numerics.cells import LEAST_ROWS, cell_means, distinct_rows, group_into_cells
from domainbridge.steps.robust import fit_robust_scaler
from domainbridge.steps.trees import Trees


def mixed_rows(count=900, seed=0):
    """Two numbers and a category of 70 values, with gaps, and a number that depends on all three."""
    rng = np.random.default_rng(seed)
    rows = np.column_stack([rng.normal(size=(count, 2)), rng.integers(70, size=count)])
    goal = rows[:, 0] * rows[:, 1] + 2 * (rows[:, 2] % 3)
    return np.where(rng.random(rows.shape) < 0.05, np.nan, rows), goal


def booster(n_classes=3):
    rows, goal = mixed_rows()
    settings = {"objective": "multiclass", "num_class": n_classes, "verbosity": -1, "num_threads": 1}
    data = lightgbm.Dataset(rows, np.digitize(goal, [1, 3]), categorical_feature=[2])
    return lightgbm.train(settings | {"min_data_per_group": 5}, data, 5)


def test_many_trees_give_each_of_several_threads_lightgbms_answer():
    rng = np.random.default_rng(0)
    rows, settings = rng.normal(size=(2500, 4)), {"objective": "multiclass", "num_class": 8, "num_threads": 1}
    model = lightgbm.train(
        settings | {"verbosity": -1}, lightgbm.Dataset(rows, rng.integers(8, size=2500)), 40
    )
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(Trees.of(model), [rows] * 6):
            assert_allclose(found, model.predict(rows, raw_score=True, num_threads=1), atol=1e-9)


@pytest.mark.parametrize("n_classes", [3, 4])
def test_trees_predict_as_lightgbm_does(n_classes):
    model, rows = booster(n_classes), mixed_rows(seed=1)[0]
    trees = Trees.of(model)
    assert trees.fields["num_cat"].any()
    assert_array_equal(trees(rows), model.predict(rows, raw_score=True))
    assert_array_equal(pickle.loads(pickle.dumps(trees))(rows), trees(rows))


def test_damaged_trees_are_refused_or_harmless():
    trees, rows, rng, refused = Trees.of(booster()), mixed_rows(50)[0], np.random.default_rng(0), 0
    for name, values in list(trees.fields.items()) * 12:
        spoiled = values.copy()
        spoiled[rng.integers(len(values))] = np.array(rng.choice([-(10**6), -1, 0, 1, 40, 10**6])).astype(
            values.dtype
        )
        try:
            scores = replace(trees, fields=trees.fields | {name: spoiled[int(rng.random() < 0.2) :]})(rows)
            assert np.isfinite(scores).all()
        except ValueError:
            refused += 1
    assert refused > 40


@pytest.mark.parametrize("n_classes", [None, 2, 3])
def test_fitted_trees_use_codes_and_gaps(n_classes):
    (rows, goal), (new, truth) = mixed_rows(4000), mixed_rows(seed=1)
    cuts = {2: [2], 3: [1, 3]}.get(n_classes)
    labels = np.digitize(goal, cuts) if cuts else goal
    scores = fit_trees(rows, labels, n_classes, categories=[2], held_out=np.arange(4000) % 5 == 0)(new)
    if cuts:
        assert np.mean(scores.argmax(axis=1) == np.digitize(truth, cuts)) > 0.85
    else:
        assert np.mean((scores[:, 0] - truth) ** 2) < 0.2 * truth.var()


def test_trees_of_too_few_rows_give_the_mean():
    assert_allclose(fit_trees(np.eye(4), np.arange(4.0))(np.eye(4)), 1.5)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("width", [3, 200])
def test_cells_hold_enough_distinct_rows_of_one_group(store, width):
    rng = np.random.default_rng(0)
    picks = np.r_[np.arange(400), rng.integers(20, size=600)]
    groups = np.where(picks < 6, 7, picks % 2)
    dense = (rng.normal(size=(400, width)) + 30 * rng.integers(2, size=(400, 1)))[picks]
    assert_array_equal(distinct_rows(store(dense)), picks)
    cells = group_into_cells(store(dense), groups)
    assert_array_equal(cells < 0, groups == 7)
    means = sparse.csr_array(cell_means(store(dense), cells)).toarray()
    for cell, mean in enumerate(means):
        members = np.unique(picks[cells == cell])
        assert LEAST_ROWS <= len(members) < 2 * LEAST_ROWS
        assert len(set(groups[members])) == 1
        assert_allclose(mean, dense[members].mean(axis=0))
    assert (dense[cells >= 0] - means[cells[cells >= 0]]).var() < 0.1 * dense.var()
    assert group_into_cells(store(dense), most=8).max() < 8


@pytest.mark.parametrize("wild", [-999, 1e30])
def test_the_robust_scaler_shrugs_off_a_wild_cell(wild):
    rng = np.random.default_rng(0)
    clean = np.column_stack([rng.normal(37, 0.5, 600), rng.random(600) < 0.02, np.ones(600), [np.nan] * 600])
    spoiled = np.vstack([clean, [wild, 0, 1, np.nan]])
    expected = (clean[:, :2] - clean[:, :2].mean(axis=0)) / clean[:, :2].std(axis=0)
    scaled = fit_robust_scaler(spoiled)(clean)
    assert_allclose(scaled[:, :2], expected, rtol=0.05, atol=0.03)
    assert not scaled[:, 2:].any()


def test_the_process_is_scikit_learns_averaged_by_evidence():
    rng = np.random.default_rng(0)
    rows, new = rng.normal(size=(2, 12, 2))
    residuals = np.sin(rows) + 0.3 * rng.normal(size=(12, 2))
    peers = [
        GaussianProcessRegressor(variance * RBF(), alpha=noise, optimizer=None).fit(rows, residuals)
        for variance in (0.3, 0.6)
        for noise in (0.1, 0.2)
    ]
    beliefs = np.exp([peer.log_marginal_likelihood() for peer in peers])
    expected = np.average([peer.predict(new) for peer in peers], axis=0, weights=beliefs)
    found = fit_process([RBF()(rows)], residuals, [(0.3, 0.6)], (0.1, 0.2))
    assert_allclose(RBF()(new, rows) @ found.duals[0], expected)
    others = peers[0].fit(rows[1:], residuals[1:]).predict(rows[:1])[0]
    assert_allclose(
        fit_process([RBF()(rows)], residuals, [(0.3,)], (0.1,)).held_out[0], residuals[0] - others
    )


@pytest.mark.parametrize("method", [SourceOnly])
def test_weights_silence_rows(method):
    rng = np.random.default_rng(0)
    X, is_wrong = rng.normal(size=(900, 4)), np.arange(900) % 3 > 0
    y, ids = (X[:, 0] > 0) ^ is_wrong, np.repeat([1, 2, -1], 300)
    weights = np.where(is_wrong, 0.01, 50)
    assert method().fit(X, y, X_target=X, sample_weight=weights).score(X, X[:, 0] > 0) > 0.93
    stacked = method().fit(X, np.where(ids > 0, y, np.nan), sample_domain=ids, sample_weight=weights)
    assert stacked.score(X, X[:, 0] > 0) > 0.9


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, 1], "each of 4 rows"), ([1, -1, 1, 1], "row 2"), ([1, 1, np.nan, 1], "row 3"), ([0] * 4, "zero")],
)
def test_wrong_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        SourceOnly().fit(np.eye(4), [0, 0, 1, 1], sample_weight=weights)


def test_many_trees_predict_many_rows_as_they_do_one():
    rows, goal = mixed_rows()
    trees = fit_trees(rows, np.digitize(goal, [1, 3]), 3, categories=[2], rounds=100, num_leaves=4)
    assert len(trees.fields["num_leaves"]) == 300
    assert_allclose(trees(rows)[:5], np.vstack([trees(row[None]) for row in rows[:5]]), atol=1e-12)
