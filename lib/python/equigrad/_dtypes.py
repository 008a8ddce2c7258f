"""Element types."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from . import _core

if TYPE_CHECKING:
    from ._device import Device


class DType:
    """An element type. It equals its name, and NumPy's type of that name."""

    __slots__ = ("_code", "name")

    def __init__(self, code: int) -> None:
        self._code = code
        self.name: str = _core.type_name(code)

    @property
    def is_integer(self) -> builtins.bool:
        """Whether it is bool or a type of integers."""
        return self._code in _INTEGER_CODES

    @property
    def is_narrow(self) -> builtins.bool:
        """Whether it only stores numbers, which arithmetic widens to float32."""
        return self._code in _NARROW_CODES

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's type for these elements: float32, if it lacks this one."""
        return np.dtype("float32" if self.name in ("bfloat16", "q8", "q4") else self.name)

    def __eq__(self, other: object) -> builtins.bool:
        return self is other or (not isinstance(other, DType) and self.name == _name_of(other))

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"equigrad.{self.name}"

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)


DTypeLike: TypeAlias = "DType | str | type | np.dtype[Any]"

BY_CODE = {code: DType(code) for code in range(1, 16)}
_BY_NAME = {dtype.name: dtype for dtype in BY_CODE.values()}
_NARROW_CODES = frozenset(range(4, 8))
_INTEGER_CODES = frozenset([3, *range(8, 16)])

float32, float64 = _BY_NAME["float32"], _BY_NAME["float64"]
bfloat16, float16, q8, q4 = (_BY_NAME[name] for name in ("bfloat16", "float16", "q8", "q4"))
int8, int16, int32, int64 = (_BY_NAME[f"int{bits}"] for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (_BY_NAME[f"uint{bits}"] for bits in (8, 16, 32, 64))
bool = _BY_NAME["bool"]


def _named(name: str) -> DType:
    return _BY_NAME[name]


def _name_of(dtype: Any) -> str | None:
    if dtype is float:
        return "float32"
    if isinstance(dtype, str) and dtype in _BY_NAME:
        return dtype
    try:
        return None if dtype is None else str(np.dtype(dtype).name)
    except (TypeError, ValueError):
        return None


def as_dtype(dtype: DTypeLike, device: Device | None = None) -> DType:
    """Python's float stands for float32. So does float64, on the device that computes in that."""
    found = dtype if isinstance(dtype, DType) else _BY_NAME.get(_name_of(dtype) or "")
    if found is float64:
        if device is None or device.backend != "reference":
            raise TypeError("float64 is not a type of tensors, since no op has it; use float32")
        return float32
    if isinstance(dtype, int):
        raise TypeError(f"{dtype} is not a type of tensors; a shape is one tuple, as in (2, 3)")
    if found is None:
        names = ", ".join(name for name in _BY_NAME if name != "float64")
        raise TypeError(f"{dtype!r} is not a type of tensors, which are {names}")
    return found
