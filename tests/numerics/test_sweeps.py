from numba.core import caching

from domainbridge.numerics.sweeps import _compiled


def test_loops_compile_where_no_folder_is_writable(monkeypatch):
    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert _compiled(lambda number: number + 1)(1) == 2
