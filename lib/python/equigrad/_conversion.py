"""From arrays, lists and numbers to tensors."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _dtypes
from ._device import Device, DeviceLike, as_device
from ._dtypes import DType, DTypeLike, as_dtype
from ._tensor import Tensor

_CODES = {
    dtype.dtype: code for code, dtype in _dtypes.BY_CODE.items() if dtype.dtype.name == dtype.name
}


def _holds_tensors(data: object) -> bool:
    while isinstance(data, (list, tuple)) and data:
        if Tensor in map(type, data):
            return True
        data = data[0]
    return isinstance(data, Tensor)


def _exact_integers(data: Any, array: NDArray[Any], dtype: DType | None) -> NDArray[Any]:
    """Undoes NumPy's choice of float64 or object for a list of large Python integers."""
    items = np.asarray(data, dtype=object)
    if not all(isinstance(item, (int, float, np.integer, np.floating)) for item in items.flat):
        return array
    has_floats = any(isinstance(item, (float, np.floating)) for item in items.flat)
    if has_floats or not (dtype is None or dtype.is_integer):
        return items.astype(np.float64)
    return _fitted(items, dtype or _dtypes.int64)


def _as_array(data: Any, dtype: DType | None) -> NDArray[Any]:
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise ValueError("the array has masked elements; fill those first")
    if isinstance(data, bytes):
        data = memoryview(data)
    elif hasattr(data, "__dlpack__") and not isinstance(data, np.ndarray):
        data = np.from_dlpack(data)
    array: NDArray[Any] = np.asarray(data)
    if isinstance(data, (int, list, tuple)) and (
        array.dtype == object or (array.dtype.kind in "uf" and (array >= 2.0**63).any())
    ):
        array = _exact_integers(data, array, dtype)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        what = f"elements of {array.dtype}" if isinstance(data, np.ndarray) else repr(type(data))
        raise TypeError(f"a tensor holds real numbers, integers or bools, and not {what}")
    return array


def _fitted(array: NDArray[Any], dtype: DType) -> NDArray[Any]:
    """The array in a type of integers. Numbers are truncated."""
    if dtype is not _dtypes.bool and array.size and not np.can_cast(array.dtype, dtype.dtype):
        limits = np.iinfo(dtype.dtype)
        for end in np.array([array.min(), array.max()], array.dtype).tolist():
            if not limits.min - 1 < end < limits.max + 1:
                raise OverflowError(f"{end} does not fit {dtype}")
    return array.astype(dtype.dtype, copy=False)


def _input(array: NDArray[Any], device: Device) -> Tensor:
    if not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
        array = np.array(array, dtype=array.dtype.newbyteorder("="), order="C")
    return _core.input(device, array.shape, _CODES[array.dtype], array)


def tensor(
    data: Any,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
    requires_grad: bool = False,
) -> Tensor:
    """A new tensor with no history, and a copy of the data.

    The data is a number, nested lists, or anything with DLPack or the buffer protocol. float64 is
    rounded to the nearest float32. Other types stay, and Python's integers are int64. An element
    that does not fit a `dtype` of integers is an OverflowError. With `requires_grad`, it is a
    `Parameter`.
    """
    if requires_grad:
        from ._parameter import Parameter  # which needs this module

        return Parameter(tensor(data, dtype, device=device))
    if isinstance(data, Tensor) or _holds_tensors(data):
        return asarray(data, dtype, device=device).detach()
    wanted = None if dtype is None else as_dtype(dtype)
    array = _as_array(data, wanted)
    if wanted is not None and wanted.is_integer:
        array = _fitted(array, wanted)
    made = _input(array, as_device(device))
    return made if wanted is None else made.astype(wanted)


def asarray(data: Any, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    """As `tensor`, but tensors, alone or in lists, keep their history and their device."""
    if isinstance(data, Tensor):
        moved = data if device is None else data.to(device)
        return moved if dtype is None else moved.astype(dtype)
    if _holds_tensors(data):
        parts = [asarray(part, device=device) if _holds_tensors(part) else part for part in data]
        return asarray(_core.stack(parts, 0), dtype)
    return tensor(data, dtype, device=device)


def convert(data: Any, device: Device) -> Tensor:
    """The extension's hook, for an operand that is no tensor."""
    return asarray(data, device=device)
