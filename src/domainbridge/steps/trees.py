"""Gradient-boosted trees as a row map. LightGBM evaluates them, from a text that is written here."""

from __future__ import annotations

import re
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import sparse

from domainbridge.numerics.arrays import Array, Rows, like
from domainbridge.numerics.saveable import saveable
from domainbridge.numerics.selection import gather_rows
from domainbridge.numerics.threads import in_threads

#: The fields of LightGBM's model text that prediction needs. The others, such as each column's extremes and
#: each leaf's count of rows, would tell of the training rows.
_FIELDS = {
    "num_leaves": np.int32,
    "num_cat": np.int32,
    "split_feature": np.int32,
    "threshold": np.float64,
    "decision_type": np.int8,
    "left_child": np.int32,
    "right_child": np.int32,
    "leaf_value": np.float64,
    "cat_boundaries": np.int32,
    "cat_threshold": np.uint32,
}
_OF_SPLITS = ("split_feature", "threshold", "decision_type", "left_child", "right_child")
_THREAD_ROWS = 1024
#: LightGBM takes each row through every tree. Many rows go twice as fast through as many as stay in the cache.
_CACHED_TREES = 128


def as_lightgbm_rows(rows: Rows) -> Rows:
    """It takes SciPy's sparse matrices, and warns of its sparse arrays."""
    return sparse.csr_matrix(rows) if sparse.issparse(rows) else rows


@saveable("trees", "width", "n_outputs", "fields")
class Trees:
    """The sum of the trees' leaves, a column for each output. Rows keep their gaps and category codes."""

    width: int
    n_outputs: int
    #: Each of `_FIELDS`, for all trees in a row.
    fields: dict[str, Array]

    @classmethod
    def of(cls, booster: Any) -> Trees:
        text = booster.model_to_string().partition("end of trees")[0]
        fields = {
            name: np.array(" ".join(re.findall(rf"\n{name}=(.*)", text)).split(), kind)
            for name, kind in _FIELDS.items()
        }
        return cls(booster.num_feature(), booster.num_model_per_iteration(), fields)

    def __call__(self, rows: Rows) -> Rows:
        host = as_lightgbm_rows(gather_rows(rows))
        if host.shape[1] != self.width:
            raise ValueError(f"the trees take {self.width} columns, not {host.shape[1]}")
        if not host.shape[0]:
            return like(np.empty((0, self.n_outputs)), rows)
        boosters = self._boosters

        def predict(start: int) -> Array:
            # LightGBM's thread count belongs to the whole process, so the rows are shared out here.
            part = host[start : start + _THREAD_ROWS]
            blocks = (each.predict(part, raw_score=True, num_threads=1) for each in boosters)
            return reduce(np.add, blocks).reshape(-1, self.n_outputs)

        starts = range(0, host.shape[0], _THREAD_ROWS)
        return like(np.concatenate(list(in_threads(predict, starts, fewest=2))), rows)

    @cached_property
    def _boosters(self) -> list[Any]:
        """One for each block of rounds. Threads that asked one booster for different rounds would get each other's."""
        trees = self._checked_trees()
        step = max(_CACHED_TREES // self.n_outputs, 1) * self.n_outputs
        return [self._booster_of(trees[start : start + step]) for start in range(0, len(trees), step)]

    def _booster_of(self, trees: list[dict[str, list[Any]]]) -> Any:
        from lightgbm import Booster

        lines = [
            f"tree\nversion=v4\nnum_class={self.n_outputs:d}\nnum_tree_per_iteration={self.n_outputs:d}",
            f"label_index=0\nmax_feature_idx={self.width - 1:d}",
            "feature_names=" + " ".join(f"x{column}" for column in range(self.width)),
            "feature_infos=" + " ".join(["none"] * self.width),
        ]
        for number, tree in enumerate(trees):
            lines.append(f"\nTree={number}")
            lines.extend(f"{name}={' '.join(map(repr, values))}" for name, values in tree.items())
        return Booster(model_str="\n".join([*lines, "\n\nend of trees\n"]))

    def _checked_trees(self) -> list[dict[str, list[Any]]]:
        """Each tree's fields. LightGBM trusts its text, so a damaged one would crash the process or never end."""
        fields = {name: self.fields[name].astype(kind, casting="equiv") for name, kind in _FIELDS.items()}
        leaves, sets = (fields[name].astype(np.int64) for name in ("num_leaves", "num_cat"))
        _require(len(leaves) == len(sets) > 0 and self.n_outputs > 0 and len(leaves) % self.n_outputs == 0)
        _require(leaves.min() > 0 and sets.min() >= 0 and all(each.ndim == 1 for each in fields.values()))
        counts = dict.fromkeys(_OF_SPLITS, leaves - 1) | dict.fromkeys(("num_leaves", "num_cat"), leaves**0)
        counts |= {"leaf_value": leaves, "cat_boundaries": sets + (sets > 0)}
        _require(all(len(fields[name]) == count.sum() for name, count in counts.items()))
        bounds, ends = fields["cat_boundaries"], counts["cat_boundaries"].cumsum()
        counts["cat_threshold"] = np.r_[0, bounds][ends] * (sets > 0)
        _require(len(fields["cat_threshold"]) == counts["cat_threshold"].sum())
        owner = np.repeat(np.arange(len(sets)), counts["cat_boundaries"])
        _require((bounds >= 0).all() and (np.diff(bounds)[np.diff(owner) == 0] >= 0).all())
        self._check_splits(fields, leaves, sets)
        values = {name: each.tolist() for name, each in fields.items()}
        starts = {name: [0, *count.cumsum().tolist()] for name, count in counts.items()}
        return [
            {name: values[name][starts[name][tree] : starts[name][tree + 1]] for name in _FIELDS}
            for tree in range(len(leaves))
        ]

    def _check_splits(self, fields: dict[str, Array], leaves: Array, sets: Array) -> None:
        owner = np.repeat(np.arange(len(leaves)), leaves - 1)
        node = np.arange(len(owner)) - np.searchsorted(owner, owner)
        for child in (fields["left_child"], fields["right_child"]):
            # A negative child is a leaf. Any other comes after its parent, so every path ends.
            _require(
                np.where(child < 0, ~child < leaves[owner], (node < child) & (child < leaves[owner] - 1))
            )
        _require((fields["split_feature"] >= 0) & (fields["split_feature"] < self.width))
        threshold, is_category = fields["threshold"], fields["decision_type"] % 2 == 1
        _require(((threshold >= 0) & (threshold < sets[owner]))[is_category])
        _require(np.isfinite(fields["leaf_value"]).all() and not np.isnan(threshold).any())


def _require(condition: Any) -> None:
    if not np.all(condition):
        raise ValueError("its trees are damaged")
