"""Separating the label, the ids and the features in files that belong together."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.encode.categories import Tally, value_codes
from domainbridge.encode.column_kinds import CATEGORY, IMAGE, NUMBER, TEXT, ColumnKinds, sort_columns
from domainbridge.encode.names import find_columns, match_names, name_key
from domainbridge.encode.pretrained.encoded_columns import image_model
from domainbridge.errors import InputError
from domainbridge.io.table import Table, numbered_names
from domainbridge.io.trimming import empty_rows
from domainbridge.jobs import column_matching
from domainbridge.jobs.encoded_inputs import no_image_read, screen_images
from domainbridge.jobs.identifiers import identify_rows
from domainbridge.jobs.number_cells import expected_notation, with_numbers_read
from domainbridge.jobs.options import TableOptions
from domainbridge.wording import listed, quoted

#: The options that give a column's kind, which are named as the kinds are.
_DECLARED = (CATEGORY, NUMBER, TEXT, IMAGE)


@dataclass
class Features:
    """Each table's features (the target last) with the same columns, and what was set aside."""

    rows: list[Any]
    source_labels: list[pd.Series]
    target_labels: pd.Series | None
    layout: dict[str, Any]
    label: str = "label"
    label_declared: bool = False
    #: As `Table.typed`, of every source.
    label_typed: bool = False
    ids: pd.DataFrame | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    id_columns: list[str] = field(default_factory=list)
    #: As `Task.kinds`.
    kinds: tuple[Any, Any] = (None, None)
    #: The positions of the target's rows that have nothing in any cell.
    empty_rows: Any = ()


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
            option: tuple(match_names(getattr(options, option), names)) for option in ("ignore", *_DECLARED)
        }
        own["id"] = options.id if table is tables[-1] else tuple(match_names(options.id, names))
        return separate_features([replace(table), replace(table)], replace(options, **own))

    source, target = map(alone, tables)
    return replace(
        target,
        rows=[source.rows[0], target.rows[-1]],
        source_labels=source.source_labels,
        left_out=source.left_out | target.left_out,
        kinds=(source.kinds[0], target.kinds[-1]),
    )


def _of_matrices(tables: list[Table], options: TableOptions) -> Features:
    if named := [
        name
        for name in (*options.ignore, *options.category, *options.number, *options.text)
        if name != "label"
    ]:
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
    first, target = tables[0], tables[-1]
    known = list(dict.fromkeys(name for table in tables for name in table.rows.columns))
    roles = _given_roles(options, known, label, first.name)
    ids = [name for name, role in roles.items() if role == "id"]
    identified = identify_rows(target, ids).assign(row=target.rows.index)
    labels = [_label_cells(table, label, needed=table is not target) for table in tables]
    empty = empty_rows(target.rows)
    aside = {name: f"given as --{role}" for name, role in roles.items() if role not in _DECLARED}
    extra = dict.fromkeys((name for name in known[len(names) :] if name != label), "not in the first source")
    for table in tables:
        table.rows = table.rows.drop(columns=[label, *aside], errors="ignore")
    frames = [table.rows for table in tables]
    declared = {name: role for name, role in roles.items() if name in first.rows.columns}
    kinds = sort_columns(
        frames[:-1], frames[-1:], declared, expected_notation(first, options), encoded=bool(options.encoder)
    )
    left_out = {
        name: why
        for name, why in (kinds.left_out | extra | aside).items()
        if not (name.startswith("unnamed ") and "empty" in why)
    }
    others = kinds.used[len(kinds.numbers) :]
    rows, notations = zip(
        *(
            with_numbers_read(table, kinds.numbers, others, expected_notation(table, options, kinds.notation))
            for table in tables
        ),
        strict=True,
    )
    # More files will come from where the target did.
    kinds = replace(kinds, left_out={}, notation=notations[-1])
    features = Features(
        rows=list(rows),
        source_labels=labels[:-1],
        target_labels=labels[-1],
        layout={"columns": names, "label": label},
        label=label,
        label_declared=roles.get(label) == CATEGORY or first.is_image_folder,
        label_typed=all(table.typed for table in tables[:-1]),
        ids=identified,
        left_out=left_out,
        notes=_gaps_in_target(rows[-1], kinds, target.name),
        id_columns=ids,
        kinds=(kinds, kinds),
        empty_rows=empty,
    )
    return _with_readable_images(features, tables, kinds.images, options) if kinds.images else features


def _with_readable_images(
    features: Features, tables: list[Table], names: list[str], options: TableOptions
) -> Features:
    """Leave out the rows that have nothing to go by but images that cannot be read."""
    checkpoint, kept = image_model(options.encoder), []
    for frame, table in zip(features.rows, tables, strict=True):
        kept.append(screen_images(frame, names, checkpoint, table.notes))
        if not kept[-1].any():
            raise no_image_read(table.name, table.notes)
    labels = [*features.source_labels, features.target_labels]
    *sources, target = (each if each is None else each[rows] for each, rows in zip(labels, kept, strict=True))
    is_empty = np.isin(np.arange(len(kept[-1])), features.empty_rows)
    return replace(
        features,
        rows=[frame[rows] for frame, rows in zip(features.rows, kept, strict=True)],
        source_labels=sources,
        target_labels=target,
        ids=None if features.ids is None else features.ids[kept[-1]].reset_index(drop=True),
        empty_rows=np.flatnonzero(is_empty[kept[-1]]),
    )


def _given_roles(options: TableOptions, names: list[str], label: str, table: str) -> dict[str, str]:
    """Return the option that names each column. One that sets a column aside goes before one that gives its kind."""
    roles: dict[str, str] = {}
    for option in ("id", "domain", "ignore", *_DECLARED):
        given = getattr(options, option) or ()
        for name in column_matching.resolve_columns(
            [given] if isinstance(given, str) else given, names, table
        ):
            if name == label and option in ("id", "domain"):
                raise InputError(f"{quoted(label)} is the label, so it cannot be given as --{option} too.")
            if roles.setdefault(name, option) in _DECLARED and roles[name] != option:
                raise InputError(
                    f"{quoted(name)} is given as both --{roles[name]} and --{option}. Choose one."
                )
    return roles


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
        find_columns(
            [label], table.rows.columns, table.name, "A source needs it, and the sources come first."
        )
    return table.rows.get(label)


def _gaps_in_target(target: pd.DataFrame, kinds: ColumnKinds, file: str) -> list[str]:
    notes = []
    first = target[kinds.numbers].iloc[:50]
    if empty := [name for name in first.columns[first.isna().all()] if target[name].isna().all()]:
        notes.append(f"{file} has no values in {listed(empty)}.")
    for name, values in kinds.categories.items():
        tally = Tally.of([target[name]])
        known = sum(tally.counts[key] for key in value_codes(values))
        if len(values) > 1 and (share := (tally.filled - known) / len(target)) >= 0.1:
            notes.append(
                f"{file}: in {quoted(name)}, {share:.0%} of rows hold a category that is rare or absent in the source."
            )
    return notes
