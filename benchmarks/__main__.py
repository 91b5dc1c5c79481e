"""Run the timings, or the sections named, and print Markdown tables."""

import argparse
import compileall
import os
import platform
import subprocess
import sys
import time
from importlib.util import find_spec

import domainbridge
from benchmarks.harness import DATA_VARIABLE

#: The default and the reader beside their yardsticks.
HEADLINE = ("tables", "large", "reading", "natural", "monitoring_speed")
SECTIONS = (
    *HEADLINE,
    "peers",
    "commands",
    "methods",
    "words",
    "gpu",
    "regression",
    "encoders",
    "columns",
    "solvers",
    "sampling",
    "cluster",
)
#: It needs more disk than the machine has memory.
_ONLY_BY_NAME = "oversize"
#: A section is the module of its name, but for these: a module and its parts.
_PARTS = {
    "large": ("large", "rows", "classes", "crodomsc"),
    "words": ("large", "words"),
    "gpu": ("large", "gpu"),
}
_NEED_DATA = ("natural", "encoders")
_LIBRARIES = {"peers": "skada", "encoders": "sentence_transformers", "cluster": "distributed"}


def run(name, options):
    """Whether the section ran to its end or was skipped. Each has a process, so that none inherits memory."""
    module, *arguments = _PARTS.get(name, [name])
    arguments += ["--data", options.data] * (name in _NEED_DATA)
    if name == "monitoring_speed" and options.nannyml:
        arguments = [options.nannyml]
    if name in _NEED_DATA and not options.data:
        print(f"\nSection {name} is skipped: it needs --data.", flush=True)
    elif name in _LIBRARIES and not find_spec(_LIBRARIES[name]):
        print(f"\nSection {name} is skipped: it needs {_LIBRARIES[name]}.", flush=True)
    else:
        start = time.perf_counter()
        status = subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *arguments]).returncode
        print(f"\nSection {name} took {time.perf_counter() - start:.0f} s.", flush=True)
        return status == 0
    return True


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "sections",
        nargs="*",
        help=f"any of {', '.join(SECTIONS)} and {_ONLY_BY_NAME}; headline is the first five",
    )
    parser.add_argument("--data", default=os.environ.get(DATA_VARIABLE), help="the folder of data sets")
    parser.add_argument("--nannyml", metavar="PYTHON", help="the interpreter of an environment with NannyML")
    options = parser.parse_args()
    names = [name for given in options.sections for name in (HEADLINE if given == "headline" else [given])]
    if unknown := set(names) - {*SECTIONS, _ONLY_BY_NAME}:
        parser.error(f"unknown section {unknown.pop()!r}")
    if options.data:
        os.environ[DATA_VARIABLE] = options.data
    # An installed package has its bytecode, and a checkout may not.
    compileall.compile_dir(domainbridge.__path__[0], quiet=2)
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}", flush=True)
    failed = [name for name in names or SECTIONS if not run(name, options)]
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
