"""NumPy's indexing, as slices, reshapes and gathers."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _conversion, _core, _dtypes
from ._tensor import Operand, Tensor


def _out_of_range(index: int, axis: int, size: int) -> IndexError:
    return IndexError(f"index {index} is out of range for axis {axis} of size {size}")


def _position(index: int, axis: int, size: int) -> int:
    if not -size <= index < size:
        raise _out_of_range(index, axis, size)
    return index + size if index < 0 else index


def _as_indices(key: Any) -> Any:
    """A tensor or an array, of integers or bools."""
    if isinstance(key, Tensor):
        if key.dtype.is_integer:
            return key
    elif _conversion._holds_tensors(key):
        return _as_indices(_conversion.asarray(key))
    else:
        array = np.asarray(key)
        if array.dtype.kind in "biu":
            return array
        if array.size == 0:
            return array.astype(np.int64)
    raise IndexError("an index must be an integer, a slice, None, ..., or integers or bools")


def from_start(indices: Operand, x: Tensor, axis: int) -> Tensor:
    """Indices along an axis of x, of which the negative ones have been counted from the end."""
    found, size = _as_indices(indices), x.shape[axis]
    if found.dtype == "bool":
        raise TypeError("indices must be integers, not bools")
    if isinstance(found, Tensor):
        found = found if found.dtype == "uint64" else found.astype(_dtypes.int64)
        wraps = (found < 0) & (found >= -size) if found.dtype == "int64" else False
        return _core.where(wraps, found + size, found)
    if found.size:
        _position(int(found.min()), axis, size)
        _position(int(found.max()), axis, size)
    found = found.astype(np.int64)
    return _conversion.tensor(np.where(found < 0, found + size, found), device=x.device)


def gather(op: Callable[..., Tensor], x: Tensor, axis: int, indices: Operand, *rest: Any) -> Tensor:
    """Applies an op of the extension to indices that may be negative.

    The library knows the range of most indices, and then need not compute them to check them. So
    they are first tried as they are, unless they may change from run to run.
    """
    if _core.current_scope() is None:
        try:
            return op(x, axis, indices, *rest)
        except IndexError:
            if not -x.ndim <= axis < x.ndim:
                raise
    return op(x, axis, from_start(indices, x, axis), *rest)


def _sliced(x: Tensor, axis: int, key: slice, size: int) -> Tensor:
    span = range(*key.indices(size))
    if len(span) < 2:
        start = span.start if span else 0
        return x if len(span) == size else _core.slice(x, axis, start, start + len(span), 1)
    return x if span == range(size) else _core.slice(x, axis, span.start, span.stop, span.step)


def _parse(keys: tuple[Any, ...], shape: tuple[int, ...]) -> list[Any]:
    """Gives each axis an int, a slice or indices, with None for new ones and one Ellipsis.

    The Ellipsis then stands for no axis, but still parts the indices around it. A bool stays.
    """
    parts: list[Any] = []
    for key in keys:
        if key is None or key is Ellipsis or type(key) in (int, slice):
            parts.append(key)
        elif (
            isinstance(key, (bool, np.bool_))
            or hasattr(key, "__dlpack__")
            or not hasattr(key, "__index__")
        ):
            parts.append(_as_indices(key))
        else:
            parts.append(operator.index(key))

    def count_axes(part: Any) -> int:
        return 0 if part is None or part is Ellipsis else part.ndim if _is_mask(part) else 1

    spare = len(shape) - sum(map(count_axes, parts))
    ellipses = sum(part is Ellipsis for part in parts)
    if spare < 0 or ellipses > 1:
        cause = "more than one ellipsis" if ellipses > 1 else "too many indices"
        raise IndexError(f"there are {cause} for a tensor of shape {shape}")
    expanded: list[Any] = []
    axis = 0
    for part in parts if ellipses else [*parts, Ellipsis]:
        if part is Ellipsis:
            expanded += [Ellipsis, *[slice(None)] * spare]
            axis += spare
        elif _is_mask(part):
            if any(own not in (0, size) for own, size in zip(part.shape, shape[axis:])):
                raise IndexError(
                    f"a mask of shape {part.shape} does not fit axis {axis} of {shape}"
                )
            expanded += np.nonzero(np.asarray(part)) if part.ndim else [bool(part)]
        else:
            expanded.append(part)
        axis += count_axes(part)
    return expanded


def _is_mask(part: Any) -> bool:
    return isinstance(part, (Tensor, np.ndarray)) and bool(part.dtype == "bool")


def _take_together(x: Tensor, indexed: dict[int, Any], are_adjacent: bool) -> Tensor:
    """Takes along several axes at once, by merging those into one."""
    try:
        np.broadcast_shapes(*(np.shape(indices) for indices in indexed.values()))
    except ValueError:
        shapes = " and ".join(str(np.shape(indices)) for indices in indexed.values())
        raise IndexError(f"indices of shapes {shapes} do not broadcast") from None
    shape = x.shape
    flat = _conversion.tensor(0, device=x.device)
    for axis, indices in indexed.items():
        positions = from_start(indices, x, axis)
        if isinstance(indices, Tensor):  # taking each from a range checks it
            positions = _core.take(_core.arange_indices(x.device, 0, shape[axis], 1), 0, positions)
        flat = flat * shape[axis] + positions
    first = min(indexed) if are_adjacent else 0
    others = [axis for axis in range(x.ndim) if axis not in indexed]
    if not are_adjacent:
        x = _core.transpose(x, [*indexed, *others])
    merged = [shape[axis] for axis in others]
    merged.insert(first, math.prod(shape[axis] for axis in indexed))
    return _core.take(_core.reshape(x, merged), first, flat)


def select(x: Tensor, key: Any) -> Tensor:
    """x[key]. A mask is read at once, since it decides the result's shape."""
    shape = x.shape
    if type(key) is int and shape:
        return _core.take(x, 0, _position(key, 0, shape[0]))
    parts = _parse(key if isinstance(key, tuple) else (key,), shape)
    has_arrays = any(isinstance(part, (Tensor, np.ndarray, bool)) for part in parts)
    sizes: list[int] = []
    indexed: dict[int, Any] = {}
    places: list[int] = []
    axis = 0
    for place, part in enumerate(parts):
        if part is Ellipsis:
            continue
        if part is None:
            sizes.append(1)
            continue
        if isinstance(part, slice):
            x = _sliced(x, axis, part, shape[axis])
            sizes.append(x.shape[axis])
        elif type(part) is int and not has_arrays:
            position = _position(part, axis, shape[axis])
            x = _sliced(x, axis, slice(position, position + 1), shape[axis])
        else:
            indexed[len(sizes)] = np.zeros(int(part), np.int64) if type(part) is bool else part
            places.append(place)
            sizes.append(1 if type(part) is bool else shape[axis])
        axis += type(part) is not bool
    x = _core.reshape(x, sizes)
    if len(indexed) > 1:
        return _take_together(x, indexed, places[-1] - places[0] < len(places))
    for axis, indices in indexed.items():
        x = gather(_core.take, x, axis, indices)
    return x


class Updater:
    """Makes copies of a tensor in which the elements of a key are changed."""

    __slots__ = ("_key", "_x")

    def __init__(self, x: Tensor, key: Any = Ellipsis) -> None:
        self._x, self._key = x, key

    def __getitem__(self, key: Any) -> Updater:
        return Updater(self._x, key)

    def set(self, values: Operand) -> Tensor:
        """Of several values for one element, the last wins."""
        return self._scatter(values, 0)

    def add(self, values: Operand) -> Tensor:
        """Several values for one element all count."""
        return self._scatter(values, 1)

    def _scatter(self, values: Operand, mode: int) -> Tensor:
        x = self._x
        dtype = x.dtype if x.dtype.is_integer else _dtypes.float32
        offsets = _core.reshape(_core.arange_indices(x.device, 0, x.size, 1), x.shape)[self._key]
        updates = _conversion.asarray(values, dtype, device=x.device)
        while updates.ndim > offsets.ndim and updates.shape[0] == 1:  # as NumPy allows
            updates = updates[0]
        updates = _core.broadcast(updates, offsets.shape)
        if offsets.size == 0:
            return x
        changed = _core.scatter(x.flatten(), 0, offsets.flatten(), updates.flatten(), mode)
        return _core.reshape(changed, x.shape)
