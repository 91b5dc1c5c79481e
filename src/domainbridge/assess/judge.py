"""The part of the checks that depends on what is predicted."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from domainbridge.assess.classes.decision import Decision
from domainbridge.assess.classes.judge import ClassJudge
from domainbridge.assess.findings import Diagnosis
from domainbridge.assess.predictor import Predictor
from domainbridge.assess.quantity.judge import QuantityJudge
from domainbridge.data.outcome import CLASSIFICATION, REGRESSION
from domainbridge.numerics.arrays import Array


class Judge(Protocol):
    def answers(self, outputs: Array) -> Array:
        """What is kept of a chunk of a model's outputs: for each row its coded prediction, and then any more."""

    def columns(self, answers: Array, given: Array | None = None) -> dict[str, Array]:
        """The columns of a predictions file. Rows with a coded label in `given` come back with that."""

    def diagnose(self, predictor: Predictor, answers: Array, *, random_labels: bool, full: bool) -> Diagnosis:
        """From the answers for every target row."""

    def error_scale(self, answers: Array) -> Array:
        """The standard deviation to expect of each row's loss. An audit draws more rows where it is large."""

    def pick_rows(self, predictor: Predictor, count: int) -> Array:
        """The unlabelled target rows most worth labelling, the best first."""


_JUDGES: dict[str, Callable[..., Judge]] = {CLASSIFICATION: ClassJudge.of, REGRESSION: QuantityJudge.of}


def judge_for(outcome: Any, source_labels: Array | None = None, **choices: Any) -> Judge:
    """`choices` are the user's `positive`, `threshold`, `cost` and `probabilities`, if given."""
    return _JUDGES[outcome.kind](outcome, source_labels, **choices)


def decision_of(judge: Judge) -> Decision | None:
    """The rule that turns probabilities into a class. A number has none."""
    return judge.decision if isinstance(judge, ClassJudge) else None
