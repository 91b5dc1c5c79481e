import numpy as np
from numba.core import caching
from numpy.testing import assert_allclose

from domainbridge.numerics.sweeps import _compiled, solve_by_row, solve_by_tile


def test_loops_compile_where_no_folder_is_writable(monkeypatch):
    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert _compiled(lambda number: number + 1)(1) == 2


def test_tiles_give_each_row_the_code_that_it_gets_alone():
    rng = np.random.default_rng(0)
    atoms = rng.normal(size=(19, 30)) * (np.arange(19) != 3)[:, None]  # one atom is zero
    correlations, gram = rng.normal(size=(75, 30)) @ atoms.T, atoms @ atoms.T
    for passes in (2, 1000):
        expected = solve_by_row(correlations.copy(), gram, 1.0, passes, 1e-4)
        assert_allclose(solve_by_tile(correlations, gram, 1.0, passes, 1e-4), expected, atol=1e-12)
