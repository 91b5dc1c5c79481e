"""Passes over rows in bounded chunks: the one place that knows about Dask.

A chunk function receives a NumPy, CSR or device array, followed by the matching slice of each
aligned array, already on the same device. An aligned None stays None. In main memory, chunks run
in several threads, unless the function's `is_thread_safe` is False. Results are combined in order.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, nullcontext
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from domainbridge.numerics.arrays import Array, Rows, is_lazy, like, namespace, on_host, to_numpy
from domainbridge.numerics.devices import without_autocast
from domainbridge.numerics.memory import require_memory
from domainbridge.numerics.threads import in_threads

#: Tables with more columns than this are kept sparse if they are mostly empty.
WIDE = 2000
#: Up to this many columns, a row's length says too much about its class to be normalised away.
NARROW = 32

_HOST_ENTRIES = 2**20
_DEVICE_ENTRIES = 2**26
_SPARSE_ROWS = 2**15
_FAN_IN = 8


def chunk_slices(rows: Rows, width: int | None = None) -> list[slice]:
    """Slices of bounded size, for work that makes `width` numbers a row (default: the rows' own)."""
    count = rows.shape[0]
    if width is None and sparse.issparse(rows) and rows.shape[1] > WIDE:
        step = _SPARSE_ROWS
    else:
        on_gpu = "cuda" in str(getattr(rows, "device", "")).lower()
        entries = _DEVICE_ENTRIES if on_gpu else _HOST_ENTRIES
        step = max(256, entries // max(width or rows.shape[1], 64))
    return [slice(start, min(start + step, count)) for start in range(0, max(count, 1), step)]


def _cut(arrays: Sequence[Any], part: slice) -> tuple[Any, ...]:
    return tuple(None if each is None else each[part, ...] for each in arrays)


def _results(
    function: Callable[..., Any], rows: Rows, aligned: Sequence[Any], parts: list[slice]
) -> Generator[Any, None, None]:
    def run(part: slice) -> Any:
        chunk, *others = (rows, *aligned) if len(parts) == 1 else _cut((rows, *aligned), part)
        with nullcontext() if on_host(chunk) else without_autocast():
            return function(
                chunk, *(like(each, chunk) if isinstance(each, np.ndarray) else each for each in others)
            )

    may_share = on_host(rows) and getattr(function, "is_thread_safe", True)
    yield from in_threads(run, parts) if may_share else map(run, parts)


def _lazy_calls(
    run: Callable[..., Any], function: Any, rows: Rows, aligned: Sequence[Any], width: int | None
) -> list[Any]:
    from dask import delayed

    # Wrapped once, so that the arrays it holds are sent to each worker once.
    shared = delayed(function, traverse=False)
    spans = pairwise(np.cumsum([0, *rows.chunks[0]]))
    return [
        delayed(run)(shared, block, *_cut(aligned, slice(start, stop)), width=width)
        for block, (start, stop) in zip(rows.rechunk({1: -1}).to_delayed().ravel(), spans, strict=True)
    ]


def _add(*terms: Any) -> Any:
    if isinstance(terms[0], tuple):
        return tuple(_add(*parts) for parts in zip(*terms, strict=True))
    return sum(terms[1:], start=terms[0])


def _host_float64(term: Any) -> Any:
    if isinstance(term, tuple):
        return tuple(map(_host_float64, term))
    return to_numpy(term).astype(np.float64, copy=False)


def sum_rows(function: Callable[..., Any], rows: Rows, *aligned: Any, width: int | None = None) -> Any:
    """Add up `function` over chunks. It returns an array or a tuple of them; totals are NumPy float64."""
    if is_lazy(rows):
        from dask import delayed

        terms = _lazy_calls(sum_rows, function, rows, aligned, width)
        while len(terms) > 1:
            terms = [delayed(_add)(*terms[i : i + _FAN_IN]) for i in range(0, len(terms), _FAN_IN)]
        return terms[0].compute()
    with closing(_results(function, rows, aligned, chunk_slices(rows, width))) as results:
        return reduce(_add, map(_host_float64, results))


def map_rows(function: Callable[..., Any], rows: Rows, *aligned: Any, width: int | None = None) -> Rows:
    """Stack `function` over chunks. It returns one row (or value) for each row; Dask input stays lazy."""
    if is_lazy(rows):
        return _map_lazily(function, rows, aligned, width)
    parts = chunk_slices(rows, width)
    with closing(_results(function, rows, aligned, parts)) as results:
        return _stack_results(results, rows, parts)


def _stack_results(results: Iterator[Rows], rows: Rows, parts: list[slice]) -> Rows:
    first = next(results)
    if len(parts) == 1 or not isinstance(first, np.ndarray):
        return stack_rows([first, *results])
    if isinstance(rows, np.ndarray) and np.may_share_memory(first, rows):
        # Steps such as filling missing values hand most chunks back as they are, which needs no copy.
        every = [first, *results]
        same = all(_is_same_view(result, rows[part]) for result, part in zip(every, parts, strict=True))
        return rows if same else stack_rows(every)
    # Filled in place: stacking a list would hold the result twice.
    require_memory(first.nbytes / len(first) * rows.shape[0], f"working on {rows.shape[0]:,} rows")
    stacked = np.empty((rows.shape[0], *first.shape[1:]), first.dtype)
    stacked[parts[0]] = first
    for part, result in zip(parts[1:], results, strict=True):
        stacked[part] = result
    return stacked


def _is_same_view(one: Array, other: Array) -> bool:
    return one.__array_interface__ == other.__array_interface__


def _map_lazily(function: Any, rows: Rows, aligned: Sequence[Any], width: int | None) -> Rows:
    import dask.array

    probe = map_rows(function, *(np.zeros((1, *each.shape[1:]), each.dtype) for each in (rows, *aligned)))
    calls = _lazy_calls(map_rows, function, rows, aligned, width)
    return dask.array.concatenate(
        [
            dask.array.from_delayed(call, (count, *probe.shape[1:]), probe.dtype)
            for call, count in zip(calls, rows.chunks[0], strict=True)
        ]
    )


def stack_rows(parts: Sequence[Rows]) -> Rows:
    parts = [part for part in parts if part.shape[0]] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    if sparse.issparse(parts[0]):
        return sparse.vstack(parts, format="csr")
    if on_host(parts[0]):
        require_memory(sum(part.nbytes for part in parts), "joining the tables")
    return namespace(parts[0]).concat(list(parts), axis=0)
