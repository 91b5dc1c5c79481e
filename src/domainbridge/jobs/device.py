"""Running a fit on a GPU: the columns are planned on the CPU, and the matrices are copied over."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from domainbridge.errors import InputError, import_extra
from domainbridge.jobs.problem import Problem
from domainbridge.prepare.columns import plan_columns
from domainbridge.prepare.statistics import is_wide_and_empty
from domainbridge.wording import quoted


def device_mover(device: str) -> Callable[[np.ndarray], Any]:
    """Return a function that copies an array to a PyTorch device, after checking that the device works."""
    torch = import_extra("torch", "torch", "--device needs PyTorch")
    try:
        torch.ones(1, device=device).cpu()
    except Exception as error:  # PyTorch raises a different type for each missing backend.
        reason = str(error).partition("\n")[0][:160].rstrip(".")
        raise InputError(
            f"Cannot use the device {quoted(device)}: {reason}. Leave out --device to use the CPU."
        ) from error
    return lambda rows: torch.asarray(np.require(rows, np.float32, ["C", "W"]), device=device)


def on_device(problem: Problem, move: Callable[[np.ndarray], Any]) -> Problem:
    """Return the problem with its rows on a device, in single precision."""
    tables, plan = [*problem.sources, problem.target], None
    if isinstance(problem.target, pd.DataFrame):
        plan = plan_columns(problem.sources, [problem.target])
        tables = [plan(table) for table in tables]
    if is_wide_and_empty(tables):
        raise InputError(
            "These rows are wide and mostly empty, and stay sparse on the CPU. Leave out --device."
        )
    *sources, target = (move(table.toarray() if sparse.issparse(table) else table) for table in tables)
    return dataclasses.replace(problem, sources=sources, target=target, plan=plan)
