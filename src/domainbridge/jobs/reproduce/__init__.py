"""Rerunning the experiments of the RLCSL and CroDomSc papers."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from domainbridge.errors import InputError
from domainbridge.io.datasets import load_data_sets
from domainbridge.jobs.options import check_jobs
from domainbridge.jobs.reproduce import crodomsc, rlcsl
from domainbridge.jobs.reproduce.protocols import spam_splits
from domainbridge.jobs.reproduce.results import Comparison, Findings
from domainbridge.jobs.reproduce.trials import Runner
from domainbridge.store.atomic import atomic_path, make_folder

__all__ = ["Reproduction", "reproduce_paper", "spam_splits"]

_PAPERS = {
    "rlcsl": (
        "Robust Latent Common Subspace Learning for Transferable Feature Representation",
        rlcsl.NEEDS,
        rlcsl.run,
    ),
    "crodomsc": ("Cross-Domain Sparse Coding", crodomsc.NEEDS, crodomsc.run),
}


@dataclass(frozen=True)
class Reproduction:
    tables: Sequence[Comparison]
    notes: Sequence[str]
    files: Sequence[Path]


def reproduce_paper(
    paper: str,
    output: str | os.PathLike[str],
    *,
    data: str | os.PathLike[str] | None = None,
    n_jobs: int = -1,
    progress: Callable[[str], None] = lambda _: None,
) -> Reproduction:
    """Rerun a paper's experiments, and write its tables and figures.

    Parameters
    ----------
    paper : "rlcsl" or "crodomsc"
    output : path
        A folder, made if need be. It gets PAPER.md, PAPER.csv and PAPER-FIGURE.png for each figure.
    data : path, optional
        A folder that holds the data files. Those that it lacks are downloaded once.
    n_jobs : int
        The number of processes; -1 is one a core.
    progress : callable
        Told what is being done.
    """
    if (name := paper.casefold()) not in _PAPERS:
        raise InputError(f"There is no paper {paper!r}. Choose {' or '.join(_PAPERS)}.")
    check_jobs(n_jobs)
    title, needs, run = _PAPERS[name]
    data_sets = load_data_sets(needs, data, progress)
    folder = make_folder(output)
    findings = run(data_sets, Runner(n_jobs, progress))
    progress("Writing")
    return Reproduction(findings.tables, findings.notes, _write(findings, title, folder / name))


def _write(findings: Findings, title: str, stem: Path) -> list[Path]:
    page, sheet = stem.with_suffix(".md"), stem.with_suffix(".csv")
    pictures = {name: stem.with_name(f"{stem.name}-{name}.png") for name in findings.figures}
    for name, figure in findings.figures.items():
        with atomic_path(pictures[name]) as temporary:
            figure.savefig(temporary, dpi=130)
    with atomic_path(sheet) as temporary:
        frames = {table.title: table.frame() for table in findings.tables}
        pd.concat(frames, names=["table"]).to_csv(temporary, float_format="%.3f")
    parts = [
        f"# {title}, reproduced",
        *findings.notes,
        *(table.markdown() for table in findings.tables),
        "## Figures",
    ]
    with atomic_path(page) as temporary:
        links = [f"![{name}]({path.name})" for name, path in pictures.items()]
        temporary.write_text("\n\n".join([*parts, *links]) + "\n", encoding="utf-8")
    return [page, sheet, *pictures.values()]
