"""Tensors as other code's memory: arrays, DLPack's capsules, pickles and other devices' tensors."""

from __future__ import annotations

import pickle
import sys
import threading
from types import EllipsisType
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _conversion, _core, _dtypes
from ._conversion import HOST, CopyError, DeviceType
from ._device import Device, current_device
from ._dtypes import DType
from ._tensor import Tensor


class _Interruption(threading.local):
    """NumPy drops any exception from the buffer protocol, and calls __array__. Ctrl-C waits here."""

    error: BaseException | None = None


_interruption = _Interruption()


def _shared(x: Tensor, *, as_stored: bool = False) -> NDArray[Any] | None:
    """A read-only array over the tensor's memory, if that is the host's and suits NumPy."""
    if x.dtype is _dtypes.bfloat16 and not as_stored:
        return None
    view = _core.share(x, as_stored)
    return None if view is None else _conversion.array_over(view)


def buffer_of(x: Tensor, order: Literal["C", "F"] | None) -> NDArray[Any]:
    """The array behind the buffer protocol, which is read-only on every backend.

    A consumer that takes no strides gets a copy, since torch.frombuffer is one, and writes anyway.
    """
    _interruption.error = None
    try:
        array = _shared(x) if order is None else None
        if array is None:
            array = np.asarray(x.numpy(), order=order)
            array.flags.writeable = False
    except (KeyboardInterrupt, SystemExit) as error:
        _interruption.error = error
        raise
    return array


def array_of(x: Tensor, dtype: Any, copy: bool | None) -> NDArray[Any]:
    error, _interruption.error = _interruption.error, None
    if error is not None:
        raise error
    array = x.numpy() if copy else buffer_of(x, None)
    if dtype is None or array.dtype == dtype:
        return array
    if copy is False:
        raise CopyError(f"a tensor of {x.dtype} cannot be shared as {dtype}")
    return array.astype(dtype)


def call_on_arrays(function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """A function of NumPy, which would otherwise call a tensor's method with its own keywords."""

    def as_array(x: object) -> object:
        return np.asarray(x) if isinstance(x, Tensor) else x

    if function not in (np.shape, np.ndim, np.size):  # which need no values
        args, keywords = tuple(map(as_array, args)), {k: as_array(x) for k, x in keywords.items()}
    # An array's own hook runs the function with no further dispatch, as on tensors in lists.
    return np.empty(0).__array_function__(function, (np.ndarray,), args, keywords)


def dlpack_device(x: Tensor) -> tuple[DeviceType, int]:
    cuda = _core.cuda_stream(x.device)
    return HOST if cuda is None else (DeviceType.CUDA, cuda[0])


def capsule_of(
    x: Tensor,
    stream: int | EllipsisType | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | EllipsisType | None,
    copy: bool | None,
) -> object:
    own = dlpack_device(x)
    # NumPy alone passes dl_device=None and no stream, and it takes only the host's memory.
    if dl_device is None and stream is ...:
        dl_device = HOST
    target = own if dl_device is None or dl_device is ... else tuple(dl_device)
    if target not in (own, HOST):
        raise BufferError(f"a tensor of {x.device} cannot go to DLPack's device {dl_device}")
    stream = None if stream is ... else stream
    if target != HOST:
        stream = 1 if stream is None else stream  # the legacy default stream
    elif stream in (None, -1):
        stream = None
    else:
        raise BufferError(f"the host's memory has no streams, but stream is {stream}")

    # PyTorch and the libraries for CUDA drop the read-only flag, and no consumer says who it is.
    is_versioned = max_version is not None and max_version[0] >= 1
    stays_unchanged = target == HOST and "torch" not in sys.modules
    if is_versioned and (stays_unchanged if copy is None else not copy):
        capsule = _core.dlpack_export(x, True, False, stream)
        if capsule is not None:
            return capsule
    if copy is False:
        raise CopyError(
            f"this tensor of {x.dtype} on {x.device} cannot be shared as it lies"
            if is_versioned
            else "a consumer of DLPack before 1.0 cannot be told that the memory is read-only"
        )
    return _core.dlpack_export(x, is_versioned, True, stream)


def copy_to(x: Tensor, device: Device) -> Tensor:
    if x.dtype.is_narrow:
        return _core.move(device, x)
    array = _shared(x)
    array = x.numpy() if array is None else array
    return _conversion.from_host(array, x.dtype, device, is_constant=True)


def reduce(x: Tensor, protocol: int) -> tuple[Any, ...]:
    if x.dtype.is_narrow:
        array = _shared(x.to(Device("cpu")), as_stored=True)
    else:
        array = _shared(x)
    stored = np.ascontiguousarray(x.numpy() if array is None else array).reshape(-1).view(np.uint8)
    stored.flags.writeable = False  # which makes it bytes when it is loaded
    data = pickle.PickleBuffer(stored.data) if protocol >= 5 else stored.tobytes()
    return unpickle, (x.dtype.name, x.shape, data)


def unpickle(type_name: str, shape: tuple[int, ...], data: Any) -> Tensor:
    """Pickles name this function, so its name and its arguments must stay."""
    dtype: DType = _dtypes._named(type_name)
    stored = np.asarray(memoryview(data).cast("B") if memoryview(data).nbytes else bytearray())
    is_constant = _conversion.is_immutable(stored)
    if dtype not in (_dtypes.q8, _dtypes.q4):
        array = stored.view(_conversion.storage_of(dtype)).reshape(shape)
        return _conversion.from_host(array, dtype, current_device(), is_constant=is_constant)
    cpu = Device("cpu")
    made = _core.wrap(cpu, shape, dtype._code, stored) if is_constant else None
    made = _core.wrap(cpu, shape, dtype._code, stored.copy()) if made is None else made
    assert made is not None  # a new array is dense and aligned
    return made.to(current_device())
