"""From arrays, lists and numbers to tensors. Memory is shared only if it can never change."""

from __future__ import annotations

import enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core, _dtypes
from ._device import Device, DeviceLike, as_device
from ._dtypes import DType, DTypeLike, as_dtype
from ._tensor import Tensor

_TYPES = {
    dtype.dtype: dtype for dtype in _dtypes.BY_CODE.values() if dtype.dtype.name == dtype.name
}
_CODES = {key: dtype._code for key, dtype in _TYPES.items()}
_PLAIN_CODES = {key: code for key, code in _CODES.items() if key != np.bool_}
_FEWEST_SHARED_BYTES = 4096  # copying fewer is quicker, and holds no large array alive
_DLPACK_VERSION = (1, 0)


class CopyError(ValueError, BufferError):
    """copy=False cannot be met. The array API standard names both kinds of error for that."""


class DeviceType(enum.IntEnum):
    """DLPack's numbers."""

    CPU = 1
    CUDA = 2
    PINNED = 3


HOST = (DeviceType.CPU, 0)


class Source(NamedTuple):
    """Elements in the host's memory. Those of bfloat16, which NumPy lacks, are in uint16."""

    array: NDArray[Any]
    dtype: DType
    is_constant: bool  # whether nothing can change them


def storage_of(dtype: DType) -> np.dtype[Any]:
    return np.dtype(np.uint16) if dtype is _dtypes.bfloat16 else dtype.dtype


def array_over(view: _core._View) -> NDArray[Any]:
    memory, code, shape, offset, strides = view
    buffer: Any = memory
    return np.ndarray(shape, storage_of(_dtypes.BY_CODE[code]), buffer, offset, strides)


def is_immutable(array: NDArray[Any]) -> bool:
    """Whether the array lies in a tensor's memory or in bytes.

    An array whose base is bytes itself does not count: NumPy unpickles writable arrays so.
    """
    base: Any = array
    while isinstance(base, (np.ndarray, memoryview)):
        if isinstance(base, memoryview) and isinstance(base.obj, bytes):
            return True
        base = base.obj if isinstance(base, memoryview) else base.base
    return isinstance(base, _core.Memory)


def _holds_tensors(data: object) -> bool:
    while isinstance(data, (list, tuple)) and data:
        if any(issubclass(kind, Tensor) for kind in set(map(type, data))):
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


def _fitted(array: NDArray[Any], dtype: DType) -> NDArray[Any]:
    """The array in a type of integers. Numbers are truncated."""
    if dtype is not _dtypes.bool and array.size and not np.can_cast(array.dtype, dtype.dtype):
        limits = np.iinfo(dtype.dtype)
        for end in np.array([array.min(), array.max()], array.dtype).tolist():
            if not limits.min - 1 < end < limits.max + 1:
                raise OverflowError(f"{end} does not fit {dtype}")
    return array.astype(dtype.dtype, copy=False)


def _take_capsule(data: Any, **keywords: Any) -> tuple[_core.Handle, bool]:
    # PyTorch refuses to export a tensor with history, and drops the sign of a lazily negated one.
    if hasattr(data, "resolve_neg"):
        data = data.detach().resolve_neg()
    try:
        capsule = data.__dlpack__(max_version=_DLPACK_VERSION, **keywords)
    except TypeError as error:  # the standard's way to find a producer from before DLPack 1.0
        if "dl_device" in keywords:
            raise BufferError(f"{type(data)} cannot copy itself to the host") from error
        capsule = data.__dlpack__(**keywords)
    return _core.dlpack_take(capsule)


def _from_capsule(data: Any) -> Source:
    is_on_host = data.__dlpack_device__()[0] in (DeviceType.CPU, DeviceType.PINNED)
    handle, is_copy = _take_capsule(data) if is_on_host else _take_capsule(data, dl_device=HOST)
    view = _core.dlpack_view(handle)
    return Source(array_over(view), _dtypes.BY_CODE[view[1]], is_copy)


def _from_cuda(data: Any, device: Device, copy: bool | None) -> Tensor | None:
    """An array of the device's own GPU, unless it has to go through the host."""
    cuda = _core.cuda_stream(device)
    if cuda is None or tuple(data.__dlpack_device__()) != (DeviceType.CUDA, cuda[0]):
        return None
    handle, is_copy = _take_capsule(data, stream=cuda[1])
    return None if copy is False and not is_copy else _core.dlpack_adopt(device, handle)


def source_of(data: Any, wanted: DType | None = None) -> Source:
    """The elements of anything but a tensor, with no copy if they are in the host's memory."""
    is_new = isinstance(data, (int, float, list, tuple))
    if isinstance(data, np.ndarray):
        if type(data) is not np.ndarray and np.ma.is_masked(data):
            raise ValueError("the array has masked elements; fill those first")
    elif isinstance(data, bytes):
        data = memoryview(data)
    elif not is_new and hasattr(data, "__dlpack__"):
        return _from_capsule(data)
    array: NDArray[Any] = np.asarray(data)
    if is_new and (array.dtype == object or (array.dtype.kind in "uf" and _reaches_2_63(array))):
        array = _exact_integers(data, array, wanted)
    dtype = _TYPES.get(array.dtype if array.dtype.isnative else array.dtype.newbyteorder("="))
    if dtype is None and array.dtype.name == "bfloat16":  # of ml_dtypes
        array = array.view(np.dtype(np.uint16).newbyteorder(array.dtype.byteorder))
        dtype = _dtypes.bfloat16
    if dtype is None:
        what = f"elements of {array.dtype}" if isinstance(data, np.ndarray) else repr(type(data))
        raise TypeError(f"a tensor holds real numbers, integers or bools, and not {what}")
    is_ours = type(data) in (list, tuple)
    return Source(array, dtype, is_ours or (array.base is not None and is_immutable(array)))


def _reaches_2_63(array: NDArray[Any]) -> bool:
    return bool(np.count_nonzero(array >= 2.0**63))


def _wrapped(array: NDArray[Any], dtype: DType, device: Device) -> Tensor | None:
    if dtype is _dtypes.float64 or not array.dtype.isnative or device.backend != "cpu":
        return None
    return _core.wrap(device, array.shape, dtype._code, array)


def from_host(
    array: NDArray[Any],
    dtype: DType,
    device: Device,
    *,
    is_constant: bool,
    copy: bool | None = None,
) -> Tensor:
    """A tensor that shares the array if it may, and otherwise copies it once."""
    if dtype is _dtypes.bool and array.size and array.view(np.uint8).max() > 1:
        array, is_constant = array.view(np.uint8).astype(np.bool_), copy is not False
    is_large = array.nbytes >= _FEWEST_SHARED_BYTES
    if is_constant and (is_large if copy is None else not copy):
        made = _wrapped(array, dtype, device)
        if made is not None:
            return made
    if copy is False:
        raise CopyError(
            f"this array of {dtype} cannot be used on {device} as it lies"
            if is_constant
            else "the array could change, and a tensor never does, so it has to be copied"
        )
    if not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
        array = np.array(array, dtype=array.dtype.newbyteorder("="), order="C")
        return from_host(array, dtype, device, is_constant=True)
    return _core.input(device, array.shape, dtype._code, array)


def _from_data(data: Any, asked: DTypeLike | None, device: Device, copy: bool | None) -> Tensor:
    made, wanted = None, None if asked is None else as_dtype(asked, device)
    if type(data) is np.ndarray:
        if wanted is None and copy is None and data.nbytes < _FEWEST_SHARED_BYTES:
            code, flags = _PLAIN_CODES.get(data.dtype), data.flags  # a short cut for most operands
            if code and flags.c_contiguous and flags.aligned:
                return _core.input(device, data.shape, code, data)
    elif hasattr(data, "__dlpack__"):
        made = _from_cuda(data, device, copy)
    if made is None:
        array, dtype, is_constant = source_of(data, wanted)
        if wanted is not None and wanted.is_integer and dtype not in (wanted, _dtypes.bfloat16):
            if copy is False:
                raise CopyError(f"{dtype} cannot become {wanted} without a copy")
            array, dtype, is_constant = _fitted(array, wanted), wanted, True
        made = from_host(array, dtype, device, is_constant=is_constant, copy=copy)
    return made if wanted is None else _retyped(made, wanted, copy)


def _retyped(x: Tensor, wanted: DType, copy: bool | None) -> Tensor:
    """Unlike astype, this refuses an element that does not fit a type of integers."""
    if x.dtype is wanted or (x.dtype, wanted) == (_dtypes.float64, _dtypes.float32):
        return x
    if copy is False:
        raise CopyError(f"{x.dtype} cannot become {wanted} without a copy")
    fits = x.dtype.is_integer and np.can_cast(x.dtype.dtype, wanted.dtype)
    if wanted.is_integer and wanted is not _dtypes.bool and not fits and not x._is_temporary:
        _fitted(np.asarray(x), wanted)
    return x.astype(wanted)


def tensor(
    data: Any,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
    requires_grad: bool = False,
) -> Tensor:
    """A new tensor with no history. Changing the data afterwards does not change it.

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
    return _from_data(data, dtype, as_device(device), None)


def asarray(
    data: Any,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> Tensor:
    """As `tensor`, but tensors, alone or in lists, keep their history and their device.

    Only memory that cannot change is shared: bytes, or an array over a tensor's own. With
    `copy=False` anything else is a ValueError, and with `copy=True` no array is shared.
    """
    if isinstance(data, Tensor):
        if device is not None and Device(device) is not data.device:
            if copy is False:
                raise CopyError(f"a tensor of {data.device} cannot move without a copy")
            data = data.to(Device(device))
        elif copy and type(data) is not Tensor:
            data = data.detach()  # a parameter changes
        same: Tensor = data
        return same if dtype is None else _retyped(same, as_dtype(dtype, same.device), copy)
    if copy is False and isinstance(data, (int, float, list, tuple)):
        raise CopyError(f"a {type(data).__name__} cannot become a tensor without a copy")
    if _holds_tensors(data):
        parts = [asarray(part, device=device) if _holds_tensors(part) else part for part in data]
        return asarray(_core.stack(parts, 0), dtype)
    return _from_data(data, dtype, as_device(device), copy)


def beside(x: Any, *others: Any) -> Tensor:
    """An operand as a tensor. An array goes to the device of the op's other operands."""
    if isinstance(x, Tensor):
        return x
    return asarray(x, device=next((y.device for y in others if isinstance(y, Tensor)), None))


def asarrays(*operands: Any) -> list[Tensor]:
    """`beside`, for each of an op's operands."""
    first = next((x for x in operands if isinstance(x, Tensor)), None)
    return [beside(x, first) for x in operands]


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Tensor:
    """A tensor with no history, from an array of PyTorch, JAX, CuPy or any library with DLPack.

    It is on the current device, wherever the array is. `copy` is as for `asarray`.
    """
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"{type(x)} has no __dlpack__; use equigrad.tensor")
    made = asarray(x, device=device, copy=copy)
    return made.detach() if made is x else made


def convert(data: Any, device: Device) -> Tensor:
    """The extension's hook, for an operand that is no tensor."""
    return asarray(data, device=device)
