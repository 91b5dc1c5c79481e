"""Reading a later file as a saved model's target was read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from domainbridge.encode.names import find_columns, match_names
from domainbridge.encode.notation import Notation
from domainbridge.errors import InputError
from domainbridge.io.reading import read_runs
from domainbridge.io.table import Table, numbered_names
from domainbridge.io.trimming import empty_rows
from domainbridge.jobs import column_matching
from domainbridge.jobs.features import refuse_infinities
from domainbridge.jobs.identifiers import identify_rows
from domainbridge.jobs.inputs import File
from domainbridge.jobs.number_cells import expected_notation, with_numbers_read
from domainbridge.jobs.options import FileOptions


class Run(NamedTuple):
    """Some consecutive rows of a file."""

    #: `row` and the id columns.
    ids: pd.DataFrame
    #: The model's columns.
    table: Any
    #: The cells of the label column, if the file has it, and of the column that tells batches apart.
    labels: pd.Series | None
    batches: pd.Series | None
