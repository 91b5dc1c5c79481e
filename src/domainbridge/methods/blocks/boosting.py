"""Growing gradient-boosted trees with LightGBM, for classes or for a number."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from domainbridge.encode.plan import ColumnPlan
from domainbridge.numerics.arrays import Array, Rows
from domainbridge.numerics.cells import LEAST_ROWS
from domainbridge.numerics.maps import Linear, RowMap, chain
from domainbridge.numerics.threads import one_core
from domainbridge.steps.trees import Trees, as_lightgbm_rows

#: Below this many cells, LightGBM's threads cost more than they save.
_FEWEST_SHARED_CELLS = 100_000
_PATIENCE = 10


def category_columns(plan: ColumnPlan | None) -> range:
    """The columns that hold category codes, in rows as read."""
    return range(len(plan.numbers), len(plan.numbers) + len(plan.categories)) if plan else range(0)


def fit_trees(
    rows: Rows,
    labels: Array,
    n_classes: int | None = None,
    *,
    categories: Sequence[int] = (),
    weights: Array | None = None,
    held_out: Array | None = None,
    rounds: int = 100,
    seed: int = 0,
    **parameters: Any,
) -> RowMap:
    """A map to a logit for each class or, without `n_classes`, to one column of numbers.

    `rows` are dense or CSR, in main memory, with gaps as NaN and codes in the columns `categories`. Rows under
    the mask `held_out` are not trained on: growth stops at the round that predicts them best. `parameters`
    are LightGBM's. By default a leaf, and the span between two thresholds, cover `LEAST_ROWS` rows or more.
    """
    import lightgbm

    objective: dict[str, Any] = {"objective": "binary" if n_classes == 2 else "regression"}
    if n_classes and n_classes > 2:
        objective = {"objective": "multiclass", "num_class": n_classes}
    with one_core() as cores:
        settings = objective | {
            "min_data_in_leaf": LEAST_ROWS,
            "min_data_in_bin": LEAST_ROWS,
            "min_data_per_group": LEAST_ROWS * 10,
            "lambda_l2": 1.0,
            "num_threads": cores if rows.size >= _FEWEST_SHARED_CELLS else 1,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
            "seed": seed,
        }
        settings |= parameters
        training = lightgbm.Dataset(
            as_lightgbm_rows(rows),
            labels,
            weight=weights,
            categorical_feature=list(categories),
            params=settings,
        )
        checks = []
        if held_out is not None and held_out.any():
            training, *checks = (
                training.subset(np.flatnonzero(mask).tolist()) for mask in (~held_out, held_out)
            )
            settings["early_stopping_round"] = _PATIENCE
        booster = lightgbm.train(settings, training, rounds, valid_sets=checks, keep_training_booster=True)
    trees = Trees.of(booster)
    return chain(trees, Linear(np.array([[-0.5, 0.5]]))) if n_classes == 2 else trees
