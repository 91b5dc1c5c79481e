"""Parquet files on a Dask cluster. Workers read the features; only labels, ids and a sample come here."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
import pandas as pd

from domainbridge.encode.intake import Intake
from domainbridge.encode.names import match_names
from domainbridge.encode.plan import ColumnPlan
from domainbridge.errors import InputError, import_extra
from domainbridge.io.parquet import Piece, parquet_pieces
from domainbridge.io.reading import format_of, reading_errors
from domainbridge.io.table import Table
from domainbridge.jobs.column_matching import request_for
from domainbridge.jobs.features import separate_features
from domainbridge.jobs.identifiers import identify_rows
from domainbridge.jobs.inputs import File, Inputs, gather_inputs
from domainbridge.jobs.options import TableOptions
from domainbridge.wording import quoted

CONNECT_SECONDS = 10
# A word alone, such as "threads", would be looked up as a host.
_ADDRESS = re.compile(r"\w+://\S+|\S+:\d+")
_SAMPLED_PIECES = 8
_SAMPLE_ROWS = 20_000


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Run Dask work on the scheduler at `address` for the length of the block."""
    if not _ADDRESS.fullmatch(address):
        raise InputError(
            f"--scheduler takes the address of a Dask scheduler, as in tcp://host:8786; got {quoted(address)}. "
            "Leave it out to run on this machine's cores."
        )
    distributed = import_extra("distributed", "dask", "--scheduler needs Dask")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Give its address, as in tcp://host:8786."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=3 * CONNECT_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"The scheduler at {address} has no workers. Start some, and try again."
            ) from error
        try:
            yield
        except (distributed.KilledWorker, distributed.comm.CommClosedError, CancelledError) as error:
            raise InputError(
                f"The cluster at {address} stopped before the job was done ({type(error).__name__}). See its "
                "logs; workers that keep dying usually need more memory, or files with smaller row groups."
            ) from error


def read_lazy_inputs(sources: Sequence[File], target: File, options: TableOptions) -> Inputs:
    """Return inputs whose rows are Dask arrays, held by the workers."""
    import dask

    if options.domain or options.target:
        raise InputError("--scheduler takes the source and the target as separate files. Leave out --domain.")
    pieces, samples = zip(*(_open(file, options) for file in (*sources, target)), strict=True)
    features = separate_features(list(samples), options)
    intake = Intake.of_tables(features.rows[:-1], features.rows[-1:], features.kinds[-1], features.layout)
    plan = cast(ColumnPlan, intake.plan)
    if plan.encoded or options.encoder:
        raise InputError("Images and text are encoded on one machine. Leave out --scheduler.")
    if plan.text and plan.text.topics is None:
        raise InputError("A table of nothing but text stays sparse, on one machine. Leave out --scheduler.")
    label, ids = features.label, features.id_columns
    labels = [_gather(each, [label]).get(label) for each in pieces]
    identified = Table(samples[-1].name, _gather(pieces[-1], ids))
    features = dataclasses.replace(
        features,
        rows=list(
            dask.persist(*(intake.checked(_lazy_rows(each, plan), str(each[0].path)) for each in pieces))
        ),
        source_labels=labels[:-1],
        target_labels=labels[-1],
        ids=identify_rows(identified, ids),
    )
    inputs = gather_inputs(list(samples), features, options)
    return dataclasses.replace(inputs, task=dataclasses.replace(inputs.task, intakes=(intake, intake)))


def _open(file: File, options: TableOptions) -> tuple[list[Piece], Table]:
    """Return a file's pieces, and rows from across it to judge its columns by."""
    request = request_for(file, options)
    if format_of(request) != "parquet":
        raise InputError(
            f"--scheduler reads Parquet files or folders of them, and {request.name} is neither."
        )
    with reading_errors(request, "parquet"):
        if not (pieces := parquet_pieces(request.path)):
            raise InputError(
                f"{request.name} has no rows of data. Check that it was saved or exported whole."
            )
        chosen = pieces[:: -(-len(pieces) // _SAMPLED_PIECES)]
        frames = (piece.read() for piece in chosen)
        sample = pd.concat(
            [frame.iloc[:: -(-len(frame) * len(chosen) // _SAMPLE_ROWS)].copy() for frame in frames]
        )
    sample.attrs["file"] = request.name
    return pieces, Table(request.name, sample, typed=True)


def _gather(pieces: list[Piece], names: list[str]) -> pd.DataFrame:
    """Return those of the named columns that the files have, for every row."""
    found = match_names(names, pieces[0].columns)
    stored = [pieces[0].columns[place] for place in found.values()]
    if not stored:
        return pd.DataFrame(index=range(sum(piece.rows for piece in pieces)))
    return pd.concat([piece.read(stored)[stored] for piece in pieces]).set_axis(list(found), axis=1)


def _lazy_rows(pieces: list[Piece], plan: ColumnPlan) -> Any:
    import dask.array

    shared, width = dask.delayed(plan, traverse=False), len(plan.feature_columns)
    dtype = np.result_type(plan(pieces[0].read().iloc[:1]).dtype, np.float32)
    blocks = [dask.delayed(_planned)(dask.delayed(piece, traverse=False), shared, dtype) for piece in pieces]
    return dask.array.concatenate(
        [
            dask.array.from_delayed(block, (piece.rows, width), dtype)
            for block, piece in zip(blocks, pieces, strict=True)
        ]
    )


def _planned(piece: Piece, plan: ColumnPlan, dtype: np.dtype) -> np.ndarray:
    if not piece.path.exists():
        raise InputError(
            f"A worker cannot see {piece.path}. The files must be at the same path on every machine."
        )
    return np.ascontiguousarray(plan(piece.read()), dtype)
