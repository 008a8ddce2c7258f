"""The class of tensors. Its arithmetic operators, shape and device are the extension's."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Literal, NoReturn, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _dtypes
from ._device import Device, DeviceLike, current_device
from ._dtypes import DType, DTypeLike, as_dtype

if TYPE_CHECKING:
    from ._indexing import Updater
    from ._parameter import Gradients

Operand: TypeAlias = "Tensor | ArrayLike"
Shape: TypeAlias = "int | Sequence[int]"
Axes: TypeAlias = "int | Sequence[int] | None"


def _spread(items: tuple[Any, ...]) -> Any:
    """Methods take sizes and axes either as one sequence or one by one."""
    return items[0] if len(items) == 1 else items


class Tensor(_core.TensorBase):
    """An array on a device, which never changes. Make one with `equigrad.tensor`.

    An op checks its operands at once, and computes when a value is read. A tensor holds the history
    that its gradients need, until `detach` or `no_grad` cuts that.
    """

    __slots__ = ("__weakref__",)
    __array_priority__ = 1000  # so that array + tensor is a tensor

    def __new__(cls, data: Any, dtype: DTypeLike | None = None) -> Tensor:  # noqa: PYI034
        return _conversion.tensor(data, dtype)

    @property
    def dtype(self) -> DType:
        """The type in which the elements are stored."""
        return _dtypes.BY_CODE[self._type]

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def T(self) -> Tensor:
        """The tensor with its axes reversed."""
        return ops.transpose(self)

    @property
    def mT(self) -> Tensor:
        """The tensor with its last two axes swapped."""
        return ops.swapaxes(self, -1, -2)

    @property
    def at(self) -> Updater:
        """`x.at[key].set(values)` is a copy of x with `x[key]` replaced. There is also `add`."""
        return _indexing.Updater(self)

    def numpy(self) -> NDArray[Any]:
        """A new array with the values. bfloat16, q8 and q4 are widened to float32."""
        out = np.empty(self.shape, self.dtype.dtype)
        _core.read(self, _conversion._CODES[out.dtype], out)
        return out

    def item(self) -> Any:
        """The one element, as a Python float, int or bool."""
        return self.numpy().item() if self.dtype.is_integer else _core.read_number(self)

    def tolist(self) -> Any:
        """The values, as nested lists."""
        return self.numpy().tolist()

    def detach(self) -> Tensor:
        """The same values, with no history."""
        return _core.detach(self)

    def backward(self, *, into: Gradients | None = None) -> None:
        """Adds this loss's gradient for each parameter to its `grad`, or into another set."""
        _core.backward(self, None if into is None else into._handle)

    def astype(self, dtype: DTypeLike) -> Tensor:
        """See `equigrad.astype`."""
        return ops.astype(self, dtype)

    def to(self, target: DeviceLike | DTypeLike) -> Tensor:
        """The tensor in another type; or a copy on another device, which has no history."""
        if isinstance(target, Device) or (
            isinstance(target, str) and target not in _dtypes.BY_CODE.values()
        ):
            device = Device(target)
            return self if device is self.device else _exchange.copy_to(self, device)
        return self.to(current_device()) if target is None else self.astype(as_dtype(target))

    def reshape(self, *shape: Shape) -> Tensor:
        """See `equigrad.reshape`."""
        return _core.reshape(self, _spread(shape))

    def flatten(self, start: int = 0, end: int = -1) -> Tensor:
        """See `equigrad.flatten`."""
        return ops.flatten(self, start, end)

    def transpose(self, *axes: int | Sequence[int]) -> Tensor:
        """See `equigrad.transpose`. As in PyTorch, two axes of more than two are swapped."""
        order = _spread(axes)
        if len(axes) == 2 and self.ndim > 2:
            return ops.swapaxes(self, *order)
        if len(axes) == 2 and self.ndim == 2 and (order[0] % 2, order[1] % 2) == (0, 1):
            raise ValueError("transpose(0, 1) swaps in PyTorch, but not in NumPy; use T")
        return ops.transpose(self, order if axes else None)

    def permute(self, *axes: int | Sequence[int]) -> Tensor:
        """See `equigrad.transpose`."""
        return _core.transpose(self, _spread(axes))

    def swapaxes(self, axis1: int, axis2: int) -> Tensor:
        """See `equigrad.swapaxes`."""
        return ops.swapaxes(self, axis1, axis2)

    def squeeze(self, axis: Axes = None) -> Tensor:
        """See `equigrad.squeeze`."""
        return ops.squeeze(self, axis)

    def unsqueeze(self, axis: int) -> Tensor:
        """See `equigrad.expand_dims`."""
        return ops.expand_dims(self, axis)

    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        """See `equigrad.sum`."""
        return ops.sum(self, axis, keepdims=keepdims)

    def prod(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        """See `equigrad.prod`."""
        return ops.prod(self, axis, keepdims=keepdims)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        """See `equigrad.mean`."""
        return ops.mean(self, axis, keepdims=keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        """See `equigrad.min`."""
        return ops.min(self, axis, keepdims=keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        """See `equigrad.max`."""
        return ops.max(self, axis, keepdims=keepdims)

    def all(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        """See `equigrad.all`."""
        return ops.all(self, axis, keepdims=keepdims)

    def any(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        """See `equigrad.any`."""
        return ops.any(self, axis, keepdims=keepdims)

    def std(self, axis: Axes = None, *, correction: float = 0, keepdims: bool = False) -> Tensor:
        """See `equigrad.std`."""
        return ops.std(self, axis, correction=correction, keepdims=keepdims)

    def var(self, axis: Axes = None, *, correction: float = 0, keepdims: bool = False) -> Tensor:
        """See `equigrad.var`."""
        return ops.var(self, axis, correction=correction, keepdims=keepdims)

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
        """See `equigrad.argmax`."""
        return ops.argmax(self, axis, keepdims=keepdims)

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
        """See `equigrad.argmin`."""
        return ops.argmin(self, axis, keepdims=keepdims)

    def cumsum(self, axis: int | None = None) -> Tensor:
        """See `equigrad.cumsum`."""
        return ops.cumsum(self, axis)

    def clip(self, min: Operand | None = None, max: Operand | None = None) -> Tensor:
        """See `equigrad.clip`."""
        return ops.clip(self, min, max)

    def softmax(self, axis: int = -1) -> Tensor:
        """See `equigrad.softmax`."""
        return _core.softmax(self, axis)

    def log_softmax(self, axis: int = -1) -> Tensor:
        """See `equigrad.log_softmax`."""
        return _core.log_softmax(self, axis)

    def abs(self) -> Tensor:
        """See `equigrad.abs`."""
        return _core.abs(self)

    def exp(self) -> Tensor:
        """See `equigrad.exp`."""
        return _core.exp(self)

    def log(self) -> Tensor:
        """See `equigrad.log`."""
        return _core.log(self)

    def sqrt(self) -> Tensor:
        """See `equigrad.sqrt`."""
        return _core.sqrt(self)

    def tanh(self) -> Tensor:
        """See `equigrad.tanh`."""
        return _core.tanh(self)

    def sigmoid(self) -> Tensor:
        """See `equigrad.sigmoid`."""
        return _core.sigmoid(self)

    def relu(self) -> Tensor:
        """See `equigrad.relu`."""
        return _core.relu(self)

    def __getitem__(self, key: Any) -> Tensor:
        return _indexing.select(self, key)

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise TypeError("a tensor never changes: write x = x.at[key].set(value)")

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, value: Operand) -> bool:
        return bool(ops.any(self == value))

    def __floordiv__(self, other: Operand) -> Tensor:
        return ops.floor_divide(self, other)

    def __rfloordiv__(self, other: Operand) -> Tensor:
        return ops.floor_divide(other, self)

    def __pos__(self) -> Tensor:
        return self

    def __abs__(self) -> Tensor:
        return _core.abs(self)

    def __invert__(self) -> Tensor:
        return _core.bitwise_not(self)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"a tensor of shape {self.shape} has no truth value; use any or all")
        return bool(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self.shape or self.dtype is _dtypes.bool or not self.dtype.is_integer:
            raise TypeError(f"a tensor of {self.dtype} and shape {self.shape} is no index")
        return operator.index(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __repr__(self) -> str:
        return self._text("tensor")

    def _text(self, name: str) -> str:
        if self._is_temporary:
            return f"{name}(shape={self.shape}, dtype={self.dtype})"
        text = np.array2string(self.numpy(), separator=", ", prefix=f"{name}(")
        notes = [f"shape={self.shape}"] if "..." in text or self.size == 0 else []
        if self.dtype not in (_dtypes.float32, _dtypes.int64, _dtypes.bool):
            notes.append(f"dtype={self.dtype}")
        if self.device.backend != "cpu":
            notes.append(f"device={self.device.name.partition(' ')[0]!r}")
        return f"{name}({', '.join([text, *notes])})"

    def _buffer(self, order: Literal["C", "F"] | None) -> NDArray[Any]:
        return _exchange.buffer_of(self, order)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return _exchange.array_of(self, dtype, copy)

    def __dlpack__(
        self,
        *,
        stream: int | EllipsisType | None = ...,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | EllipsisType | None = ...,
        copy: bool | None = None,
    ) -> Any:
        """A capsule with the tensor's memory, if the consumer will not write to that, or a copy."""
        return _exchange.capsule_of(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _exchange.dlpack_device(self)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        return _exchange.reduce(self, operator.index(protocol))

    def __copy__(self) -> Tensor:
        return self.detach()

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        return self.detach()


# These modules need the class.
from . import _conversion, _exchange, _indexing, ops
