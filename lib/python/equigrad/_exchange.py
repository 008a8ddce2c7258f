"""Tensors as other code's memory."""

from __future__ import annotations

from . import _conversion
from ._device import Device
from ._tensor import Tensor


def copy_to(x: Tensor, device: Device) -> Tensor:
    return _conversion.tensor(x.numpy(), device=device).astype(x.dtype)
