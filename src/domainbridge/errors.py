"""What tells the user that the input needs fixing, as opposed to a fault in the library."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Bad data, file or setting. The message names the input, the fault and the remedy."""


class LeftOutWarning(UserWarning):
    """A fit leaves out some columns of a table. The message says which, why, and how to keep them."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional library, or give the line that installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f'{purpose}: pip install "domainbridge[{extra}]"') from error
