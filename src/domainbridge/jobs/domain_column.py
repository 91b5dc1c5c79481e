"""One file that holds both domains, told apart by a column: ``--domain COLUMN --target VALUE``."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from domainbridge.encode.cells import distinct_text
from domainbridge.encode.names import nearest_hint, value_key
from domainbridge.errors import InputError
from domainbridge.io.table import Table
from domainbridge.jobs.column_matching import resolve_column
from domainbridge.jobs.options import FileOptions
from domainbridge.wording import listed, quoted


def has_domain_column(options: FileOptions) -> bool:
    if bool(options.domain) != bool(options.target):
        raise InputError(
            "Give --domain and --target together: the column, and its value in the target's rows."
        )
    return bool(options.domain)


def split_domains(table: Table, options: FileOptions) -> tuple[Table, Table]:
    """Return the source and the target in `table`. Their rows keep the numbers that they have in the file."""
    column, wanted = _column(table, options), _target_values([table], options)
    if (chosen := _is_among(column, wanted)).all():
        raise InputError(
            f"{table.name}: every row has {listed(wanted)} in {quoted(column.name)}, so none is left to learn from."
        )

    def part(rows: np.ndarray, verb: str) -> Table:
        return replace(_some(table, rows), name=f"{table.name} ({column.name} {verb} {' or '.join(wanted)})")

    return part(~chosen, "is not"), part(chosen, "is")


def target_runs(read: Callable[[], Iterator[Table]], options: FileOptions) -> Iterator[Table]:
    """Yield the runs that `read` yields, cut to the target's rows. A first reading finds the column's values."""
    wanted = _target_values(read(), options)
    for run in read():
        if (chosen := _is_among(_column(run, options), wanted)).any():
            yield _some(run, chosen)


def _column(table: Table, options: FileOptions) -> pd.Series:
    if not table.is_frame:
        raise InputError(f"{table.name} has no named columns, so it has none for --domain.")
    return table.rows[resolve_column(str(options.domain), list(table.rows.columns), table.name)]


def _target_values(runs: Iterable[Table], options: FileOptions) -> list[str]:
    """Return the values in ``--target``, all of which some row must have. A comma may be part of one."""
    known: dict[str, str] = {}
    for run in runs:
        column = _column(run, options)
        known |= {_key(spelling): spelling for spelling in distinct_text(column)[0]}
    wanted = [
        part for item in options.target for part in ([item] if _key(item) in known else item.split(","))
    ]
    if strangers := [value for value in wanted if _key(value) not in known]:
        hint = nearest_hint(strangers[0], filter(None, list(known.values())[:1000]), "Its values are {}.")
        raise InputError(f"{run.name}: no row has {quoted(strangers[0])} in {quoted(column.name)}. {hint}")
    return wanted


def _is_among(column: pd.Series, values: list[str]) -> np.ndarray:
    (spellings, codes), keys = distinct_text(column), set(map(_key, values))
    return np.array([_key(spelling) in keys for spelling in spellings])[codes]


def _some(table: Table, rows: np.ndarray) -> Table:
    frame = table.rows[rows]
    frame.attrs["file"] = table.name
    return replace(table, rows=frame)


def _key(value: str) -> str:
    return value_key(value.removesuffix(" 00:00:00"))  # A sheet or Parquet stores a day with its midnight.
