"""Tensors that are described rather than listed."""

from __future__ import annotations

import numpy as np

from .. import _core, _dtypes
from .._conversion import asarray, tensor
from .._device import DeviceLike, as_device
from .._dtypes import DTypeLike, as_dtype
from .._tensor import Operand, Shape, Tensor


def full(
    shape: Shape,
    fill_value: float | Tensor,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Tensor:
    """A tensor of one value, whose type follows the value's unless it is given."""
    device = as_device(device or (fill_value.device if isinstance(fill_value, Tensor) else None))
    wanted = None if dtype is None else as_dtype(dtype, device)
    if isinstance(fill_value, Tensor):
        return _core.broadcast(asarray(fill_value, wanted, device=device), shape)
    if wanted is None and isinstance(fill_value, float):
        wanted = _dtypes.float32
    if wanted is not None and not wanted.is_integer:
        return _core.constant(device, shape, fill_value).astype(wanted)
    value = tensor(fill_value, wanted, device=device)
    if not value.dtype.is_integer or value.dtype is _dtypes.uint64:
        return _core.broadcast(value, shape)
    return _core.constant_integer(value.device, shape, value._type, int(fill_value))


def zeros(shape: Shape, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    """A tensor of zeros, in float32 by default."""
    return full(shape, 0.0, dtype, device=device)


def ones(shape: Shape, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    """A tensor of ones, in float32 by default."""
    return full(shape, 1.0, dtype, device=device)


def full_like(
    x: Operand,
    fill_value: float | Tensor,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Tensor:
    """A tensor of one value, with x's shape, device and type."""
    x = asarray(x)
    own = _dtypes.float32 if x.dtype is _dtypes.float64 else x.dtype
    return full(x.shape, fill_value, own if dtype is None else dtype, device=device or x.device)


def zeros_like(x: Operand, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    """A tensor of zeros, with x's shape, device and type."""
    return full_like(x, 0, dtype, device=device)


def ones_like(x: Operand, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    """A tensor of ones, with x's shape, device and type."""
    return full_like(x, 1, dtype, device=device)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Tensor:
    """start, start + step and so on, short of stop. Integers give int64, and numbers float32."""
    given = (0, start, step) if stop is None else (start, stop, step)
    bounds = [bound.item() if hasattr(bound, "item") else bound for bound in given]
    if not all(isinstance(bound, int) for bound in bounds):
        return _core.arange(as_device(device), *bounds).astype(dtype or _dtypes.float32)
    span = range(*bounds)  # type: ignore[arg-type]
    wanted = _dtypes.int64 if dtype is None else as_dtype(dtype, as_device(device))
    if span and wanted.is_integer:
        tensor([span[0], span[-1]], wanted, device=device)  # raises unless the ends fit
    if all(abs(bound) < 2**31 for bound in bounds):
        return _core.arange_indices(as_device(device), *bounds).astype(wanted)
    counts = _core.arange_indices(as_device(device), 0, len(span), 1).astype(_dtypes.int64)
    return (counts * span.step + span.start).astype(wanted)


def linspace(
    start: float,
    stop: float,
    num: int,
    *,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Tensor:
    """`num` evenly spaced numbers, which are computed in float64 and then rounded."""
    return tensor(
        np.linspace(float(start), float(stop), num, endpoint=endpoint), dtype, device=device
    )


def eye(
    n_rows: int,
    n_cols: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Tensor:
    """A matrix of ones on diagonal number k, and zeros elsewhere."""
    if min(n_rows, n_cols or 0) < 0:
        raise ValueError("eye: a size is negative")
    columns = arange(n_rows if n_cols is None else n_cols, device=device)
    return (arange(n_rows, device=device)[:, None] + k == columns).astype(dtype or _dtypes.float32)


def one_hot(indices: Operand, size: int) -> Tensor:
    """The indices' shape with a last axis of `size`, which is 1.0 at the index and 0.0 elsewhere."""
    return _core.one_hot(indices, size)


def sparse(shape: Shape, offsets: Operand, values: Operand, fill: float = 0.0) -> Tensor:
    """`fill` everywhere but at the row-major offsets. The values of a repeated offset add up."""
    return _core.sparse(shape, offsets, values, fill)
