"""The file of target labels that `suggest` writes and the user fills in."""

from __future__ import annotations

import os
from typing import NamedTuple

import numpy as np
import pandas as pd

from domainbridge.data.task import Audit
from domainbridge.encode import cells
from domainbridge.encode.names import find_columns, match_names, value_key
from domainbridge.errors import InputError
from domainbridge.io.reading import read_table
from domainbridge.io.table import Request, split_pick
from domainbridge.jobs.label_cells import Spellings
from domainbridge.jobs.new_classes import read_marked, with_new_classes
from domainbridge.wording import listed, quoted

#: The column that marks the rows of an audit, with the number of target rows that each stands for.
AUDIT_WEIGHT = "audit_weight"


class GivenLabels(NamedTuple):
    #: A label or None for each target row.
    labels: np.ndarray
    #: The source's, and any new ones.
    classes: Spellings
    audit: Audit | None = None


def read_given_labels(
    file: str | os.PathLike[str], label: str, ids: pd.DataFrame, classes: Spellings, notes: list[str]
) -> GivenLabels:
    """Read a file with `row` or id columns and the label."""
    names = tuple(ids.columns)
    verbatim = (label, "label", AUDIT_WEIGHT, *names)
    table = read_table(Request(*split_pick(file), verbatim=verbatim, label=label, columns=names))
    if not table.is_frame:
        raise InputError(f"{table.name} is not a table. --labels takes the file that suggest writes.")
    frame = table.rows
    is_renamed = label in ids or not match_names([label], frame.columns)
    name = "label" if is_renamed and "label" in frame else label
    labels = classes.read(frame.iloc[:, find_columns([name], frame.columns, table.name)[0]])
    weights, filled = _audit_weights(frame, table.name), pd.notna(labels)
    if not filled.any():
        raise InputError(f"{table.name} has no label filled in. Fill in its column {quoted(name)}.")
    if (skipped := (weights > 0) & ~filled)[: np.flatnonzero(filled & (weights > 0)).max(initial=0)].any():
        notes.append(
            f"{table.name}: {skipped.sum():,} rows of the audit have no label. If they were skipped for being "
            "hard, the measurement is too kind."
        )
    frame, labels, weights = frame[filled], labels[filled], weights[filled]
    if classes.strangers(labels).any():
        known, classes = classes.by_key, with_new_classes(classes, labels, table.name, frame.index)
        labels = read_marked(classes, labels)
        if new := [name for key, name in classes.by_key.items() if key not in known]:
            notes.append(f"{table.name} adds classes that the source lacks: {listed(new)}.")
    given, places = np.full(len(ids), None, dtype=object), np.array(_target_places(frame, ids, table.name))
    for line, place, value in zip(frame.index, places, labels, strict=True):
        if given[place] not in (None, value):
            row = ids["row"].iloc[place]
            raise InputError(f"{table.name}, row {line}: target row {row} already has another label.")
        given[place] = value
    audited = weights > 0
    return GivenLabels(given, classes, Audit(places[audited], weights[audited]) if audited.any() else None)


def _audit_weights(frame: pd.DataFrame, table: str) -> np.ndarray:
    """Zero for a row that is no part of an audit."""
    if not (found := match_names([AUDIT_WEIGHT], frame.columns)):
        return np.zeros(len(frame))
    written = pd.Series(
        cells.as_text(frame.iloc[:, found[AUDIT_WEIGHT]]).to_pylist(), frame.index
    ).str.strip()
    weights = pd.to_numeric(written.str.replace(",", ".").replace("", "0"), errors="coerce").to_numpy(float)
    if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise InputError(
            f"{table}, row {frame.index[wrong.argmax()]}: {AUDIT_WEIGHT} is {quoted(written.iloc[wrong.argmax()])}. "
            "Leave that column as suggest wrote it."
        )
    return weights


def _target_places(frame: pd.DataFrame, ids: pd.DataFrame, table: str) -> list[int]:
    """Find the target row of each line. Every identifying column that both tables have must agree."""
    if not (shared := match_names(ids.columns, frame.columns)):
        raise InputError(f"{table} has no column 'row' or --id column to say which target rows it labels.")
    theirs = list(zip(*(_keys(frame.iloc[:, place]) for place in shared.values()), strict=True))
    if "row" in shared:
        numbers = {int(key) for key in _keys(frame.iloc[:, shared["row"]]) if key.isdecimal()}
        ids = ids[ids["row"].isin(numbers)]
    places: dict[tuple[str, ...], int | None] = {}
    for place, key in zip(ids.index, zip(*(_keys(ids[name]) for name in shared), strict=True), strict=True):
        places[key] = None if key in places else place
    found = []
    for line, key in zip(frame.index, theirs, strict=True):
        if (place := places.get(key)) is None:
            described = ", ".join(f"{name} {quoted(value)}" for name, value in zip(shared, key, strict=True))
            raise InputError(
                f"{table}, row {line}: the target has {'several rows' if key in places else 'no row'} with "
                f"{described}. Use the target that suggest was given, with its rows in the same order."
            )
        found.append(place)
    return found


def _keys(column: pd.Series) -> list[str]:
    return [value_key(cell) for cell in cells.as_text(column).to_pylist()]
