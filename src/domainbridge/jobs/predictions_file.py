"""The lines of a predictions file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from domainbridge.errors import InputError
from domainbridge.numerics.arrays import Array
from domainbridge.wording import quoted


def prediction_table(ids: pd.DataFrame, columns: Mapping[str, Array]) -> pd.DataFrame:
    if clash := next((name for name in ids.columns if name in columns), None):
        raise InputError(
            f"The id column {quoted(clash)} is named like a column of the predictions. Rename it."
        )
    return pd.concat([ids, pd.DataFrame(columns, index=ids.index, copy=False)], axis=1)


def class_counts(lines: pd.DataFrame, outcome: Any) -> dict[Any, int]:
    """How many lines predict each class. A number has none."""
    if not hasattr(outcome, "names"):
        return {}
    counts = lines["prediction"].value_counts()
    return {name: int(counts.get(name, 0)) for name in outcome.names.tolist()}
