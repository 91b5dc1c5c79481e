import tracemalloc
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from scipy import sparse

from domainbridge import CORAL, RLCSL, CroDomSc, InputError
from domainbridge.numerics import memory

# Small as it is stored, and 120 MB once it is dense.
ROWS = sparse.random_array((10_000, 1500), density=1e-3, format="csr", rng=0)
LABELS = np.arange(10_000) % 2


@pytest.mark.parametrize(("model", "rows"), [(CORAL(), 10_000), (RLCSL(1000), 300), (CroDomSc(5000), 300)])
def test_a_fit_too_large_for_memory_is_refused_before_it_allocates(model, rows, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 * 2**20))
    tracemalloc.start()
    with pytest.raises(InputError, match=r"GiB of memory, and 0\.1 GiB is free\. Fit on a sample"):
        model.fit(ROWS[:rows], LABELS[:rows])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80 * 2**20


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"memory.max": 1000, "memory.current": 700, "memory.stat": "anon 500\ninactive_file 150"}, 450),
        ({"memory.max": "max", "memory.current": 700, "memory.stat": "inactive_file 150"}, 9000),
        (
            {
                "memory/memory.limit_in_bytes": 1000,
                "memory/memory.usage_in_bytes": 700,
                "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 150",
            },
            450,
        ),
        ({}, 9000),
    ],
    ids=["version 2", "no limit", "version 1", "not Linux"],
)
def test_a_container_has_only_what_its_limit_leaves(files, expected, tmp_path, monkeypatch):
    (tmp_path / "memory").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_CGROUP", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=9000))
    assert memory.free_memory() == expected
