"""The file of target labels that `suggest` writes and the user fills in."""

from __future__ import annotations

import numpy as np
import pandas as pd

from domainbridge.encode import cells
from domainbridge.encode.names import find_columns, match_names, value_key
from domainbridge.errors import InputError
from domainbridge.io.reading import read_table
from domainbridge.io.table import Request
from domainbridge.jobs.label_cells import Spellings
from domainbridge.wording import quoted


def read_given_labels(request: Request, label: str, ids: pd.DataFrame, classes: Spellings) -> np.ndarray:
    """Return a label or None for each target row, from a file with `row` or id columns and the label."""
    table = read_table(request)
    if not table.is_frame:
        raise InputError(f"{table.name} is not a table. --labels takes the file that suggest writes.")
    frame = table.rows
    name = label if match_names([label], frame.columns) or "label" not in frame else "label"
    labels = classes.read(frame.iloc[:, find_columns([name], frame.columns, table.name)[0]])
    frame, labels = frame[pd.notna(labels)], labels[pd.notna(labels)]
    if not len(labels):
        raise InputError(f"{table.name} has no label filled in. Write a class in its column {quoted(name)}.")
    classes.refuse_strangers(labels, table.name, frame.index, "Correct it or empty it.")
    given = np.full(len(ids), None, dtype=object)
    for line, place, value in zip(frame.index, _target_places(frame, ids, table.name), labels, strict=True):
        if given[place] not in (None, value):
            raise InputError(f"{table.name}, row {line}: target row {place + 1} already has another label.")
        given[place] = value
    return given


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
