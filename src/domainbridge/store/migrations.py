"""Bringing the header of an older model file up to today's format. Arrays never change."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from domainbridge.methods.catalogue import find_method

Header = dict[str, Any]


def _part(name: str, **fields: Any) -> Header:
    return {"part": name, "fields": fields}


def _renamed(value: Any) -> Any:
    """Format 1 named each part as its Python class was named."""
    match value:
        case {"part": name, "fields": fields}:
            fields = {key.replace("sharpness", "inverse_temperature"): item for key, item in fields.items()}
            return _part(re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()) | {"fields": _renamed(fields)}
        case dict():
            return {key: _renamed(item) for key, item in value.items()}
        case list():
            return [_renamed(item) for item in value]
    return value


def _from_format_1(header: Header) -> Header:
    state, parameters = _renamed(header["state"]), header["parameters"]
    if header["method"] == "OptimalTransport":
        parameters.setdefault("debias", False)  # 0.1.0 had no such parameter, and never debiased.
    layout, intakes = state.pop("file_layout_", None), [state.pop("source_intake_"), state.pop("intake_")]
    for intake in intakes:
        intake["fields"]["layout"] = layout
        if plan := (intake["fields"]["plan"] or {}).get("fields"):
            plan["notation"] = _part("notation", decimal=plan.pop("decimal"))
            plan["indicators"] = {"tuple": [len(values["tuple"]) for values in plan["categories"]["values"]]}
    # The column plan made the indicators of categories itself; now it makes codes, and a step spreads them.
    features = state.pop("features_")
    for domain, steps in zip(features["keys"], features["values"], strict=True):
        plan = (intakes[domain < 0]["fields"]["plan"] or {}).get("fields")
        if plan and plan["indicators"]["tuple"]:
            spread = _part("one_hot", first=len(plan["numbers"]["tuple"]), counts=plan["indicators"])
            steps["fields"]["steps"]["tuple"].insert(0, spread)
    model = {
        "outcome": _part("classes", names=state.pop("classes_")),
        "intakes": {"tuple": intakes},
        "numbered": state.pop("numbered_"),
        "features": features,
        "heads": state.pop("heads_"),
        "digest": None,
        "novelty": None,
    }
    method = find_method(header["method"]).name
    return {"method": method, "parameters": parameters, "state": model | {"results": state}}


#: Each turns a header of its format into one of the next.
MIGRATIONS: dict[int, Callable[[Header], Header]] = {1: _from_format_1}
