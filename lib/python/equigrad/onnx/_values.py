"""ONNX Runtime's values and bindings, over arrays on the host."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._device import Device
from .._errors import UnavailableError
from ._files import onnx_type, quoted

if TYPE_CHECKING:
    from ._session import InferenceSession

# fmt: off
_TYPES_BY_NUMBER = {
    1: "float32", 2: "uint8", 3: "int8", 4: "uint16", 5: "int16", 6: "int32", 7: "int64", 9: "bool",
    10: "float16", 11: "float64", 12: "uint32", 13: "uint64",
}
# fmt: on

# The values that have given out their address. No other address is known to be safe to use.
_addressed: weakref.WeakSet[OrtValue] = weakref.WeakSet()


def _dtype_of(element_type: DTypeLike | int) -> np.dtype[Any]:
    if isinstance(element_type, int):
        name = _TYPES_BY_NUMBER.get(element_type, "")
    else:
        name = np.dtype(element_type).name
    if name not in _TYPES_BY_NUMBER.values():
        raise TypeError(f"an OrtValue cannot have the element type {element_type!r}")
    return np.dtype(name)


def _checked_device(device_type: str, device_id: int) -> str:
    if device_type != "cpu":
        Device(f"{device_type}:{device_id}")
    return device_type


class OrtValue:
    """An array that a session can read or fill. It lies on the host, whatever its device's name."""

    def __init__(self, array: NDArray[Any], device_name: str = "cpu") -> None:
        if array.dtype.name not in _TYPES_BY_NUMBER.values():
            raise TypeError(f"an OrtValue holds real numbers, integers or bools, not {array.dtype}")
        self._array = array
        self._device_name = device_name

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: NDArray[Any], /, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        """As in ONNX Runtime, a value for "cpu" shares a contiguous array, and others copy it."""
        copies = True if _checked_device(device_type, device_id) != "cpu" else None
        return cls(np.array(numpy_obj, order="C", copy=copies), device_type)

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: DTypeLike | int,
        device_type: str = "cpu",
        device_id: int = 0,
    ) -> OrtValue:
        """Zeros, in NumPy's type or that of ONNX's number."""
        name = _checked_device(device_type, device_id)
        return cls(np.zeros(shape, _dtype_of(element_type)), name)

    @classmethod
    def from_dlpack(cls, data: Any, /) -> OrtValue:
        """Shares another library's contiguous array on the host."""
        return cls.ortvalue_from_numpy(np.from_dlpack(data))

    def numpy(self) -> NDArray[Any]:
        """The array itself for "cpu", and otherwise a copy."""
        return self._array if self._device_name == "cpu" else self._array.copy()

    def update_inplace(self, data: NDArray[Any] | OrtValue) -> None:
        """Copies in an array of the same type and shape."""
        array = np.asarray(data)
        if (array.dtype.name, array.shape) != (self._array.dtype.name, self._array.shape):
            raise ValueError(
                f"a value of {self._array.dtype} {self._array.shape} cannot hold "
                f"{array.dtype} {array.shape}"
            )
        self._array[...] = array

    def shape(self) -> list[int]:
        """The size of each axis."""
        return list(self._array.shape)

    def data_type(self) -> str:
        """Such as "tensor(float)"."""
        return onnx_type(self._array.dtype.name)

    def element_type(self) -> int:
        """ONNX's number for the type."""
        return {name: n for n, name in _TYPES_BY_NUMBER.items()}[self._array.dtype.name]

    def device_name(self) -> str:
        """The device type that it was made for."""
        return self._device_name

    def data_ptr(self) -> int:
        """The host's address of the elements, which a binding accepts while the value lives."""
        _addressed.add(self)
        return self._array.ctypes.data

    def tensor_size_in_bytes(self) -> int:
        """The size of the elements."""
        return self._array.nbytes

    def has_value(self) -> bool:
        """Is always true."""
        return True

    def is_tensor(self) -> bool:
        """Is always true."""
        return True

    def is_sparse_tensor(self) -> bool:
        """Is always false."""
        return False

    def is_tensor_sequence(self) -> bool:
        """Is always false."""
        return False

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()


def _value_at(address: int, element_type: DTypeLike | int, shape: Sequence[int]) -> OrtValue:
    dtype = _dtype_of(element_type)
    size = math.prod(shape) * dtype.itemsize
    for value in list(_addressed):
        array = value._array
        offset = address - array.ctypes.data
        if 0 <= offset <= array.nbytes - size:
            return OrtValue(np.ndarray(tuple(shape), dtype, array, offset), value._device_name)
    raise UnavailableError(
        f"no OrtValue holds {size} bytes at {address:#x}, and other addresses cannot be checked: "
        "bind OrtValue.ortvalue_from_numpy(array) or OrtValue.from_dlpack(tensor)"
    )


class IOBinding:
    """The inputs and outputs of `run_with_iobinding`. Each run reads the inputs as they are then."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, OrtValue | str] = {}  # a value to fill, or a new one's device
        self._results: list[OrtValue] | None = None

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        """Binds anything that `run` takes."""
        if name not in self._session._types:
            raise ValueError(
                f"the model has no input {name!r}; it takes {quoted(self._session._types)}"
            )
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        """Binds a value as an input."""
        self.bind_cpu_input(name, ortvalue)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """Binds the memory at an address, which must come from an OrtValue's `data_ptr`."""
        self.bind_cpu_input(name, _value_at(buffer_ptr, element_type, shape))

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Asks for an output: in a new value, or at an address from an OrtValue's `data_ptr`."""
        if buffer_ptr is None:
            self._outputs[name] = _checked_device(device_type, device_id)
        elif element_type is None or shape is None:
            raise ValueError("an output at an address needs element_type and shape")
        else:
            self._outputs[name] = _value_at(buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        """Has each run fill this value."""
        self._outputs[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        """The latest run's outputs, in the order in which they were bound."""
        if self._results is None:
            raise RuntimeError("the binding has not been run")
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[NDArray[Any]]:
        """Copies of the latest run's outputs."""
        return [value._array.copy() for value in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        """Unbinds every input."""
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        """Unbinds every output."""
        self._outputs.clear()
        self._results = None

    def synchronize_inputs(self) -> None:
        """Has nothing to wait for, since values lie on the host."""

    def synchronize_outputs(self) -> None:
        """Has nothing to wait for, since a run returns when its outputs are on the host."""

    def _store(self, arrays: list[NDArray[Any]]) -> None:
        results = []
        for target, array in zip(self._outputs.values(), arrays, strict=True):
            if isinstance(target, OrtValue):
                target.update_inplace(array)
            results.append(OrtValue(array, target) if isinstance(target, str) else target)
        self._results = results
