"""Ops that take indices or give them. A negative index counts from the end."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core, _dtypes
from .._conversion import asarray, asarrays, beside, tensor
from .._device import choice
from .._hints import explain_keywords
from .._indexing import gather
from .._tensor import Operand, Tensor
from .logic import isnan

ScatterMode: TypeAlias = Literal["replace", "add", "multiply", "max", "min"]
_SCATTER_MODES = ("replace", "add", "multiply", "max", "min")


def take(x: Operand, indices: Operand, axis: int | None = None) -> Tensor:
    """The indices' axes take the place of `axis`. With None, x is flattened first."""
    x = beside(x, indices)
    return gather(_core.take, x.flatten() if axis is None else x, axis or 0, indices)


def pick(x: Operand, indices: Operand, axis: int = -1) -> Tensor:
    """One element from each line along `axis`. The indices broadcast with the other axes."""
    return gather(_core.pick, beside(x, indices), axis, indices)


def take_along_axis(x: Operand, indices: Operand, axis: int = -1) -> Tensor:
    """Several elements from each line. The indices have as many axes as x."""
    return gather(_core.take_along, beside(x, indices), axis, indices)


def scatter(
    x: Operand, indices: Operand, updates: Operand, axis: int = -1, mode: ScatterMode = "replace"
) -> Tensor:
    """x, with updates where `take_along_axis` would read. Of several replacements, the last wins."""
    number = choice("mode", mode, _SCATTER_MODES)
    return gather(_core.scatter, beside(x, indices, updates), axis, indices, updates, number)


def scatter_slices(
    x: Operand, indices: Operand, updates: Operand, axis: int = 0, mode: ScatterMode = "replace"
) -> Tensor:
    """x, with updates where `take` would read. Of several replacements, the last wins."""
    number = choice("mode", mode, _SCATTER_MODES)
    return gather(_core.scatter_slices, beside(x, indices, updates), axis, indices, updates, number)


def _reversed_order(x: Tensor) -> Tensor:
    return ~x if x.dtype.is_integer else -x


@explain_keywords
def argmax(x: Operand, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    """The index of the first NaN, or else of the first maximum. With None, x is flattened first."""
    x = asarray(x)
    found = _core.argmax_index(x.flatten() if axis is None else x, axis or 0)
    if not keepdims:
        return found
    return _core.reshape(found, (1,) * x.ndim) if axis is None else found.unsqueeze(axis)


@explain_keywords
def argmin(x: Operand, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    """As `argmax`, for the first minimum."""
    return argmax(_reversed_order(asarray(x)), axis, keepdims=keepdims)


def argmax_one_hot(x: Operand, axis: int = -1, *, straight_through: bool = False) -> Tensor:
    """1.0 at `argmax`, in x's shape. The gradient is zero, or passes `straight_through`."""
    return _core.argmax(x, axis, straight_through)


def top_indices(x: Operand, k: int, axis: int = -1) -> Tensor:
    """The indices of the k largest, the largest first. NaNs lead, and equals keep their order."""
    return _core.top_indices(x, axis, k)


@explain_keywords
def argsort(x: Operand, axis: int = -1, *, descending: bool = False, stable: bool = True) -> Tensor:
    """The indices that sort each line. The sort is always stable, and NaNs count as the largest."""
    x = asarray(x)
    place = normalize_axis_index(axis, x.ndim)
    size = x.shape[place]
    if descending:
        return _core.top_indices(x, axis, size)
    backwards = (np.s_[:],) * place + (np.s_[::-1],)
    return size - 1 - _core.top_indices(x[backwards], axis, size)[backwards]


@explain_keywords
def sort(x: Operand, axis: int = -1, *, descending: bool = False, stable: bool = True) -> Tensor:
    """Each line, in the order of `argsort`."""
    x = asarray(x)
    return _core.take_along(x, axis, argsort(x, axis, descending=descending))


def nonzero(x: Operand) -> tuple[Tensor, ...]:
    """For each axis, the indices of the elements that are not 0. It reads x."""
    x = asarray(x)
    return tuple(tensor(found, _dtypes.int64, device=x.device) for found in x.numpy().nonzero())


def searchsorted(x: Operand, values: Operand, side: Literal["left", "right"] = "left") -> Tensor:
    """Where each value would go in the sorted vector x: to the left of its equals, or the right."""
    x, values = asarrays(x, values)
    is_right = choice("side", side, ("left", "right"))
    if x.ndim != 1:
        raise ValueError(f"searchsorted: x has shape {x.shape}, but must be a vector")
    found = _core.constant_integer(x.device, values.shape, _dtypes.int64._code, 0)
    is_nan = isnan(values)
    for bit in reversed(range(len(x).bit_length())):
        tried = _core.minimum(found + (1 << bit), len(x))
        last = _core.take(x, 0, tried - 1)
        is_before = (
            (last <= values) | is_nan if is_right else (last < values) | (is_nan & ~isnan(last))
        )
        found = _core.where(is_before, tried, found)
    return found
