"""A diagnosis as one HTML page, with no script and nothing to fetch."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from domainbridge.assess.findings import Diagnosis
from domainbridge.errors import InputError
from domainbridge.report import charts, class_charts, quantity_charts
from domainbridge.report.items import listed_items
from domainbridge.store.atomic import atomic_path
from domainbridge.wording import visible

_LONGEST_NAME = 60


def _as_shown(value: Any) -> Any:
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _name(value: Any) -> str:
    text = str(value)
    return text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "…"


def _percent(share: float, digits: int = 0) -> str:
    return "\N{EN DASH}" if math.isnan(share) else f"{share:.{digits}%}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("domainbridge.report"),
        autoescape=True,
        finalize=_as_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(name=_name, percent=_percent, thousands="{:,}".format)
    environment.globals.update(charts=charts, class_charts=class_charts, quantity_charts=quantity_charts)
    return environment


def render(template: str, *, title: str = "", **values: Any) -> str:
    """A page from a template that extends frame.html. Every value is escaped."""
    return _environment().get_template(template).render(title=title, **values)


def write_page(page: str, path: str | os.PathLike[str]) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def render_report(
    diagnosis: Diagnosis,
    *,
    title: str = "",
    row_names: Sequence[Any] | None = None,
    row_numbers: Any = None,
    notes: Sequence[str] = (),
    items: Any = None,
    **values: Any,
) -> str:
    """The page as text. See `write_report`. `row_numbers` are those of the target's rows in their file."""
    count = diagnosis.n_target
    if row_names is not None and len(row_names) != count:
        raise InputError(
            f"row_names must name each of the {count} target rows, but has {len(row_names)} names"
        )
    return render(
        diagnosis.template,
        d=diagnosis,
        title=title,
        notes=notes,
        items=listed_items(diagnosis, items),
        row_names=None if row_names is None else list(row_names),
        row_numbers=range(1, count + 1) if row_numbers is None else row_numbers,
        **values,
    )


def framed_report(diagnosis: Diagnosis) -> str:
    """The page in a frame, which keeps its styles out of a notebook's."""
    frame = Markup(
        '<iframe sandbox title="Diagnosis" style="width:100%;height:44rem;border:0" srcdoc="{}"></iframe>'
    )
    return str(frame.format(render_report(diagnosis)))


def write_report(
    diagnosis: Diagnosis,
    path: str | os.PathLike[str],
    *,
    title: str = "",
    row_names: Sequence[Any] | None = None,
    notes: Sequence[str] = (),
    items: Any = None,
) -> None:
    """Write a diagnosis as one self-contained HTML page, atomically.

    Parameters
    ----------
    title : what the page is about, such as the files' names.
    row_names : a name for each target row, shown beside its number.
    notes : sentences for the foot of the page.
    items : an image (a path or a PIL image) or a text for each target row, or a table of such columns. The page
        then shows, and so holds, those of the least certain and the unfamiliar rows.
    """
    write_page(render_report(diagnosis, title=title, row_names=row_names, notes=notes, items=items), path)
