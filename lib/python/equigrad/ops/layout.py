"""Ops that move elements. Most make views, and copy nothing."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import _core
from .._conversion import asarray, asarrays, beside
from .._device import choice
from .._hints import explain_keywords
from .._tensor import Axes, Operand, Shape, Tensor
from .creation import arange, zeros_like


def reshape(x: Operand, shape: Shape) -> Tensor:
    """The same elements in the same order. One size may be -1, for whatever fits."""
    return _core.reshape(x, shape)


@explain_keywords
def flatten(x: Operand, start: int = 0, end: int = -1) -> Tensor:
    """Merges the axes from `start` to `end`, both included."""
    x = asarray(x)
    shape = x.shape or (1,)
    first, last = (normalize_axis_index(axis, len(shape)) for axis in (start, end))
    if first > last:
        raise ValueError(f"flatten: axis {start} comes after axis {end}")
    return _core.reshape(
        x, (*shape[:first], math.prod(shape[first : last + 1]), *shape[last + 1 :])
    )


def broadcast_to(x: Operand, shape: Shape) -> Tensor:
    """x, repeated along new axes and axes of size 1."""
    return _core.broadcast(x, shape)


def broadcast_arrays(*xs: Operand) -> list[Tensor]:
    """The tensors, broadcast to one shape."""
    tensors = asarrays(*xs)
    shape = np.broadcast_shapes(*(x.shape for x in tensors))
    return [_core.broadcast(x, shape) for x in tensors]


def transpose(x: Operand, axes: Sequence[int] | None = None) -> Tensor:
    """The result's axis i is x's axis axes[i]. By default the axes are reversed."""
    x = asarray(x)
    return _core.transpose(x, range(x.ndim)[::-1] if axes is None else axes)


def swapaxes(x: Operand, axis1: int, axis2: int) -> Tensor:
    """x with two axes exchanged."""
    x = asarray(x)
    order = list(range(x.ndim))
    first, second = (normalize_axis_index(axis, x.ndim) for axis in (axis1, axis2))
    order[first], order[second] = second, first
    return _core.transpose(x, order)


def matrix_transpose(x: Operand) -> Tensor:
    """x with its last two axes exchanged."""
    return swapaxes(x, -1, -2)


def moveaxis(x: Operand, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    """Moves some axes to new positions, and leaves the others in their order."""
    x = asarray(x)
    sources, places = (normalize_axis_tuple(axes, x.ndim) for axes in (source, destination))
    moved = dict(zip(places, sources, strict=True))
    others = (axis for axis in range(x.ndim) if axis not in sources)
    return _core.transpose(x, [moved[i] if i in moved else next(others) for i in range(x.ndim)])


@explain_keywords
def expand_dims(x: Operand, axis: int = 0) -> Tensor:
    """x with a new axis of size 1, which the result has at `axis`."""
    x = asarray(x)
    place = normalize_axis_index(axis, x.ndim + 1)
    return _core.reshape(x, (*x.shape[:place], 1, *x.shape[place:]))


@explain_keywords
def squeeze(x: Operand, axis: Axes = None) -> Tensor:
    """x without these axes of size 1, or without all such axes."""
    x = asarray(x)
    ones = [i for i, size in enumerate(x.shape) if size == 1]
    dropped = ones if axis is None else normalize_axis_tuple(axis, x.ndim)
    if not set(dropped) <= set(ones):
        raise ValueError(f"squeeze: axis {axis} of shape {x.shape} does not have size 1")
    return _core.reshape(x, [size for i, size in enumerate(x.shape) if i not in dropped])


def slice(x: Operand, axis: int, start: int | None, stop: int | None, step: int = 1) -> Tensor:
    """x[start:stop:step] along an axis."""
    x = asarray(x)
    return x[(np.s_[:],) * normalize_axis_index(axis, x.ndim) + (np.s_[start:stop:step],)]


@explain_keywords
def concat(xs: Sequence[Operand], axis: int | None = 0) -> Tensor:
    """Joins tensors along an axis. With None they are flattened first."""
    if axis is None:
        return _core.concat([flatten(x) for x in asarrays(*xs)], 0)
    return _core.concat(xs, axis)


@explain_keywords
def stack(xs: Sequence[Operand], axis: int = 0) -> Tensor:
    """Joins tensors of one shape along a new axis."""
    return _core.stack(xs, axis)


def unstack(x: Operand, axis: int = 0) -> tuple[Tensor, ...]:
    """The slices along an axis, without that axis."""
    return tuple(moveaxis(x, axis, 0))


@explain_keywords
def split(x: Operand, sections: int | Sequence[int], axis: int = 0) -> list[Tensor]:
    """As in NumPy: so many equal parts, or the parts between the listed positions."""
    x = asarray(x)
    size = x.shape[normalize_axis_index(axis, x.ndim)]
    if isinstance(sections, (int, np.integer)):
        if sections < 1 or size % sections:
            raise ValueError(f"split: a size of {size} has no {sections} equal parts")
        sections = [size // sections * i for i in range(1, sections)]
    return [slice(x, axis, *ends) for ends in itertools.pairwise([0, *sections, size])]


@explain_keywords
def flip(x: Operand, axis: Axes = None) -> Tensor:
    """Reverses some axes, or all."""
    x = asarray(x)
    for each in range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim):
        x = slice(x, each, None, None, -1)
    return x


@explain_keywords
def roll(x: Operand, shift: Shape, axis: Axes = None) -> Tensor:
    """Moves the elements forward along some axes, or through all of x, and the last ones around."""
    x = asarray(x)
    if axis is None:
        return _core.reshape(roll(flatten(x), shift, 0), x.shape)
    for count, each in np.broadcast(shift, axis):
        place = normalize_axis_index(each, x.ndim)
        cut = -operator.index(count) % (x.shape[place] or 1)
        x = _core.concat([slice(x, place, cut, None), slice(x, place, 0, cut)], place)
    return x


def repeat(x: Operand, repeats: Operand, axis: int | None = None) -> Tensor:
    """Repeats each element along an axis, or of the flattened x. It reads a list of counts."""
    x = flatten(x) if axis is None else asarray(x)
    place = normalize_axis_index(axis or 0, x.ndim)
    before, size, after = x.shape[:place], x.shape[place], x.shape[place + 1 :]
    if not isinstance(repeats, int):
        return _core.take(x, place, np.repeat(np.arange(size), np.asarray(repeats)))
    lines = _core.reshape(x, (math.prod(before) * size, 1, math.prod(after)))
    copies = _core.broadcast(lines, (lines.shape[0], repeats, lines.shape[2]))
    return _core.reshape(copies, (*before, size * repeats, *after))


def tile(x: Operand, repetitions: Shape) -> Tensor:
    """Repeats all of x so many times along each of its last axes."""
    x = asarray(x)
    counts = [operator.index(count) for count in np.atleast_1d(repetitions)]
    if any(count < 0 for count in counts):
        raise ValueError(f"tile: a count of {repetitions} is negative")
    x = _core.reshape(x, (1,) * (len(counts) - x.ndim) + x.shape)
    for axis, count in enumerate(counts, x.ndim - len(counts)):
        x = _core.concat([x] * count, axis) if count else slice(x, axis, 0, 0)
    return x


def meshgrid(*xs: Operand, indexing: Literal["xy", "ij"] = "xy") -> list[Tensor]:
    """Each vector along its own axis of one grid. "xy" exchanges the first two axes."""
    axes = list(range(len(xs)))
    if choice("indexing", indexing, ("ij", "xy")):
        axes[:2] = axes[1::-1]
    lines = zip(asarrays(*xs), axes, strict=True)
    return broadcast_arrays(*(x.reshape(x.size, *[1] * (len(xs) - 1 - axis)) for x, axis in lines))


def diagonal(x: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """As in NumPy: the two axes go, and their diagonal number `offset` becomes the last axis."""
    x = moveaxis(x, (axis1, axis2), (-2, -1))[..., max(-offset, 0) :, max(offset, 0) :]
    rows, columns = x.shape[-2:]
    return flatten(x, -2)[..., : min(rows, columns) * (columns + 1) : columns + 1]


def _diagonal_numbers(x: Tensor) -> Tensor:
    if x.ndim < 2:
        raise ValueError(f"a tensor of shape {x.shape} holds no matrix")
    return arange(x.shape[-1], device=x.device) - arange(x.shape[-2], device=x.device)[:, None]


def tril(x: Operand, k: int = 0) -> Tensor:
    """Each matrix, with zeros above diagonal number k."""
    x = asarray(x)
    return _core.where(_diagonal_numbers(x) <= k, x, zeros_like(x))


def triu(x: Operand, k: int = 0) -> Tensor:
    """Each matrix, with zeros below diagonal number k."""
    x = asarray(x)
    return _core.where(_diagonal_numbers(x) >= k, x, zeros_like(x))


def pad(
    x: Operand,
    pad_width: int | Sequence[int] | Sequence[Sequence[int]],
    mode: Literal["constant", "reflect", "edge", "wrap"] = "constant",
    *,
    constant_values: Operand = False,
    axes: Sequence[int] | None = None,
) -> Tensor:
    """As in NumPy, with a (before, after) for each of the `axes`. A negative width crops."""
    x = beside(x, constant_values)
    widths = np.broadcast_to(pad_width, (x.ndim if axes is None else len(axes), 2))
    before, after = ([operator.index(width) for width in side] for side in widths.T)
    number = choice("mode", mode, ("constant", "reflect", "edge", "wrap"))
    return _core.pad(
        x, range(x.ndim) if axes is None else axes, before, after, number, constant_values
    )
