"""The closed list of types that a model file may hold, and their names there."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, TypeVar, dataclass_transform

Part = TypeVar("Part", bound=type)

#: From a name in the file to the type, and from the names of its fields there to its attributes.
SAVEABLE: dict[str, tuple[type, dict[str, str]]] = {}


@dataclass_transform(frozen_default=True)
def saveable(name: str, *stored: str) -> Callable[[Part], Part]:
    """Make a frozen dataclass that model files may hold as `name`, with its fields, in order, as `stored`.

    These names are the file format, and stay when Python's change. A part that stores anything of the
    user's beyond statistics names that in a ``holds`` tuple of phrases.
    """

    def register(part: Any) -> Any:
        part = dataclass(frozen=True)(part)
        attributes = dict(zip(stored, (field.name for field in fields(part) if field.init), strict=True))
        if SAVEABLE.setdefault(name, (part, attributes))[0].__module__ != part.__module__:
            raise TypeError(f"two saveable types are named {name}")
        part.stored_as = name
        return part

    return register
