"""The error that means "the input needs fixing", as opposed to a fault in the library."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Bad data, file or setting. The message names the input, the fault and the remedy."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional library, or give the line that installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f'{purpose}: pip install "domainbridge[{extra}]"') from error
