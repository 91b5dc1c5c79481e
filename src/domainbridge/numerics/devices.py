"""Checking a PyTorch device before any work is sent there."""

from domainbridge.errors import InputError, import_extra
from domainbridge.wording import quoted


def require_device(device: str) -> None:
    torch = import_extra("torch", "torch", "--device needs PyTorch")
    try:
        torch.ones(1, device=device).cpu()
    except Exception as error:  # PyTorch raises a different type for each missing backend.
        reason = str(error).partition("\n")[0][:160].rstrip(".")
        raise InputError(
            f"Cannot use the device {quoted(device)}: {reason}. Leave out --device to use the CPU."
        ) from error
