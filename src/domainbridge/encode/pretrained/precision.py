"""Running a network as fast as this CPU allows, without changing its features."""

from __future__ import annotations

import platform
from collections.abc import Callable

import numpy as np
import torch

#: The least cosine between features in bfloat16 and in float32 at which bfloat16 is used.
AGREEMENT = 0.999
_TYPICAL_ROWS = 256


class _PackedLinear(torch.nn.Module):
    """A linear layer whose weights are laid out for oneDNN once, and not again for every product."""

    def __init__(self, layer: torch.nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach().to(dtype), _TYPICAL_ROWS)
        self.bias = None if layer.bias is None else layer.bias.detach().to(dtype)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        rows = rows.to(self.weight.dtype)
        return torch.ops.mkldnn._linear_pointwise(rows, self.weight, self.bias, "none", [], "")


def has_bfloat16() -> bool:
    """Whether the CPU multiplies bfloat16 itself. Where it is emulated, it is slower than float32."""
    return torch.cpu._is_avx512_bf16_supported()


def speed_up(
    model: torch.nn.Module, probe: Callable[[torch.dtype], np.ndarray], *, exact: bool
) -> torch.dtype:
    """Change a model's linear layers to the fastest form that keeps the features of `probe`, and return its type.

    The sums between layers stay in float32, which halves the error of bfloat16.
    """
    expected = probe(torch.float32)
    if platform.machine().lower() not in ("x86_64", "amd64") or not torch.backends.mkldnn.is_available():
        return torch.float32
    layers = [
        (parent, name, layer)
        for parent in model.modules()
        for name, layer in parent.named_children()
        if type(layer) is torch.nn.Linear
    ]
    for dtype in (torch.bfloat16, torch.float32):
        try:
            if dtype is torch.bfloat16 and (exact or not has_bfloat16()):
                continue
            for parent, name, layer in layers:
                setattr(parent, name, _PackedLinear(layer, dtype))
            if np.vecdot(probe(dtype), expected).min() >= AGREEMENT:
                return dtype
        except (AttributeError, RuntimeError):  # The model uses its weights directly, or PyTorch has changed.
            continue
    for parent, name, layer in layers:
        setattr(parent, name, layer)
    return torch.float32
