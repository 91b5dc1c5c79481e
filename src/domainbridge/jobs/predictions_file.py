"""The lines of a predictions file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from domainbridge.assess.judge import Judge, decision_of
from domainbridge.encode.names import value_key
from domainbridge.errors import InputError
from domainbridge.numerics.arrays import Array
from domainbridge.wording import quoted


def prediction_table(ids: pd.DataFrame, columns: Mapping[str, Array], novelty: Array | None) -> pd.DataFrame:
    """The ids, a judge's columns and the novelty. The probabilities, of which there may be many, come last."""
    last = {name: values for name, values in columns.items() if name.startswith("p_")}
    columns = {name: values for name, values in columns.items() if name not in last}
    columns |= ({} if novelty is None else {"novelty": novelty.astype(np.float64).round(5)}) | last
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


def with_rule(model: Any, judge: Judge) -> Any:
    """The model with any threshold, so that its file predicts the rows of the target as this job did."""
    decision = decision_of(judge)
    if decision is None or decision.threshold is None:
        return model
    rule = {"positive": model.classes_.tolist()[decision.positive], "threshold": decision.threshold}
    return model.with_intakes(lambda intake: replace(intake, layout=(intake.layout or {}) | {"rule": rule}))


def with_saved_rule(model: Any, choices: dict[str, Any], notes: dict[str, None]) -> dict[str, Any]:
    """The user's choices, completed by the rule that the model was saved with."""
    rule, positive = getattr(model, "rule_", None), choices.get("positive")
    if not rule or (positive is not None and value_key(positive) != value_key(rule["positive"])):
        return choices
    if choices.get("threshold") is not None or choices.get("cost") is not None:
        return choices | {"positive": rule["positive"]}
    name, threshold = quoted(rule["positive"]), rule["threshold"]
    notes[f"As when the model was saved, {name} is predicted from a probability of {threshold:.3g}."] = None
    return choices | rule
