"""Attempts to work rows back from the defaults' files."""

import numpy as np
import pytest
from scipy import sparse

from domainbridge import AutoAdapter, AutoRegressor, load, save
from domainbridge.errors import InputError

WIDTH = 400


def curves(count, seed):
    """Spectra that never cross, so that each quantile of the columns is one of them."""
    rng = np.random.default_rng(seed)
    wiggles = rng.normal(0, 0.1, (count, WIDTH))
    return 3 * rng.permutation(count)[:, None] + wiggles, wiggles[:, 40]


def stored_bases(model, folder, width):
    save(model, path := folder / "model.npz")
    with np.load(path) as stored:
        arrays = [np.atleast_2d(each) for each in stored.values() if each.dtype.kind == "f" and each.ndim < 3]
    sides = [side for each in arrays for side in (each, each.T) if side.shape[1] == width != len(side)]
    return [np.nan_to_num(side, posinf=0, neginf=0) for side in sides]


def stored_vectors(model, folder, width):
    return np.vstack(stored_bases(model, folder, width))


def unexplained(rows, vectors):
    """For each row, the share of its shape that no combination of the vectors gives."""
    basis = np.vstack([vectors, np.ones(rows.shape[1])]).T
    rest = rows.T - basis @ np.linalg.lstsq(basis, rows.T, rcond=1e-7)[0]
    return rest.std(axis=0) / rows.std(axis=1)


@pytest.mark.parametrize(("count", "n_labels"), [(10, 0), (12, 1), (25, 3), (40, 12)])
def test_no_spectrum_is_a_combination_of_stored_vectors(count, n_labels, tmp_path):
    (source, labels), (target, truth) = curves(count, 0), curves(count, 1)
    shown = np.where(np.arange(count) < n_labels, truth, np.nan)
    model = AutoRegressor().fit(source, labels, X_target=target + 30, y_target=shown)
    left = unexplained(np.vstack([source, target]), stored_vectors(model, tmp_path, WIDTH))
    assert left.min() > 0.05


@pytest.mark.parametrize("count", [12, 40])
def test_no_set_of_axes_in_the_classifiers_file_spans_a_spectrum(count, tmp_path):
    (source, labels), (target, _) = curves(count, 0), curves(count, 1)
    model = AutoAdapter().fit(source, labels > np.median(labels), X_target=target + 30)
    for basis in stored_bases(model, tmp_path, WIDTH):
        assert unexplained(np.vstack([source, target]), basis).min() > 0.1
    with pytest.raises(InputError, match="fewer than 10 different rows"):
        save(AutoAdapter().fit(source[:6], np.arange(6) % 2), tmp_path / "tiny.npz")


def test_a_cell_that_one_row_fills_is_not_stored(tmp_path):
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(2, 60, 5))
    source[:, 3:], target[:, 3:] = (np.nan, 0), (np.nan, 0)
    source[7, 3:], target[9, 3:] = (12345.5, 60000), (7777.5, 12000)
    model = AutoRegressor().fit(source, source[:, 0], X_target=target + np.eye(5)[1] * 9)
    assert np.abs(stored_vectors(model, tmp_path, 5)[:, 3:]).max() < 20


def test_the_words_of_one_row_get_no_weight_that_would_group_them(tmp_path):
    rng = np.random.default_rng(0)
    rows = sparse.hstack(
        [sparse.csr_array(rng.random((60, 20)) < 0.2), sparse.kron(sparse.eye(60), np.ones(50))]
    ).tocsr()
    save(
        AutoRegressor().fit(rows, rng.normal(size=60) + rows[:, [0]].toarray()[:, 0]), tmp_path / "model.npz"
    )
    assert np.ptp(load(tmp_path / "model.npz").predict(sparse.eye(3020, format="csr")[20:])) < 1e-9


@pytest.mark.parametrize("copies", [1, 5])
def test_a_handful_of_rows_is_not_saved(copies, tmp_path):
    rows, labels = (np.repeat(each, copies, axis=0) for each in curves(4, 0))
    with pytest.raises(InputError, match="fewer than 10 different rows"):
        save(AutoRegressor().fit(rows, labels), tmp_path / "model.npz")
    assert not list(tmp_path.iterdir())
