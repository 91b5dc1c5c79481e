"""The same numerics on other array libraries give NumPy's answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from domainbridge import AutoAdapter
from domainbridge.errors import InputError
from domainbridge.methods.catalogue import CATALOGUE, make_method
from domainbridge.numerics import chunks
from domainbridge.numerics.arrays import to_numpy
from tests.toys import blobs, word_counts

PROBLEM = blobs(rows=330, width=40, separation=4)


def strict(rows):
    import array_api_strict

    # Arrays on this pretend device refuse to mix with NumPy's, as a GPU's do.
    return array_api_strict.asarray(rows, device=array_api_strict.Device("device1"))


def torch_cpu(rows):
    return pytest.importorskip("torch", reason="PyTorch is not installed").asarray(rows)


def torch_cuda(rows):
    torch = pytest.importorskip("torch", reason="PyTorch is not installed")
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    return torch.asarray(rows, device="cuda")


def cupy(rows):
    return pytest.importorskip("cupy", reason="needs CuPy and a CUDA GPU").asarray(rows)


def dask(rows):
    import dask.array

    return dask.array.from_array(rows, chunks=(200, 25))


@pytest.mark.parametrize("convert", [strict, torch_cpu, torch_cuda, cupy, dask])
@pytest.mark.parametrize("entry", CATALOGUE, ids=lambda entry: entry.name)
def test_same_probabilities_as_numpy(entry, convert, monkeypatch):
    source, target = convert(PROBLEM.X_source), convert(PROBLEM.X_target)
    shown = PROBLEM.few_labels()
    on_host = entry.load()().fit(
        PROBLEM.X_source, PROBLEM.y_source, X_target=PROBLEM.X_target, y_target=shown
    )
    expected = on_host.predict_proba(PROBLEM.X_target)
    monkeypatch.setattr(chunks, "_HOST_ENTRIES", 1)  # several chunks a pass
    model = entry.load()().fit(source, PROBLEM.y_source, X_target=target, y_target=shown)
    probabilities = to_numpy(model.predict_proba(target))
    assert np.mean(probabilities.argmax(axis=1) == expected.argmax(axis=1)) >= 0.99
    assert np.abs(probabilities - expected).mean() < 0.01
    # CroDomSc codes by another solver off the host, and both stop at a tolerance.
    tolerance = 2e-4 if entry.name == "crodomsc" else 1e-5
    assert_allclose(model.predict_proba(PROBLEM.X_target), probabilities, atol=tolerance)


@pytest.mark.parametrize("convert", [strict, torch_cpu, torch_cuda, cupy, dask])
def test_the_default_method_with_trees_and_two_sources(convert):
    rng = np.random.default_rng(0)
    X, domains = rng.normal(size=(1800, 70)), np.repeat([1, 2, -1], 600)
    truth = (X[:, 0] > 0.5) ^ (np.abs(X[:, 1]) > 2)
    y = np.where(domains > 0, truth, np.nan)
    expected = AutoAdapter().fit(X, y, sample_domain=domains).predict_proba(X[1200:])
    model = AutoAdapter().fit(convert(X), y, sample_domain=domains)
    assert np.mean(expected.argmax(axis=1) == truth[1200:]) > 0.95
    assert_allclose(to_numpy(model.predict_proba(convert(X[1200:]))), expected, atol=1e-4)


@pytest.mark.parametrize("convert", [strict, torch_cpu, torch_cuda, cupy])
def test_word_counts_on_a_device(convert):
    task = word_counts()
    source, target = (convert(rows.toarray()) for rows in (task.X_source, task.X_target))
    expected = (
        AutoAdapter().fit(task.X_source, task.y_source, X_target=task.X_target).predict_proba(task.X_target)
    )
    model = AutoAdapter().fit(source, task.y_source, X_target=target)
    assert_allclose(model.predict_proba(target), expected, atol=1e-3)


def dask_with_empty_blocks(rows):
    """As a filter on a Dask DataFrame leaves them."""
    import dask.array

    return dask.array.from_array(rows, chunks=((0, 100, 0, len(rows) - 100), -1))


@pytest.mark.parametrize("convert", [strict, torch_cpu, torch_cuda, cupy, dask_with_empty_blocks])
@pytest.mark.parametrize("method", ["auto", "coral", "subspace-alignment", "jda"])
def test_missing_and_infinite_values(method, convert):
    source, target = PROBLEM.X_source.copy(), PROBLEM.X_target.copy()
    source[5::50, 3] = target[7::50, 9] = np.nan
    expected = make_method(method).fit(source, PROBLEM.y_source, X_target=target).predict_proba(target)
    model = make_method(method).fit(convert(source), PROBLEM.y_source, X_target=convert(target))
    assert np.abs(to_numpy(model.predict_proba(convert(target))) - expected).mean() < 1e-3
    target[120, 1] = -np.inf
    with pytest.raises(InputError, match="row 121, column 2"):
        to_numpy(model.predict(convert(target)))
