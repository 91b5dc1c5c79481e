"""The parameters that several methods share. Each has one meaning, and a method overrides only its range."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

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


_KERNEL_DOC = """gamma : float or "auto"
    The "rbf" kernel is ``exp(-gamma * squared distance)`` between scaled rows. "auto" is one over the
    median squared distance.
n_landmarks, random_state : int
    The kernel is taken to this many rows, drawn with this seed. With all rows it is exact."""
_DUAL_DOC = """kernel : "linear", "rbf" or "primal"
    "linear" is exact without landmarks. "primal" projects the rows themselves, which is another model."""


@dataclass(eq=False, repr=False, kw_only=True)
class KernelMethod:
    """The parameters of a kernel. They are described where a subclass's docstring has {kernel} or {dual kernel}."""

    kernel: str = "linear"
    gamma: float | str = "auto"
    n_landmarks: int = 500
    random_state: int = 0

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__doc__:
            cls.__doc__ = (
                inspect.cleandoc(cls.__doc__)
                .replace("{kernel}", f'kernel : "linear" or "rbf"\n{_KERNEL_DOC}')
                .replace("{dual kernel}", f"{_DUAL_DOC}\n{_KERNEL_DOC}")
            )


def component_count(asked: int | str, usual: int, task: Task) -> int:
    """What "auto" means: the method's usual size, but two a class where there are many classes."""
    return max(usual, 2 * task.n_classes) if isinstance(asked, str) else int(asked)
