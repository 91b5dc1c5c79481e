"""Fitted state as JSON with its arrays set aside, and back. Only types on a closed list are built."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from domainbridge import steps
from domainbridge.errors import InputError
from domainbridge.methods.catalogue import EVERY_METHOD, Entry, find_method
from domainbridge.numerics.arrays import Array
from domainbridge.numerics.saveable import SAVEABLE

# A type joins the list when its module is imported.
for _module in pkgutil.iter_modules(steps.__path__):
    import_module(f"{steps.__name__}.{_module.name}")


def own_method(value: Any) -> Entry | None:
    """The catalogue's entry, if `value` is one of its methods and no subclass."""
    named = (entry for entry in EVERY_METHOD if entry.class_name == type(value).__name__)
    return next((entry for entry in named if entry.load() is type(value)), None)


class Encoder:
    """Turns fitted state into JSON, setting its arrays aside."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self.holds: dict[str, None] = {}
        self._names: dict[int, str] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.ndarray) and value.dtype.kind in "UO":
            return {"texts": self.encode(value.tolist()), "objects": value.dtype.kind == "O"}
        if isinstance(value, np.ndarray):
            name = self._names.setdefault(id(value), f"array{len(self._names)}")
            self.arrays[name] = value
            return {"array": name}
        if sparse.issparse(value):
            return {"csr": self.encode([value.data, value.indices, value.indptr, value.shape])}
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": self.encode(list(value))}
        if isinstance(value, Mapping | pd.Series):
            pairs = dict(value)
            return {"keys": self.encode(list(pairs)), "values": self.encode(list(pairs.values()))}
        if (entry := own_method(value)) is not None:  # a method as another's parameter
            return {"method": entry.name, "parameters": self.encode(value.get_params(deep=False))}
        return self._encode_part(value)

    def _encode_part(self, part: Any) -> Any:
        kind, attributes = SAVEABLE.get(name := getattr(part, "stored_as", ""), (None, {}))
        if kind is not type(part):
            raise InputError(
                f"a model that holds a {type(part).__name__} cannot be saved, because loading it could run code; "
                "use plain parameter values and a learner by name, such as classifier='logistic' or regressor='trees'"
            )
        self.holds.update(dict.fromkeys(getattr(part, "holds", ())))
        given = {field: self.encode(getattr(part, attribute)) for field, attribute in attributes.items()}
        return {"part": name, "fields": given}


def decode(value: Any, array: Callable[[str], Array]) -> Any:
    match value:
        case list():
            return [decode(item, array) for item in value]
        case {"array": name}:
            return array(name)
        case {"texts": texts, "objects": objects}:
            return np.array(texts, dtype=object if objects else str)
        case {"csr": parts}:
            *contents, shape = decode(parts, array)
            matrix = sparse.csr_array(tuple(contents), shape=shape)
            matrix.check_format(full_check=True)
            return matrix
        case {"tuple": items}:
            return tuple(decode(items, array))
        case {"keys": keys, "values": values}:
            return dict(zip(decode(keys, array), decode(values, array), strict=True))
        case {"part": name, "fields": given}:
            kind, attributes = SAVEABLE[name]
            return kind(**{attributes[field]: decode(item, array) for field, item in given.items()})
        case {"method": name, "parameters": parameters}:
            return find_method(name).load()(**decode(parameters, array))
        case dict():
            raise ValueError(f"unknown entry {list(value)}")
    return value
