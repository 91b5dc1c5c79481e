import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from domainbridge import CORAL
from domainbridge.methods import adapter
from domainbridge.numerics import chunks


def table(seed, rows=6000):
    rng = np.random.default_rng(seed)
    kinds = {f"kind {at}": np.char.add("v", rng.integers(20, size=rows).astype(str)) for at in range(10)}
    # Single precision could not tell these times apart before they are centred.
    frame = pd.DataFrame({"time": 1.7e9 + rng.normal(size=rows), **kinds})
    return frame, (frame["time"] > 1.7e9) ^ (frame["kind 0"] == "v3")


def test_a_large_mixed_table_is_spread_once_and_loses_nothing(monkeypatch):
    (X, y), (target, _) = table(0), table(1)
    exact = CORAL().fit(X, y, X_target=target)
    monkeypatch.setattr(adapter, "_FULL_PRECISION_ENTRIES", 0)
    monkeypatch.setattr(chunks, "_HOST_ENTRIES", 2**16)
    peaks = []

    class Watched(CORAL):
        _solve_as_read = adapter.Adapter._solve_as_read  # as other methods do

        def _solve(self, task):
            peaks.append(tracemalloc.get_traced_memory()[1] / (8 * 2 * task.source.size))
            return super()._solve(task)

    tracemalloc.start()
    model = Watched().fit(X, y, X_target=target)
    tracemalloc.stop()
    assert peaks[0] < 1  # less than one copy of the one-hot matrix in double precision
    assert_allclose(model.predict_proba(target), exact.predict_proba(target), atol=1e-4)


def test_a_method_of_moments_never_holds_the_scaled_rows(monkeypatch):
    monkeypatch.setattr(chunks, "_HOST_ENTRIES", 2**16)
    source, target = np.random.default_rng(0).normal(size=(2, 40_000, 64))
    labels = source[:, 0] > 0
    held = CORAL(classifier="ridge")
    held._solve_as_read = partial(adapter.Adapter._solve_as_read, held)
    expected = held.fit(source, labels, X_target=target).predict_proba(target)
    tracemalloc.start()
    model = CORAL().fit(source, labels, X_target=target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < source.nbytes / 2
    assert_allclose(model.predict_proba(target), expected, atol=1e-3)
