"""Reading each file's columns of numbers, by its own decimal mark where it shows one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from domainbridge.encode.names import find_columns
from domainbridge.encode.notation import Notation
from domainbridge.encode.vectors import spread_vectors
from domainbridge.io.table import Table
from domainbridge.jobs.options import FileOptions


def expected_notation(table: Table, options: FileOptions, known: Notation | None = None) -> Notation:
    """Return what to expect of a file's cells, from the user's word, the files before it, and its reader."""
    known = known or Notation()
    if mark := options.decimal_mark:
        return replace(known, decimal=mark, marks=dict.fromkeys(written_columns(table), mark))
    # A reader's point may be no more than what its separator suggests. Its comma has been seen.
    return replace(known, decimal="," if table.decimal == "," else known.decimal or table.decimal)


def written_columns(table: Table) -> list[str]:
    """Return the columns that a reader has left as text."""
    return [name for name, dtype in table.rows.dtypes.items() if dtype.kind == "O"] if table.is_frame else []


def with_numbers_read(
    table: Table, numbers: Sequence[str], others: Iterable[str], notation: Notation
) -> tuple[pd.DataFrame, Notation]:
    """Return the `numbers` as one block, which later steps read without a copy, and then the `others`.

    Also return the notation that they were read by.
    """
    names = [*numbers, *others]
    frame = spread_vectors(table.rows, names)
    places, count = find_columns(names, frame.columns, table.name), len(numbers)
    kept = frame.iloc[:, places[count:]].set_axis(names[count:], axis=1)
    if numbers:
        block, notation = notation.block(frame, dict(zip(numbers, places, strict=False)))
        if table.decimal not in ("", notation.decimal):  # Later files must follow what the reader converted.
            converted = set(numbers).intersection(table.rows.columns).difference(written_columns(table))
            notation = replace(
                notation, marks=notation.marks | dict.fromkeys(sorted(converted), table.decimal)
            )
        kept = pd.concat([pd.DataFrame(block, frame.index, numbers, copy=False), kept], axis=1)
    kept.attrs["file"] = table.name
    return kept, notation
