"""The parameters that several methods share. Each has one meaning, and a method overrides only its range."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

from domainbridge.data.task import Task
from domainbridge.encode.column_kinds import KINDS
from domainbridge.methods.heads import CLASSIFIER
from domainbridge.methods.rules import COUNT, FRACTION, NON_NEGATIVE, POSITIVE, WHOLE, Rule, one_of

SHARED_RULES: dict[str, Rule] = {
    "preprocess": one_of("auto", None),
    "target_labels": one_of("auto", "train", "ignore"),
    "column_kinds": one_of(None)
    | Rule(
        f"a dict from column names to kinds ({', '.join(map(repr, KINDS))})",
        lambda x: isinstance(x, Mapping) and all(kind in KINDS for kind in x.values()),
    ),
    "encoder": one_of(None)
    | Rule(
        '"auto", or the name or folder of a pretrained model as a string, or a list of those',
        lambda x: all(isinstance(each, str) for each in (x if isinstance(x, list | tuple) else [x])),
    ),
    "classifier": CLASSIFIER,
    "n_components": COUNT | one_of("auto"),
    "max_iter": COUNT,
    "tol": NON_NEGATIVE,
    "random_state": WHOLE,
    "kernel": one_of("linear", "rbf"),
    "gamma": POSITIVE | one_of("auto"),
    "n_landmarks": COUNT,
    "n_neighbours": COUNT,
    "label_weight": FRACTION,
    "balance": FRACTION,
    "ridge": POSITIVE,
    **dict.fromkeys(("alignment", "smoothness", "sparsity", "low_rank", "noise"), NON_NEGATIVE),
}
#: A method that penalises dual coefficients has a third model, on the rows themselves.
DUAL_RULES: dict[str, Rule] = {"kernel": one_of("linear", "rbf", "primal")}


class KernelMethod(Protocol):
    kernel: str
    gamma: float | str
    n_landmarks: int
    random_state: int


def component_count(asked: int | str, usual: int, task: Task) -> int:
    """What "auto" means: the method's usual size, but two a class where there are many classes."""
    return max(usual, 2 * task.n_classes) if isinstance(asked, str) else int(asked)
