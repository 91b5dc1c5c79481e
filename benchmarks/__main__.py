"""Run the timings, or the sections named, and print Markdown tables: python -m benchmarks [SECTION...]"""

import os
import platform
import subprocess
import sys

SECTIONS = (
    "solvers",
    "peers",
    "methods",
    "sampling",
    "large",
    "cluster",
    "commands",
    "reading",
    "columns",
    "regression",
    "monitoring_speed",
)

if unknown := set(sys.argv[1:]) - {*SECTIONS, "oversize"}:
    sys.exit(f"unknown section {unknown.pop()!r}; choose from {', '.join(SECTIONS)} or oversize")
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}", flush=True)
# A process each, so that no section inherits another's memory or settings.
failed = [
    name
    for name in sys.argv[1:] or SECTIONS
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode
]
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
