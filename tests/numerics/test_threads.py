import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier
from threadpoolctl import threadpool_info, threadpool_limits

from domainbridge import CORAL, SourceOnly
from domainbridge.numerics import chunks
from tests.toys import blobs


def blas_threads():
    return {pool["filepath"]: pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_a_fit_leaves_one_blas_pool_running_and_restores_the_others():
    during = {}

    class Watching(DummyClassifier):
        def fit(self, X, y):
            during.update(blas_threads())
            return super().fit(X, y)

    with threadpool_limits(2, "blas"):
        before = blas_threads()
        SourceOnly(classifier=Watching()).fit([[0.0], [1.0]], [0, 1])
        assert blas_threads() == before
    assert during == {
        path: 1 if "scipy.libs" in path or "scipy/.dylibs" in path else count
        for path, count in before.items()
    }


@pytest.fixture
def two_threads(monkeypatch):
    monkeypatch.setattr(chunks, "_HOST_ENTRIES", 1)
    with threadpool_limits(2, "blas"):
        if set(blas_threads().values()) != {2}:
            pytest.skip("needs a BLAS whose threads can be set")
        yield
        assert set(blas_threads().values()) == {2}


def test_chunks_run_side_by_side_and_come_back_in_order(two_threads):
    rows, both = np.arange(4096.0)[:, None], threading.Barrier(2, timeout=30)

    def negate(chunk):
        both.wait()
        return -chunk

    assert (chunks.map_rows(negate, rows) == -rows).all()
    with threadpool_limits(1, "blas"):
        assert set(chunks.map_rows(lambda chunk: [threading.get_ident()] + 0 * chunk[:, 0], rows)) == {
            threading.get_ident()
        }


def test_a_failed_pass_gives_the_threads_back(two_threads):
    with pytest.raises(ValueError, match="broadcast") as caught:
        chunks.map_rows(
            lambda chunk: np.ones((len(chunk), 2 + (chunk[0, 0] > 0))), np.arange(4096.0)[:, None]
        )
    assert caught.traceback and set(blas_threads().values()) == {2}


def test_fits_in_the_users_own_threads_agree_with_one_alone(two_threads):
    task = blobs(rows=2000, width=40)

    def probabilities(_):
        return CORAL().fit(task.X_source, task.y_source, X_target=task.X_target).predict_proba(task.X_target)

    with ThreadPoolExecutor(4) as pool:
        for each in pool.map(probabilities, range(8)):
            assert_allclose(each, probabilities(None), atol=1e-9)


def test_the_users_own_classifier_is_called_from_their_thread_alone(two_threads):
    callers, task = [], blobs(rows=2000)

    class Watching(DummyClassifier):
        def predict_proba(self, X):
            callers.append(threading.get_ident())
            return super().predict_proba(X)

    SourceOnly(classifier=Watching()).fit(task.X_source, task.y_source).predict(task.X_target)
    assert len(callers) > 4 and set(callers) == {threading.get_ident()}
