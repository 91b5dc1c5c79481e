"""A diagnosis as one HTML page, with no script and nothing to fetch."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from domainbridge.assess.findings import Diagnosis
from domainbridge.errors import InputError
from domainbridge.report import charts
from domainbridge.store.atomic import atomic_path
from domainbridge.wording import visible

_LONGEST_NAME = 60


def _as_shown(value: Any) -> Any:
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _name(value: Any) -> str:
    text = str(value)
    return text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "…"


def render_report(
    diagnosis: Diagnosis,
    *,
    title: str = "",
    row_names: Sequence[Any] | None = None,
    notes: Sequence[str] = (),
) -> str:
    """The page as text. See `write_report`."""
    n_target = int(diagnosis.target_counts.sum())
    if row_names is not None and len(row_names) != n_target:
        raise InputError(
            f"row_names must name each of the {n_target} target rows, but has {len(row_names)} names"
        )
    environment = Environment(
        loader=PackageLoader("domainbridge.report"),
        autoescape=True,
        finalize=_as_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        name=_name, percent=lambda share, digits=0: f"{share:.{digits}%}", thousands="{:,}".format
    )
    measured = diagnosis.measured
    return environment.get_template("report.html").render(
        d=diagnosis,
        title=title,
        notes=notes,
        n_target=n_target,
        row_names=None if row_names is None else list(row_names),
        classes=diagnosis.classes.tolist(),
        shares=charts.class_shares(diagnosis),
        confusion=charts.Confusion.of(measured.confusion, diagnosis.classes) if measured else None,
        dots=charts.dots,
        palette=charts.PALETTE,
    )


def write_report(
    diagnosis: Diagnosis,
    path: str | os.PathLike[str],
    *,
    title: str = "",
    row_names: Sequence[Any] | None = None,
    notes: Sequence[str] = (),
) -> None:
    """Write a diagnosis as one self-contained HTML page, atomically.

    Parameters
    ----------
    title : what the page is about, such as the files' names.
    row_names : a name for each target row, shown beside its number.
    notes : sentences for the foot of the page.
    """
    page = render_report(diagnosis, title=title, row_names=row_names, notes=notes)
    with atomic_path(path) as temporary:
        temporary.write_text(page, encoding="utf-8")
