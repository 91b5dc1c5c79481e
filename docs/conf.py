"""Sphinx settings, and the reference pages, which are generated from the catalogue and the command line."""

import os
import subprocess
import sys
from pathlib import Path

import domainbridge
from domainbridge.cli import COMMANDS
from domainbridge.methods.catalogue import EVERY_METHOD

project = "domainbridge"
release = domainbridge.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "pydata_sphinx_theme"
html_theme_options = {"header_links_before_dropdown": 4}
html_show_copyright = False
exclude_patterns = ["_build"]
myst_heading_anchors = 3
autodoc_typehints = "none"
napoleon_use_ivar = True


def documented(name, *members):
    kind = "class" if name.rpartition(".")[2][0].isupper() else "function"
    listed = f"   :members: {', '.join(members)}\n" if members else ""
    return f"```{{eval-rst}}\n.. auto{kind}:: domainbridge.{name}\n{listed}```\n"


def methods_page():
    yield "# Methods\n\n| Class | `--method` | What it does |\n|---|---|---|"
    for entry in EVERY_METHOD:
        yield f"| {{class}}`~domainbridge.{entry.class_name}` | `{entry.name}` | {entry.summary} |"
    yield "\n## What they share\n"
    yield documented(
        "methods.base.DomainAdapter", "fit", "predict", "predict_proba", "score", "novelty", "update"
    )
    yield documented("methods.base.RepresentationAdapter", "transform", "fit_transform")
    yield documented("methods.regression.base.DomainRegressor", "predict", "predict_interval", "score")
    yield "## Each method\n"
    yield from (documented(entry.class_name) for entry in EVERY_METHOD)


def functions_page():
    yield "# Functions and helpers\n"
    methods = {entry.class_name for entry in EVERY_METHOD}
    yield from (documented(name) for name in domainbridge.__all__ if name not in methods)


def commands_page():
    yield "# Commands\n"
    for command in COMMANDS:
        call = [sys.executable, "-m", "domainbridge", command, "--help"]
        text = subprocess.check_output(
            call, encoding="utf-8", env={**os.environ, "COLUMNS": "90", "PYTHONUTF8": "1"}
        )
        yield f"## {command}\n\n```text\n{text.strip()}\n```\n"


reference = Path(__file__).parent / "reference"
reference.mkdir(exist_ok=True)
for page, lines in {
    "methods": methods_page(),
    "functions": functions_page(),
    "commands": commands_page(),
}.items():
    (reference / f"{page}.md").write_text("\n".join(lines), encoding="utf-8")
