"""Ops over axes, which are all of them by default, and over lists of tensors."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Sequence

from .. import _core, _dtypes
from .._conversion import asarray
from .._dtypes import DTypeLike
from .._hints import explain_keywords
from .._tensor import Axes, Operand, Tensor
from . import layout

_SUM_TYPES = {
    dtype._code: _dtypes.uint64 if dtype.name.startswith("uint") else _dtypes.int64
    for dtype in _dtypes.BY_CODE.values()
    if dtype.is_integer
}


def _widened(x: Operand, dtype: DTypeLike | None) -> Tensor:
    x = x if isinstance(x, Tensor) else asarray(x)
    if dtype is not None:
        return x.astype(dtype)
    return x.astype(_SUM_TYPES[x._type]) if x._type in _SUM_TYPES else x


@explain_keywords
def sum(
    x: Operand, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False
) -> Tensor:
    """The sum. Bools and integers are added in 64 bits, unless x is first given a `dtype`."""
    return _core.sum(_widened(x, dtype), axis, keepdims)


@explain_keywords
def prod(
    x: Operand, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False
) -> Tensor:
    """The product, whose gradient is right at zeros. Integers are multiplied in 64 bits."""
    return _core.prod(_widened(x, dtype), axis, keepdims)


@explain_keywords
def mean(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The mean, which cannot overflow. That of nothing is NaN."""
    return _core.mean(x, axis, keepdims)


@explain_keywords
def logsumexp(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """log(sum(exp(x))), with no overflow on the way."""
    return _core.logsumexp(x, axis, keepdims)


@explain_keywords
def min(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The least. A NaN wins, and the first extreme gets all of the gradient."""
    return _core.min(x, axis, keepdims)


@explain_keywords
def max(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The greatest. A NaN wins, and the first extreme gets all of the gradient."""
    return _core.max(x, axis, keepdims)


def count_nonzero(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The number of elements that are not 0."""
    return sum(asarray(x).astype(_dtypes.bool), axis, keepdims=keepdims)


@explain_keywords
def any(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Whether any element is not 0."""
    return count_nonzero(x, axis, keepdims=keepdims) > 0


@explain_keywords
def all(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Whether no element is 0."""
    return count_nonzero(_core.equal(x, 0), axis, keepdims=keepdims) == 0


def _divisor(count: int, correction: float) -> float:
    return builtins.max(count - correction, 0)


@explain_keywords
def std(x: Operand, axis: Axes = None, *, correction: float = 0, keepdims: bool = False) -> Tensor:
    """The standard deviation, whose squares are divided by their count less the correction."""
    x = asarray(x)
    deviation = _core.std(x, axis, keepdims)
    if correction == 0 or deviation.size == 0:
        return deviation
    count = x.size // deviation.size
    return deviation * _core.sqrt(_core.constant(x.device, (), count) / _divisor(count, correction))


@explain_keywords
def var(x: Operand, axis: Axes = None, *, correction: float = 0, keepdims: bool = False) -> Tensor:
    """The square of `std`."""
    x = asarray(x)
    variance = _core.moment(x - _core.mean(x, axis, True), axis, keepdims, 2)
    if correction == 0 or variance.size == 0:
        return variance
    count = x.size // variance.size
    return variance * count / _divisor(count, correction)


def moment(x: Operand, order: int, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The mean of x to the power of `order`, which is 1 or more."""
    return _core.moment(x, axis, keepdims, order)


def squared_norm(x: Operand) -> Tensor:
    """The sum of the squares of all of x."""
    return _core.squared_norm(x)


def l2_norm(x: Operand) -> Tensor:
    """The root of the sum of the squares of all of x, which is right where those would overflow."""
    return _core.l2_norm(x)


def _scan(op: Callable[..., Tensor], x: Tensor, axis: int | None, initial: int | None) -> Tensor:
    x, axis = (x.flatten(), 0) if axis is None else (x, axis)
    y = op(x, axis)
    return y if initial is None else layout.pad(y, (1, 0), constant_values=initial, axes=[axis])


@explain_keywords
def cumsum(
    x: Operand,
    axis: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Tensor:
    """The running sum, after a 0 with `include_initial`. With no axis, x is flattened first."""
    return _scan(_core.cumsum, _widened(x, dtype), axis, 0 if include_initial else None)


@explain_keywords
def cumprod(
    x: Operand,
    axis: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Tensor:
    """The running product, after a 1 with `include_initial`. With no axis, x is flattened first."""
    return _scan(_core.cumprod, _widened(x, dtype), axis, 1 if include_initial else None)


def diff(x: Operand, n: int = 1, axis: int = -1) -> Tensor:
    """Each element less the one before it, n times over. For bools, whether they differ."""
    x = asarray(x)
    if n < 0:
        raise ValueError(f"diff: n is {n}, but must be 0 or more")
    for _ in range(n):
        later, earlier = layout.slice(x, axis, 1, None), layout.slice(x, axis, 0, -1)
        x = later != earlier if x.dtype is _dtypes.bool else later - earlier
    return x


def trace(x: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """The sum of `diagonal`."""
    return sum(layout.diagonal(x, offset, axis1, axis2), -1)


def add_n(xs: Sequence[Operand]) -> Tensor:
    """The sum of several tensors, in pairwise order. It batches better than a chain of additions."""
    return _core.add_n(xs)


def mean_n(xs: Sequence[Operand]) -> Tensor:
    """The mean of several tensors, element by element."""
    return _core.mean_n(xs)


def maximum_n(xs: Sequence[Operand]) -> Tensor:
    """The greatest of several tensors, element by element."""
    return _core.maximum_n(xs)


def logsumexp_n(xs: Sequence[Operand]) -> Tensor:
    """The logsumexp of several tensors, element by element."""
    return _core.logsumexp_n(xs)
