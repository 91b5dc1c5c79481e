"""Run the timings, or the sections named, and print Markdown tables."""

import argparse
import os
import platform
import subprocess
import sys
from importlib.util import find_spec

#: Each is a module. The first five measure the default beside its yardsticks.
SECTIONS = (
    "tables",
    "large",
    "reading",
    "natural",
    "monitoring_speed",
    "peers",
    "commands",
    "methods",
    "regression",
    "encoders",
    "columns",
    "solvers",
    "sampling",
    "cluster",
)
#: It needs more disk than the machine has memory.
_ONLY_BY_NAME = "oversize"
_NEED_DATA = ("natural", "encoders")
_LIBRARIES = {"peers": "skada", "encoders": "sentence_transformers", "cluster": "distributed"}


def run(name, options):
    """Whether the section ran to its end or was skipped. Each has a process, so that none inherits memory."""
    arguments = ["--data", options.data] * (name in _NEED_DATA)
    if name == "monitoring_speed" and options.nannyml:
        arguments = [options.nannyml]
    if name in _NEED_DATA and not options.data:
        print(f"\nSection {name} is skipped: it needs --data.", flush=True)
    elif name in _LIBRARIES and not find_spec(_LIBRARIES[name]):
        print(f"\nSection {name} is skipped: it needs {_LIBRARIES[name]}.", flush=True)
    else:
        return subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments]).returncode == 0
    return True


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)} and {_ONLY_BY_NAME}")
    parser.add_argument("--data", help="the folder of data sets")
    parser.add_argument("--nannyml", metavar="PYTHON", help="the interpreter of an environment with NannyML")
    options = parser.parse_args()
    if unknown := set(options.sections) - {*SECTIONS, _ONLY_BY_NAME}:
        parser.error(f"unknown section {unknown.pop()!r}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}", flush=True)
    failed = [name for name in options.sections or SECTIONS if not run(name, options)]
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
