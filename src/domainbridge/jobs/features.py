"""Separating the label, the ids and the features in files that belong together."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.encode.column_kinds import ColumnKinds, sort_columns, unseen_categories
from domainbridge.encode.names import find_columns, match_names, name_key
from domainbridge.encode.plan import number_block
from domainbridge.errors import InputError
from domainbridge.io.table import Table, numbered_names
from domainbridge.jobs import column_matching
from domainbridge.jobs.identifiers import identify_rows
from domainbridge.jobs.numbers import convert_numbers
from domainbridge.jobs.options import TableOptions
from domainbridge.wording import listed, quoted


@dataclass
class Features:
    """Each table's features (the target last) with the same columns, and what was set aside."""

    rows: list[Any]
    source_labels: list[pd.Series]
    target_labels: pd.Series | None
    layout: dict[str, Any]
    label: str = "label"
    label_declared: bool = False
    ids: pd.DataFrame | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    id_columns: list[str] = field(default_factory=list)
    kinds: ColumnKinds | None = None


def separate_features(tables: list[Table], options: TableOptions) -> Features:
    """Split sources and a target (last) into features and label cells."""
    for table in tables[:-1]:
        if not table.is_frame and table.labels is None:
            raise InputError(
                f"{table.name} holds no labels, and a source needs them. Pick them as in FILE:X,y."
            )
    return (_of_frames if any(table.is_frame for table in tables) else _of_matrices)(tables, options)


def separate_each_side(tables: list[Table], options: TableOptions) -> Features:
    """As `separate_features`, for a method that lets one source and the target have different columns."""
    if len(tables) > 2:
        raise InputError("With separate projections, give one source and the target.")

    def alone(table: Table) -> Features:
        names = table.rows.columns if table.is_frame else []
        own: dict[str, Any] = {
            option: tuple(match_names(getattr(options, option), names)) for option in ("ignore", "category")
        }
        own["id"] = options.id if table is tables[-1] else tuple(match_names(options.id, names))
        return separate_features([replace(table), replace(table)], replace(options, **own))

    source, target = map(alone, tables)
    return replace(
        target,
        rows=[source.rows[0], target.rows[-1]],
        source_labels=source.source_labels,
        left_out=source.left_out | target.left_out,
        kinds=None,
    )


def _of_matrices(tables: list[Table], options: TableOptions) -> Features:
    if named := [name for name in (*options.ignore, *options.category) if name != "label"]:
        raise InputError(f"{tables[0].name} has no named columns, so it has no column {quoted(named[0])}.")
    layout = {}
    if indexed := [table for table in tables if table.indexed]:
        width = next((table.rows.shape[1] for table in tables if not table.indexed), None)
        layout["first_index"] = column_matching.align_indices(indexed, width, first_index=None)
    for table in tables:
        refuse_infinities(table)
        if table.rows.shape[1] != tables[0].rows.shape[1]:
            raise InputError(
                f"{table.name} has {table.rows.shape[1]:,} columns, but {tables[0].name} has "
                f"{tables[0].rows.shape[1]:,}. Give files with the same features or, if some target rows are "
                "labelled, use --method rlcsl --set projections=separate."
            )
    *sources, target = (None if table.labels is None else pd.Series(table.labels) for table in tables)
    return Features(
        [table.rows for table in tables], sources, target, layout, label_declared=bool(options.category)
    )


def refuse_infinities(table: Table, first_row: int = 1) -> None:
    """Name the first infinite value of a matrix."""
    if np.isinf(table.rows if isinstance(table.rows, np.ndarray) else table.rows.data).any():
        row, column = (int(places[0]) for places in (abs(table.rows) == np.inf).nonzero())
        raise InputError(
            f"{table.name}, column {column + 1}, row {first_row + row}: the value is infinite. "
            "Replace infinity with a number, or with NaN."
        )


def _of_frames(tables: list[Table], options: TableOptions) -> Features:
    names, label = _agree_on_names(tables, options)
    *sources, target = tables
    known = [*names, *(name for table in tables[1:] for name in table.rows.columns if name not in names)]
    ids, ignored, declared = (
        column_matching.resolve_columns(given, known, sources[0].name)
        for given in (options.id, options.ignore, options.category)
    )
    if label in ids:
        raise InputError(f"{quoted(label)} is the label, so it cannot be an --id too.")
    identified = identify_rows(target, ids)
    labels = [_label_cells(table, label, needed=table is not target) for table in tables]
    kept = [name for name in names if name != label and name not in ids and name not in ignored]
    extra = [name for name in dict.fromkeys(known[len(names) :]) if name not in (label, *ids, *ignored)]
    for table in tables:
        table.rows = table.rows.drop(columns=[label, *ids, *ignored], errors="ignore")
        for name in match_names(declared, table.rows.columns):
            table.rows[name] = table.rows[name].astype("category")
    convert_numbers(sources, target, kept, options)
    frames = [table.rows for table in tables]
    kinds = sort_columns(frames[:-1], frames[-1:])
    reasons = (
        kinds.left_out | dict.fromkeys(ids, "given as --id") | dict.fromkeys(ignored, "given as --ignore")
    )
    reasons |= dict.fromkeys(extra, "not in the first source")
    left_out = {
        name: why for name, why in reasons.items() if not (name.startswith("unnamed ") and "empty" in why)
    }
    rows = [_used_columns(frame, kinds, kept) for frame in frames]
    layout = {"columns": names, "label": label}
    notes = _gaps_in_target(rows[-1], kinds, target.name)
    return Features(
        rows,
        labels[:-1],
        labels[-1],
        layout,
        label,
        label in declared,
        identified,
        left_out,
        notes,
        ids,
        replace(kinds, left_out={}),
    )


def _agree_on_names(tables: list[Table], options: TableOptions) -> tuple[list[str], str]:
    """Rename every table's columns to the first source's spelling. Return its names and the label's."""
    first = tables[0]
    model = next((table for table in tables if table.named), None) or next(t for t in tables if t.is_frame)
    names, given = [str(name) for name in model.rows.columns], options.label or model.label_column
    if not first.is_frame and given is None:
        label = next((name for name in names if name_key(name) == "label"), "label")
        if model.named and label not in names and len(names) == first.rows.shape[1] + 1:
            raise InputError(
                f"{model.name} has one column more than {first.name}. If that is the label, name it with --label."
            )
    elif given is None:
        advice = (
            f"one of {listed(names, 20)}" if first.named else f"a position from 1 to {first.rows.shape[1]}"
        )
        raise InputError(f"Say which column of {first.name} is the label, with --label: {advice}.")
    elif not first.named and given.isdecimal() and first.is_frame and first.rows.shape[1] == len(names) + 1:
        label = column_matching.resolve_column(given, numbered_names(len(names) + 1), first.name)
        names.insert(int(given) - 1, label)
    elif not first.named and first.is_frame and not given.isdecimal() and not match_names([given], names):
        raise InputError(
            f"{first.name} has no header row that names the column {quoted(given)}. "
            f"Add one, or give --label as a position from 1 to {first.rows.shape[1]}."
        )
    else:
        label = column_matching.resolve_column(given, names, model.name)
    if f"{label} (2)" in names:
        raise InputError(f"{model.name} has two columns named {quoted(label)}. Rename or remove one.")
    for table in tables:
        if not table.named:
            column_matching.name_columns(table, names, label, model.name)
        elif table is not model:
            found = match_names(names, table.rows.columns)
            table.rows = table.rows.rename(
                columns={table.rows.columns[at]: name for name, at in found.items()}
            )
    return [str(name) for name in first.rows.columns], label


def _label_cells(table: Table, label: str, *, needed: bool) -> Any:
    if table.labels is not None:
        return pd.Series(table.labels)
    if needed:
        find_columns([label], table.rows.columns, table.name, "Every file but the last is a labelled source.")
    return table.rows.get(label)


def _used_columns(frame: pd.DataFrame, kinds: ColumnKinds, order: list[str]) -> pd.DataFrame:
    """Return the numbers as one block, which every later step reads without a copy, and then the rest."""
    numbers = set(kinds.numbers)
    others = frame[[name for name in order if name in kinds.categories or name in kinds.texts]]
    if numbers:
        block = number_block(frame, find_columns(kinds.numbers, frame.columns, ""), kinds.decimal)
        others = pd.concat([pd.DataFrame(block, frame.index, kinds.numbers, copy=False), others], axis=1)
    others.attrs = frame.attrs
    return others


def _gaps_in_target(target: pd.DataFrame, kinds: ColumnKinds, file: str) -> list[str]:
    notes = []
    first = target[kinds.numbers].iloc[:50]
    if empty := [name for name in first.columns[first.isna().all()] if target[name].isna().all()]:
        notes.append(f"{file} has no values in {listed(empty)}.")
    for name, values in kinds.categories.items():
        if (share := unseen_categories(target[name], values)) >= 0.1:
            notes.append(
                f"{file}: in {quoted(name)}, {share:.0%} of rows hold a category that is rare or absent in the source."
            )
    return notes
