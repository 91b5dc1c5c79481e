"""One file that holds both domains, told apart by a column: ``--domain COLUMN --target VALUE``."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from domainbridge.encode.cells import distinct_text
from domainbridge.encode.names import nearest_hint, value_key
from domainbridge.errors import InputError
from domainbridge.io.table import Table
from domainbridge.jobs.column_matching import resolve_column
from domainbridge.jobs.options import TableOptions
from domainbridge.wording import listed, quoted


def split_domains(table: Table, options: TableOptions) -> tuple[Table, Table]:
    """Return the source and the target in `table`. Their rows keep the numbers that they have in the file."""
    if not table.is_frame:
        raise InputError(f"{table.name} has no named columns, so it has none for --domain.")
    name = resolve_column(str(options.domain), list(table.rows.columns), table.name)
    spellings, codes = distinct_text(table.rows[name])
    keys = np.array([_key(spelling) for spelling in spellings], dtype=object)
    known = set(keys)
    wanted = [
        part for item in options.target for part in ([item] if _key(item) in known else item.split(","))
    ]
    if strangers := [value for value in wanted if _key(value) not in known]:
        hint = nearest_hint(strangers[0], filter(None, spellings[:1000]), "Its values are {}.")
        raise InputError(f"{table.name}: no row has {quoted(strangers[0])} in {quoted(name)}. {hint}")
    chosen = np.isin(keys, [_key(value) for value in wanted])[codes]
    if chosen.all():
        raise InputError(
            f"{table.name}: every row has {listed(wanted)} in {quoted(name)}, so none is left to learn from."
        )

    def part(rows: np.ndarray, verb: str) -> Table:
        frame = table.rows[rows]
        frame.attrs["file"] = table.name
        return replace(table, name=f"{table.name} ({name} {verb} {' or '.join(wanted)})", rows=frame)

    return part(~chosen, "is not"), part(chosen, "is")


def _key(value: str) -> str:
    return value_key(value.removesuffix(" 00:00:00"))  # A sheet or Parquet stores a day with its midnight.
