"""The class of tensors. Its arithmetic operators, shape and device are the extension's."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Literal, NoReturn, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _dtypes, _hints
from ._device import Device, DeviceLike, current_device
from ._dtypes import DType, DTypeLike

if TYPE_CHECKING:
    from . import ops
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
        return _hints.Count(math.prod(self.shape))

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

    def to(self, target: DeviceLike | DTypeLike) -> Tensor:
        """The tensor in another type; or a copy on another device, which has no history."""
        if isinstance(target, Device) or (
            isinstance(target, str) and target not in _dtypes.BY_CODE.values()
        ):
            device = Device(target)
            return (
                self
                if device is self.device
                else _core.note_move(_exchange.copy_to(self, device), self)
            )
        return self.to(current_device()) if target is None else self.astype(target)

    def reshape(self, *shape: Shape) -> Tensor:
        """See `equigrad.reshape`."""
        return _core.reshape(self, _spread(shape))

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

    # The ops that are methods too. The end of this file sets them.
    if TYPE_CHECKING:
        astype, clip, flatten, swapaxes = ops.astype, ops.clip, ops.flatten, ops.swapaxes
        squeeze, unsqueeze = ops.squeeze, ops.expand_dims
        sum, prod, mean, std, var = ops.sum, ops.prod, ops.mean, ops.std, ops.var
        min, max, argmin, argmax = ops.min, ops.max, ops.argmin, ops.argmax
        all, any, cumsum, round = ops.all, ops.any, ops.cumsum, ops.round
        softmax, log_softmax, square = ops.softmax, ops.log_softmax, ops.square
        abs, exp, log, sqrt, sin, cos = ops.abs, ops.exp, ops.log, ops.sqrt, ops.sin, ops.cos
        tanh, sigmoid, relu = ops.tanh, ops.sigmoid, ops.relu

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

    def __divmod__(self, other: Operand) -> tuple[Tensor, Tensor]:
        return self // other, self % other

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self.item(), ndigits)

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

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        return _exchange.call_on_arrays(function, args, keywords)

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

_METHODS = (
    "astype clip flatten swapaxes squeeze sum prod mean std var min max argmin argmax all any "
    "cumsum round softmax log_softmax square abs exp log sqrt sin cos tanh sigmoid relu"
)
for _name, _op in [*((name, name) for name in _METHODS.split()), ("unsqueeze", "expand_dims")]:
    setattr(Tensor, _name, getattr(ops, _op))
_hints.explain_attributes(Tensor, _hints.TENSOR)
