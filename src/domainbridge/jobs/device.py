"""Running a fit on a GPU: the columns are planned on the CPU, and the matrices are copied over."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from domainbridge.data.task import Task
from domainbridge.encode.statistics import is_wide_and_empty
from domainbridge.errors import InputError
from domainbridge.numerics.arrays import to_numpy
from domainbridge.numerics.devices import require_device


def device_mover(device: str) -> Callable[[np.ndarray], Any]:
    """Return a function that copies an array to a PyTorch device, after checking that the device works."""
    require_device(device)
    import torch

    return lambda rows: torch.asarray(np.require(rows, np.float32, ["C", "W"]), device=device)


def on_device(task: Task, move: Callable[[np.ndarray], Any]) -> Task:
    """Return a task that has been read with its rows on a device, in single precision."""
    if is_wide_and_empty([each.rows for each in task.each]):
        raise InputError(
            "These rows are wide and mostly empty, and stay sparse on the CPU. Leave out --device."
        )
    return task.with_rows({each.id: move(to_numpy(each.rows)) for each in task.each})
