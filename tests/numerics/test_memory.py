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
    try:
        with pytest.raises(InputError, match=r"GiB of memory, and 0\.1 GiB is free\. Fit on a sample"):
            model.fit(ROWS[:rows], LABELS[:rows])
        assert tracemalloc.get_traced_memory()[1] < 80 * 2**20
    finally:
        tracemalloc.stop()


def version_2(folder, limit):
    files = {"memory.max": limit, "memory.current": 700, "memory.stat": "anon 500\ninactive_file 150"}
    return {f"{folder}/{name}": content for name, content in files.items()}


def version_1(folder, limit):
    files = {
        "limit_in_bytes": limit,
        "usage_in_bytes": 700,
        "stat": "inactive_file 1\ntotal_inactive_file 150",
    }
    return {f"memory/{folder}/memory.{name}": content for name, content in files.items()}


LIMITS = {
    "container": ({"self": "0::/"} | version_2(".", 1000), 450),
    "no limit": ({"self": "0::/"} | version_2(".", "max"), 9000),
    "container, version 1": ({"self": "3:cpu,cpuacct:/\n2:memory:/docker/ab12"} | version_1(".", 1000), 450),
    "systemd": ({"self": "0::/a.slice/b.service"} | version_2("a.slice/b.service", 1000), 450),
    "SLURM": ({"self": "0::/job/step"} | version_2("job/step", "max") | version_2("job", 1000), 450),
    "SLURM, version 1": (
        {"self": "2:memory:/job/step"} | version_1("job/step", 2**62) | version_1("job", 1000),
        450,
    ),
    "not Linux": ({}, 9000),
}


@pytest.mark.parametrize("setting", LIMITS)
def test_a_process_has_only_what_its_limits_leave(setting, tmp_path, monkeypatch):
    files, expected = LIMITS[setting]
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_CGROUP", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "self")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=9000))
    assert memory.free_memory() == expected


def test_a_slurm_job_without_a_control_group(monkeypatch):
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=2 * 2**20))
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "5")
    assert memory.free_memory() == 3 * 2**20
