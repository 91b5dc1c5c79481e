"""Arrow's types as flat columns of a frame: embeddings and structs spread out, and no value rounded."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from domainbridge.errors import InputError
from domainbridge.io.plain_numbers import EXACT_BELOW
from domainbridge.io.table import Request, refuse_repeated_names
from domainbridge.numerics.memory import require_memory
from domainbridge.wording import quoted

_DTYPES = {
    pa.large_string(): pd.StringDtype("pyarrow"),
    # As floats, which pandas makes of a column with gaps, long ids would be rounded.
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
}
_SPARK_VECTOR = {"type", "size", "indices", "values"}

Columns = Iterator[tuple[str, Any]]


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Convert flat columns. Each text comes in one piece, or every later look at it would join its chunks."""
    if len(table.to_batches()) > 1:
        columns = [
            each.combine_chunks() if each.type == pa.large_string() else each for each in table.columns
        ]
        table = pa.table(columns, table.column_names)
    return table.to_pandas(types_mapper=_DTYPES.get)


class ArrowColumns:
    """Converts one table's batches, all in the same way. `categorical` names what the writer declared so."""

    def __init__(self, request: Request, categorical: set[str]) -> None:
        self.request, self.categorical = request, categorical
        self.notes: list[str] = []
        #: How many columns each list is spread over, or 0 if it is text. The source's columns tell first.
        self.widths: dict[str, int] = dict.fromkeys(request.columns, 0)
        self.widths |= Counter(name[: name.rindex("[")] for name in request.columns if "[" in name)

    def table(self, columns: dict[str, pa.Array], first_row: int) -> pa.Table:
        names = list(columns)
        convertible = set(self.request.convertible(names))
        flat = [
            pair
            for at, name in enumerate(names)
            for pair in self._flat(name, columns[name], first_row, as_text=at not in convertible)
        ]
        if not flat:  # Nothing but null lists so far.
            return pa.table(columns).select([])
        names = [name for name, _ in flat]
        refuse_repeated_names(names, self.request.name)
        return pa.table(
            [each.dictionary_encode() if name in self.categorical else each for name, each in flat], names
        )

    def _flat(self, name: str, column: Any, first_row: int, *, as_text: bool) -> Columns:
        column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        if isinstance(column.type, pa.BaseExtensionType) and pa.types.is_nested(column.type.storage_type):
            column = column.storage
        if getattr(column.type, "extension_name", "").startswith("pandas."):  # A Period is stored as a count.
            column = pa.array(column.to_pandas().astype("string"))
        kind = column.type
        if pa.types.is_struct(kind) and {field.name for field in kind} == _SPARK_VECTOR:
            column = _dense_vectors(column)
        if pa.types.is_dictionary(kind):
            yield from self._flat(name, column.dictionary_decode(), first_row, as_text=as_text)
        elif pa.types.is_string(kind) or pa.types.is_string_view(kind):
            yield name, column.cast(pa.large_string())
        elif pa.types.is_decimal(kind):
            yield name, _exact_decimals(column, as_text=as_text)
        elif pa.types.is_struct(column.type) and not as_text:
            for field, child in zip(kind, column.flatten(), strict=True):
                yield from self._flat(f"{name}.{field.name}", child, first_row, as_text=False)
        elif _holds_numbers(column.type) and not as_text and (width := self._width(name, column)):
            yield from self._spread(name, column, width, first_row)
        elif pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType) or "binary" in str(kind):
            yield name, pa.array(map(_text, column.to_pylist()), pa.large_string(), size=len(column))
        else:
            yield name, column

    def _width(self, name: str, column: pa.Array) -> int:
        """Return the length that nearly all lists have, as in an embedding, or 0 if they have none."""
        if name not in self.widths:
            lengths = _lengths(column)
            if pa.types.is_fixed_size_list(column.type):
                self.widths[name] = column.type.list_size
            elif not lengths.any():
                return -1
            else:
                counts = np.bincount(lengths[lengths > 0])
                # Lists of whole numbers, such as tokens or tags, often differ in length by design.
                share = 1 if pa.types.is_integer(column.type.value_type) else 0.9
                self.widths[name] = int(counts.argmax()) if counts.max() >= share * counts.sum() else 0
                if not self.widths[name]:
                    self.notes.append(
                        f"{self.request.name}: the lists in {quoted(name)} differ in length, so it is read as text."
                    )
        return self.widths[name]

    def _spread(self, name: str, column: pa.Array, width: int, first_row: int) -> Columns:
        """A list that is null or empty is a gap in each column. A width of -1 is not known yet."""
        lengths = _lengths(column)
        if (odd := (lengths != width) & (lengths > 0)).any():
            raise InputError(
                f"{self.request.name}, column {quoted(name)}, row {first_row + odd.argmax()}: the list has "
                f"{lengths[odd][0]:,} values where {width:,} are expected. Mend it, or give --ignore."
            )
        values, gaps = pc.list_flatten(column), lengths == 0
        starts = np.cumsum(lengths) - lengths
        for at in range(width):
            cells = values.take(pa.array(starts + at, mask=gaps))
            yield from self._flat(f"{name}[{at}]", cells, first_row, as_text=False)


def _holds_numbers(kind: pa.DataType) -> bool:
    """Say whether a type is a list of numbers, or of such lists."""
    if not pa.types.is_nested(kind) or not hasattr(kind, "value_type"):
        return False
    tests = (
        pa.types.is_floating,
        pa.types.is_integer,
        pa.types.is_boolean,
        pa.types.is_decimal,
        _holds_numbers,
    )
    return any(test(kind.value_type) for test in tests)


def _exact_decimals(column: pa.Array, *, as_text: bool) -> pa.Array:
    """Return floats, or text if that keeps more, as with long ids. Arrow's direct cast rounds loosely."""
    text = column.cast(pa.large_string())
    numbers = text.cast(pa.float64())
    return text if as_text or (pc.max(pc.abs(numbers)).as_py() or 0) >= EXACT_BELOW else numbers


def _lengths(column: pa.Array) -> np.ndarray:
    return pc.list_value_length(column).fill_null(0).to_numpy().astype(np.int64)


def _dense_vectors(column: pa.StructArray) -> pa.Array:
    """Turn Spark's vectors, each either dense or a size with indices and values, into plain lists."""
    sizes, indices, values = (pc.struct_field(column, name) for name in ("size", "indices", "values"))
    stored, sparse = _lengths(values), _lengths(indices) > 0
    lengths = np.maximum(sizes.fill_null(0).to_numpy(), stored)
    require_memory(8 * lengths.sum(), "Spreading out sparse vectors")
    offsets = np.append(0, np.cumsum(lengths))
    places = np.arange(stored.sum()) - np.repeat(np.cumsum(stored) - stored, stored)
    places[np.repeat(sparse, stored)] = pc.list_flatten(indices).to_numpy()
    dense = np.zeros(offsets[-1])
    dense[places + np.repeat(offsets[:-1], stored)] = pc.list_flatten(values).to_numpy(zero_copy_only=False)
    return pa.LargeListArray.from_arrays(offsets, dense)


def _text(cell: Any) -> str | None:
    if isinstance(cell, bytes):  # Hive and Impala store text without saying so.
        return cell.decode(errors="backslashreplace")
    return None if cell is None else str(cell)
