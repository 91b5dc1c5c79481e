"""What differs between devices: where rows live, and the precision that they are worked on in."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import array_api_compat

from domainbridge.errors import InputError, import_extra
from domainbridge.numerics.arrays import Rows, is_lazy, like, namespace, on_host, to_numpy
from domainbridge.wording import quoted

_AUTOCAST_DEVICES = ("cpu", "cuda", "mps", "xpu")


def beside(rows: Rows, others: Rows) -> Rows:
    """`rows` where `others` are: in main memory, or on their device and in their precision."""
    if on_host(others) or is_lazy(others):
        return rows if on_host(rows) or is_lazy(rows) else to_numpy(rows)
    is_there = type(rows) is type(others) and array_api_compat.device(rows) == array_api_compat.device(others)
    return rows if is_there and rows.dtype == others.dtype else like(to_numpy(rows), others)


def has_float64(rows: Rows) -> bool:
    """Whether the device of `rows` has double precision, as Apple's GPUs have not."""
    if on_host(rows) or is_lazy(rows):
        return True
    xp = namespace(rows)
    try:
        xp.zeros(1, dtype=xp.float64, device=array_api_compat.device(rows))
    except (TypeError, RuntimeError):
        return False
    return True


@contextmanager
def without_autocast() -> Iterator[None]:
    """Suspend PyTorch's autocast, whose half-precision products are too coarse here; usable as a decorator."""
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            for device in filter(torch.is_autocast_enabled, _AUTOCAST_DEVICES):
                stack.enter_context(torch.autocast(device, enabled=False))
        yield


def require_device(device: str) -> None:
    """Refuse a PyTorch device that does not work, before any work is sent there."""
    torch = import_extra("torch", "torch", "--device needs PyTorch")
    try:
        torch.ones(1, device=device).cpu()
    except Exception as error:  # PyTorch raises a different type for each missing backend.
        reason = str(error).partition("\n")[0][:160].rstrip(".")
        raise InputError(
            f"Cannot use the device {quoted(device)}: {reason}. Leave out --device to use the CPU."
        ) from error
