"""Columns whose cells are vectors, such as embeddings."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd


def spread_vectors(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the table with each column of equally long lists of numbers as ``name[0]``, ``name[1]`` and so on."""
    nested = (at for at, dtype in enumerate(frame.dtypes) if dtype == object or dtype.type is list)  # noqa: E721
    blocks = {at: block for at in nested if (block := _block(frame.iloc[:, at])) is not None}
    if not blocks:
        return frame
    spread = pd.concat(
        [frame.iloc[:, np.setdiff1d(range(frame.shape[1]), list(blocks))], *blocks.values()], axis=1
    )
    spread.attrs = frame.attrs
    return spread


def _block(column: pd.Series) -> pd.DataFrame | None:
    filled = column.notna().to_numpy()
    if not filled.any() or not _is_vector(column.iloc[filled.argmax()]):
        return None
    try:
        vectors = np.array(column[filled].tolist(), np.float64)
    except (TypeError, ValueError):  # They differ in length.
        return None
    block = np.full((len(column), vectors.shape[1]), np.nan)
    block[filled] = vectors
    return pd.DataFrame(block, column.index, [f"{column.name}[{at}]" for at in range(block.shape[1])])


def _is_vector(cell: Any) -> bool:
    return (
        isinstance(cell, list | tuple | np.ndarray)
        and len(cell) > 0
        and isinstance(cell[0], int | float | np.number)
    )
