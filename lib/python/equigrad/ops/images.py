"""Convolution, pooling and resizing. An image is (..., space..., channels).

An option is one integer for all axes of space, or has an entry for each. An entry of `padding` may
be a pair, (before, after).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from .. import _core, _dtypes
from .._conversion import asarray
from .._device import choice
from .._tensor import Operand, Shape, Tensor
from .linear import zero_points_of

Padding: TypeAlias = "int | Sequence[int | Sequence[int]]"
NamedPadding: TypeAlias = Literal["valid", "same"]

_INTERPOLATIONS = (
    "linear",
    "cubic",
    "nearest_half_up",
    "nearest_half_down",
    "nearest",
    "nearest_ceil",
)
_COORDINATES = (
    *("half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel"),
    *("half_pixel_symmetric", "crop_and_resize", "tf_half_pixel_for_nn"),
)


def _each(option: Any, ndim: int) -> list[Any]:
    entries = [option] * ndim if isinstance(option, (int, np.integer)) else list(option)
    if len(entries) != ndim or isinstance(option, str):
        raise ValueError(f"{option!r} is neither an integer, nor one for each of {ndim} axes")
    return entries


def _positive(name: str, option: Shape, ndim: int) -> list[int]:
    """The library takes 0 for its default."""
    entries = _each(option, ndim)
    if 0 in entries:
        raise ValueError(f"{name} is {option}, but must be 1 or more")
    return entries


def _sides(padding: Padding, ndim: int) -> list[list[int]]:
    pairs = [_each(entry, 2) for entry in _each(padding, ndim)]
    return [[pair[side] for pair in pairs] for side in (0, 1)]


def _conv_options(
    filter: Operand, stride: Shape, padding: Padding, dilation: Shape, groups: int, extra: Shape = 0
) -> list[Any]:
    ndim = max(len(np.shape(filter)) - 2, 0)
    steps = _positive("stride", stride, ndim), _positive("dilation", dilation, ndim)
    return [*steps, *_sides(padding, ndim), _each(extra, ndim), *_positive("groups", groups, 1)]


def _named_padding(name: str, taps: Sequence[int], stride: Shape, dilation: Shape) -> Padding:
    if not choice("padding", name, ("valid", "same")):
        return 0
    if any(step != 1 for step in _each(stride, len(taps))):
        raise ValueError('the padding "same" needs a stride of 1')
    spans = [(size - 1) * gap for size, gap in zip(taps, _each(dilation, len(taps)), strict=True)]
    return [(span // 2, span - span // 2) for span in spans]


def conv(
    x: Operand,
    filter: Operand,
    bias: Operand | None = None,
    stride: Shape = 1,
    padding: Padding | NamedPadding = 0,
    dilation: Shape = 1,
    groups: int = 1,
) -> Tensor:
    """Cross-correlation along 1 to 3 axes, with a filter (taps..., in / groups, out).

    With a stride of 1, the padding "same" keeps the sizes.
    """
    if isinstance(padding, str):
        padding = _named_padding(padding, np.shape(filter)[:-2], stride, dilation)
    options = _conv_options(filter, stride, padding, dilation, groups)
    return _core.conv(x, filter, bias, False, *options)


def conv_transpose(
    x: Operand,
    filter: Operand,
    bias: Operand | None = None,
    stride: Shape = 1,
    padding: Padding = 0,
    output_padding: Shape = 0,
    dilation: Shape = 1,
    groups: int = 1,
) -> Tensor:
    """The transposed convolution, with the layouts of `conv`."""
    options = _conv_options(filter, stride, padding, dilation, groups, output_padding)
    return _core.conv(x, filter, bias, True, *options)


def integer_conv(
    x: Operand,
    filter: Operand,
    x_zero: Operand = 0,
    filter_zero: Operand = 0,
    stride: Shape = 1,
    padding: Padding = 0,
    dilation: Shape = 1,
    groups: int = 1,
) -> Tensor:
    """conv(x - x_zero, filter - filter_zero), exactly, as int32. Both are int8 or uint8."""
    options = _conv_options(filter, stride, padding, dilation, groups)
    x_zero, filter_zero = zero_points_of(x, x_zero), zero_points_of(filter, filter_zero)
    return _core.integer_conv(x, x_zero, filter, filter_zero, *options)


def conv2d(
    x: Operand,
    filter: Operand,
    bias: Operand | None = None,
    stride: Shape = 1,
    padding: NamedPadding | Padding = "valid",
) -> Tensor:
    """`conv` with a filter (height, width, in, out), and also TensorFlow's two ways to pad."""
    if not isinstance(padding, str):
        return conv(x, filter, bias, stride, padding)
    is_same = choice("padding", padding, ("valid", "same"))
    return _core.conv2d(x, filter, bias, *_each(stride, 2), is_same)


def _pool_options(
    window: Shape, stride: Shape | None, padding: Padding, dilation: Shape, ndim: int
) -> list[Any]:
    ndim = len(window) if isinstance(window, Sequence) else ndim
    strides = _positive("stride", window if stride is None else stride, ndim)
    return [
        _each(window, ndim),
        strides,
        _positive("dilation", dilation, ndim),
        *_sides(padding, ndim),
    ]


def max_pool(
    x: Operand,
    window: Shape,
    stride: Shape | None = None,
    padding: Padding = 0,
    dilation: Shape = 1,
    *,
    ceil_mode: bool = False,
    ndim: int = 2,
) -> Tensor:
    """Each window's maximum. A window of one integer spans `ndim` axes, and is the stride too."""
    options = _pool_options(window, stride, padding, dilation, ndim)
    return _core.max_pool(x, *options, ceil_mode, False)


def max_pool_indices(
    x: Operand,
    window: Shape,
    stride: Shape | None = None,
    padding: Padding = 0,
    dilation: Shape = 1,
    *,
    ceil_mode: bool = False,
    ndim: int = 2,
) -> Tensor:
    """Where each of `max_pool`'s maxima lies: its pixel's number, counted row by row."""
    options = _pool_options(window, stride, padding, dilation, ndim)
    return _core.max_pool_indices(x, *options, ceil_mode, False).astype(_dtypes.int64)


def sum_pool(
    x: Operand,
    window: Shape,
    stride: Shape | None = None,
    padding: Padding = 0,
    dilation: Shape = 1,
    *,
    ceil_mode: bool = False,
    ndim: int = 2,
) -> Tensor:
    """As `max_pool`, for each window's sum."""
    options = _pool_options(window, stride, padding, dilation, ndim)
    return _core.sum_pool(x, *options, ceil_mode, False)


def average_pool(
    x: Operand,
    window: Shape,
    stride: Shape | None = None,
    padding: Padding = 0,
    dilation: Shape = 1,
    *,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    ndim: int = 2,
) -> Tensor:
    """As `max_pool`, for each window's mean."""
    options = _pool_options(window, stride, padding, dilation, ndim)
    return _core.average_pool(x, *options, ceil_mode, not count_include_pad)


def max_pool2d(
    x: Operand,
    window: Shape,
    stride: Shape | None = None,
    padding: NamedPadding | Padding = "valid",
) -> Tensor:
    """`max_pool` over height and width, and also with TensorFlow's two ways to pad."""
    if not isinstance(padding, str):
        return max_pool(x, _each(window, 2), stride, padding)
    strides = _each(window if stride is None else stride, 2)
    is_same = choice("padding", padding, ("valid", "same"))
    return _core.max_pool2d(x, *_each(window, 2), *strides, is_same)


def resize(
    x: Operand,
    sizes: Sequence[int],
    axes: Sequence[int] | None = None,
    mode: str = "linear",
    *,
    coordinates: str | None = None,
    antialias: bool = False,
    cubic_a: float = -0.75,
    exclude_outside: bool = False,
    scales: Sequence[float] | None = None,
    starts: Sequence[float] | None = None,
    ends: Sequence[float] | None = None,
    fill: Operand = False,
) -> Tensor:
    """Interpolates the `axes`, by default those before the channels, to new sizes.

    The modes "linear", "cubic" and "nearest" are PyTorch's. "nearest_half_up", "nearest_half_down"
    and "nearest_ceil" round a position otherwise. The other options are those of ONNX's Resize.
    """
    x = asarray(x)
    coordinates = coordinates or ("asymmetric" if mode == "nearest" else "half_pixel")
    return _core.resize(
        x,
        range(-1 - len(sizes), -1) if axes is None else axes,
        sizes,
        choice("mode", mode, _INTERPOLATIONS),
        choice("coordinates", coordinates, _COORDINATES),
        *(cubic_a, antialias, exclude_outside, scales, starts, ends, fill),
    )


def filter1d_narrow(x: Operand, filter: Operand) -> Tensor:
    """y[q, t] is the sum over r and k of x[r, t + k] filter[r, k, q]."""
    return _core.filter1d_narrow(x, filter)


def kmax_pool(x: Operand, k: int, axis: int = -1) -> Tensor:
    """The k largest along an axis, in their original order."""
    return _core.kmax_pool(x, axis, k)


def fold_rows(x: Operand, n: int) -> Tensor:
    """Sums each run of n along the first axis."""
    return _core.fold_rows(x, n)


def kmh_ngram(x: Operand, n: int) -> Tensor:
    """Sums each window of n along the last axis."""
    return _core.kmh_ngram(x, n)


def circ_conv(u: Operand, v: Operand) -> Tensor:
    """The circular convolution along the last axis."""
    return _core.circ_conv(u, v)


def circ_corr(u: Operand, v: Operand) -> Tensor:
    """The circular correlation along the last axis."""
    return _core.circ_corr(u, v)
