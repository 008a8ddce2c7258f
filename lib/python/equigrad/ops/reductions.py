"""Ops over axes, which are all of them by default, and over lists of tensors."""

from __future__ import annotations

from collections.abc import Sequence

from .. import _core, _dtypes
from .._conversion import asarray
from .._tensor import Axes, Operand, Tensor

_SUM_TYPES = {
    dtype._code: _dtypes.uint64 if dtype.name.startswith("uint") else _dtypes.int64
    for dtype in _dtypes.BY_CODE.values()
    if dtype.is_integer
}


def _widened(x: Operand) -> Tensor:
    x = x if isinstance(x, Tensor) else asarray(x)
    return x.astype(_SUM_TYPES[x._type]) if x._type in _SUM_TYPES else x


def sum(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The sum. Bools and integers are added in 64 bits."""
    return _core.sum(_widened(x), axis, keepdims)


def prod(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The product, whose gradient is right at zeros. Integers are multiplied in 64 bits."""
    return _core.prod(_widened(x), axis, keepdims)


def mean(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The mean, which cannot overflow. That of nothing is NaN."""
    return _core.mean(x, axis, keepdims)


def logsumexp(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """log(sum(exp(x))), with no overflow on the way."""
    return _core.logsumexp(x, axis, keepdims)


def min(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The least. A NaN wins, and the first extreme gets all of the gradient."""
    return _core.min(x, axis, keepdims)


def max(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The greatest. A NaN wins, and the first extreme gets all of the gradient."""
    return _core.max(x, axis, keepdims)


def count_nonzero(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The number of elements that are not 0."""
    return sum(asarray(x).astype(_dtypes.bool), axis, keepdims=keepdims)


def any(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Whether any element is not 0."""
    return count_nonzero(x, axis, keepdims=keepdims) > 0


def all(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Whether no element is 0."""
    return count_nonzero(_core.equal(x, 0), axis, keepdims=keepdims) == 0


def std(x: Operand, axis: Axes = None, *, correction: float = 0, keepdims: bool = False) -> Tensor:
    """The standard deviation, whose squares are divided by their count less the correction."""
    x = asarray(x)
    deviation = _core.std(x, axis, keepdims)
    if correction == 0 or deviation.size == 0:
        return deviation
    count = x.size // deviation.size
    return deviation * _core.sqrt(_core.constant(x.device, (), count) / (count - correction))


def var(x: Operand, axis: Axes = None, *, correction: float = 0, keepdims: bool = False) -> Tensor:
    """The square of `std`."""
    x = asarray(x)
    variance = _core.moment(x - _core.mean(x, axis, True), axis, keepdims, 2)
    if correction == 0 or variance.size == 0:
        return variance
    count = x.size // variance.size
    return variance * count / (count - correction)


def moment(x: Operand, order: int, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The mean of x to the power of `order`, which is 1 or more."""
    return _core.moment(x, axis, keepdims, order)


def squared_norm(x: Operand) -> Tensor:
    """The sum of the squares of all of x."""
    return _core.squared_norm(x)


def l2_norm(x: Operand) -> Tensor:
    """The root of the sum of the squares of all of x, which is right where those would overflow."""
    return _core.l2_norm(x)


def cumsum(x: Operand, axis: int | None = None) -> Tensor:
    """The inclusive running sum. With no axis, x is flattened first."""
    x = _widened(x)
    return _core.cumsum(x.flatten() if axis is None else x, axis or 0)


def cumprod(x: Operand, axis: int | None = None) -> Tensor:
    """The inclusive running product. With no axis, x is flattened first."""
    x = _widened(x)
    return _core.cumprod(x.flatten() if axis is None else x, axis or 0)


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
