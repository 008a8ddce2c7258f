"""Linear algebra, and products of integers."""

from __future__ import annotations

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core
from .._conversion import asarray, asarrays, beside
from .._tensor import Operand, Tensor


def matmul(a: Operand, b: Operand) -> Tensor:
    """a @ b, as in NumPy, in float32. A transposed operand is read in place."""
    return _core.matmul(a, b)


def linear(x: Operand, weight: Operand, bias: Operand | None = None) -> Tensor:
    """x @ weight.T + bias, for a weight of shape (outputs, inputs)."""
    product = _core.matmul(x, beside(weight, x, bias).mT)
    return product if bias is None else product + bias


def affine(bias: Operand, *factors: Operand) -> Tensor:
    """bias + W1 @ x1 + W2 @ x2 and so on, from the factors W1, x1, W2, x2."""
    return _core.affine((bias, *factors))


def dot(a: Operand, b: Operand) -> Tensor:
    """The sum of the products of two vectors."""
    a, b = beside(a, b), beside(b, a)
    if a.ndim > 1 or b.ndim > 1:
        raise ValueError("dot takes vectors; use @, vecdot or flatten")
    return _core.dot(a, b)


def vecdot(a: Operand, b: Operand, axis: int = -1) -> Tensor:
    """The sum of a * b along an axis. A size of 1 does not broadcast there."""
    a, b = asarrays(a, b)
    axis = normalize_axis_index(axis, max(a.ndim, b.ndim)) - max(a.ndim, b.ndim)
    if min(a.ndim, b.ndim) < -axis or a.shape[axis] != b.shape[axis]:
        raise ValueError(f"vecdot: shapes {a.shape} and {b.shape} differ along axis {axis}")
    return _core.mul(a, b).sum(axis)


def outer(a: Operand, b: Operand) -> Tensor:
    """The matrix of the products of two vectors' elements. Other shapes are flattened."""
    a, b = asarrays(a, b)
    return a.flatten()[:, None] * b.flatten()


def contract3d_1d(a: Operand, v: Operand, bias: Operand | None = None) -> Tensor:
    """y[i, j] is the sum over k of a[i, j, k] v[k], plus the bias."""
    return _core.contract3d_1d(a, v, bias)


def contract3d_1d_1d(a: Operand, u: Operand, v: Operand, bias: Operand | None = None) -> Tensor:
    """y[i] is the sum over j and k of a[i, j, k] u[k] v[j], plus the bias."""
    return _core.contract3d_1d_1d(a, u, v, bias)


def inverse(x: Operand) -> Tensor:
    """The inverse of each matrix in the last two axes. A singular one gives NaNs."""
    return _core.inverse(x)


def det(x: Operand) -> Tensor:
    """The determinant of each matrix in the last two axes."""
    return _core.det(x)


def logdet(x: Operand) -> Tensor:
    """The logarithm of each determinant, which is NaN if that is negative."""
    return _core.logdet(x)


def fit_quantization(x: Operand) -> Tensor:
    """The scale and the zero point with which uint8 spans 0 and all of x, as a vector."""
    return _core.fit_quantization(x)


def integer_product(x: Operand, weights: Tensor) -> Tensor:
    """x @ weights.T for weights in q8 or q4, with x rounded to 8 bits and summed in integers."""
    return _core.integer_product(x, weights)


def quantize(x: Operand, scale: Operand, zero_point: Operand) -> Tensor:
    """round(x / scale) + zero_point, saturated to the zero point's type of 8 or 16 bits."""
    return _core.quantize(x, scale, zero_point)


def dequantize(x: Operand, scale: Operand, zero_point: Operand) -> Tensor:
    """(x - zero_point) * scale."""
    return _core.dequantize(x, scale, zero_points_of(x, zero_point))


def zero_points_of(x: Operand, zero_point: Operand) -> Operand:
    if not isinstance(zero_point, int):
        return zero_point
    return np.array(zero_point, (x if isinstance(x, Tensor) else asarray(x)).dtype.dtype)


def integer_matmul(a: Operand, b: Operand, a_zero: Operand = 0, b_zero: Operand = 0) -> Tensor:
    """(a - a_zero) @ (b - b_zero), exactly, as int32. Each factor is int8 or uint8."""
    return _core.integer_matmul(a, zero_points_of(a, a_zero), b, zero_points_of(b, b_zero))


def scaled_integer_matmul(
    a: Operand,
    b: Operand,
    scale: Operand,
    bias: Operand | None = None,
    a_zero: Operand = 0,
    b_zero: Operand = 0,
) -> Tensor:
    """`integer_matmul` as numbers, times the scale, plus the bias, in one pass."""
    a_zero, b_zero = zero_points_of(a, a_zero), zero_points_of(b, b_zero)
    return _core.scaled_integer_matmul(a, a_zero, b, b_zero, scale, bias)
