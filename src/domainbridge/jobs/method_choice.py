"""From ``--method`` and ``--set`` to an estimator, which may depend on the kind of label."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from domainbridge.data.task import Task
from domainbridge.errors import InputError
from domainbridge.jobs.options import TableOptions
from domainbridge.methods.catalogue import find_method, make_for_task


@dataclass(frozen=True)
class MethodChoice:
    """It refuses a wrong name or parameter at once, before any file is read."""

    name: str
    parameters: Mapping[str, Any]

    def __post_init__(self) -> None:
        if "target_labels" in self.parameters:
            raise InputError("Use --target-labels, not --set, to say what the target's labels are for.")
        errors = []
        for kind in find_method(self.name).tasks:
            try:
                make_for_task(kind, self.name, **self.parameters)
            except InputError as error:
                errors.append(error)
            else:
                return
        raise errors[0]

    def reading(self, options: TableOptions | None) -> TableOptions:
        """Return the options, in which a regressor stands for ``--task regression``."""
        options, is_regressor = options or TableOptions(), find_method(self.name).tasks == ("regression",)
        return replace(options, task="regression") if is_regressor and not options.task else options

    def unfitted(self, task: Task) -> Any:
        return make_for_task(task.outcome.kind, self.name, **self.parameters)
