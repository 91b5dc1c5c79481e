"""Bringing several files to the same columns: by name, by position where there is no header, or by index."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from domainbridge.encode import cells
from domainbridge.encode.names import find_columns, match_names
from domainbridge.errors import InputError
from domainbridge.io.table import Request, Table, numbered_names, split_pick
from domainbridge.jobs.options import FileOptions, TableOptions

#: A sparse matrix up to this wide may be paired with a table of named columns.
_WIDEST_FRAME = 20_000


def request_for(
    file: str | os.PathLike[str], options: FileOptions, as_written: Iterable[str] = (), **known: Any
) -> Request:
    """Describe a file for the readers. `known` is what other files have already told.

    The columns in `as_written` stay text, however few words this file happens to have in them.
    """
    given = [*options.id, *filter(None, [known.get("label"), options.domain])]
    if isinstance(options, TableOptions):
        given += [*options.category, *options.text, *options.ignore]
    verbatim = tuple({*as_written, *(part.strip() for item in given for part in (item, *item.split(",")))})
    known |= {"format": options.format, "encoding": options.encoding, "separator": options.separator}
    return Request(*split_pick(file), decimal=options.decimal_mark, verbatim=verbatim, **known)


def resolve_column(given: str, names: Sequence[str], table: str) -> str:
    """Return the name of the column that the user gave by name or by position from 1."""
    if given.isdecimal() and not match_names([given], names):
        if not 1 <= int(given) <= len(names):
            raise InputError(f"{table} has no column {given}: its {len(names)} columns are counted from 1.")
        return names[int(given) - 1]
    return names[find_columns([given], names, table)[0]]


def resolve_columns(given: Iterable[str], names: Sequence[str], table: str) -> list[str]:
    """Resolve a repeated option, whose values may also be lists with commas."""
    parts = [part for item in given for part in ([item] if match_names([item], names) else item.split(","))]
    return list(dict.fromkeys(resolve_column(part.strip(), names, table) for part in parts))


def name_columns(table: Table, names: Sequence[str], label: str | None, model: str) -> None:
    """Give a table without a header the columns of `model` in order, with the label's or without it."""
    features = [name for name in names if name != label]
    choices = [features] if table.labels is not None else [list(names), features]
    if not table.is_frame:
        if table.indexed and table.rows.shape[1] <= len(features) + 1:
            align_indices([table], len(features), first_index=None)
        if table.rows.shape[1] > _WIDEST_FRAME:
            raise InputError(f"{table.name} is too wide to pair with a table. Give every file in one format.")
        table.rows = pd.DataFrame(table.rows.toarray() if hasattr(table.rows, "toarray") else table.rows)
        table.rows.index += 1
    frame = table.rows
    if frame.shape[1] not in map(len, choices) and not any(cells.distinct_text(frame.iloc[:, -1])[0]):
        frame = frame.iloc[:, :-1]  # A separator at the end of each line.
    fitting = [choice for choice in choices if len(choice) == frame.shape[1]]
    if not fitting:
        raise InputError(
            f"{table.name} has no header and {frame.shape[1]:,} columns, but {model} has {len(features):,}"
            f"{' and the label' if label else ''}. Give both the same columns, or add header rows."
        )
    table.rows = frame.set_axis(fitting[0], axis=1)
    table.rows.attrs["file"] = table.name
    if list(names) != numbered_names(len(names)):
        table.notes.append(f"{table.name} has no header, so its columns are taken in the order of {model}.")


def align_indices(tables: Sequence[Table], width: int | None, first_index: int | None) -> int:
    """Give svmlight tables one width and one first index, and return that index.

    Indices past `width` are features that the model never saw, and are dropped.
    """
    widest = max(table.rows.shape[1] for table in tables)
    if first_index is None:
        first_index = 0 if any((table.rows.indices == 0).any() for table in tables) else 1
        if first_index == 1 and width is not None and widest != width + 1:
            raise InputError(
                f"{tables[0].name} uses the indices up to {widest - 1:,}, but {width:,} features are expected, so "
                "it is unclear whether it counts from 0 or 1. Use one format for all files."
            )
    for table in tables:
        table.rows.resize((table.rows.shape[0], widest if width is None else width + first_index))
        table.rows = table.rows[:, first_index:]
    return first_index
