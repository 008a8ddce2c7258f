"""Comparisons, and ops on bools and bits. Operands broadcast, and their types are promoted."""

from __future__ import annotations

import math

from .. import _core, _dtypes
from .._conversion import asarray, asarrays
from .._tensor import Operand, Tensor


def less(a: Operand, b: Operand) -> Tensor:
    """a < b, as bools."""
    return _core.less(a, b)


def less_equal(a: Operand, b: Operand) -> Tensor:
    """a <= b, as bools."""
    return _core.less_equal(a, b)


def greater(a: Operand, b: Operand) -> Tensor:
    """a > b, as bools."""
    return _core.greater(a, b)


def greater_equal(a: Operand, b: Operand) -> Tensor:
    """a >= b, as bools."""
    return _core.greater_equal(a, b)


def equal(a: Operand, b: Operand) -> Tensor:
    """a == b, as bools."""
    return _core.equal(a, b)


def not_equal(a: Operand, b: Operand) -> Tensor:
    """a != b, as bools."""
    return _core.not_equal(a, b)


def bitwise_not(x: Operand) -> Tensor:
    """~x, for integers or bools."""
    return _core.bitwise_not(x)


def bitwise_and(a: Operand, b: Operand) -> Tensor:
    """a & b, for integers or bools."""
    return _core.bitwise_and(a, b)


def bitwise_or(a: Operand, b: Operand) -> Tensor:
    """a | b, for integers or bools."""
    return _core.bitwise_or(a, b)


def bitwise_xor(a: Operand, b: Operand) -> Tensor:
    """a ^ b, for integers or bools."""
    return _core.bitwise_xor(a, b)


def shift_left(a: Operand, b: Operand) -> Tensor:
    """a << b. A count that is negative or too large shifts every bit out."""
    return _core.shift_left(a, b)


def shift_right(a: Operand, b: Operand) -> Tensor:
    """a >> b, which is arithmetic for a signed type."""
    return _core.shift_right(a, b)


def where(condition: Operand, a: Operand, b: Operand) -> Tensor:
    """a where the condition is not 0, and else b. The other one's gradient is exactly 0 there."""
    return _core.where(condition, a, b)


def isnan(x: Operand) -> Tensor:
    """Whether each element is a NaN."""
    x = asarray(x)
    return _core.not_equal(x, x)


def isinf(x: Operand) -> Tensor:
    """Whether each element is infinite."""
    return _core.abs(_core.mul(x, 1.0)) == math.inf


def isfinite(x: Operand) -> Tensor:
    """Whether each element is neither infinite nor a NaN."""
    return _core.abs(_core.mul(x, 1.0)) < math.inf


def logical_not(x: Operand) -> Tensor:
    """Whether each element is 0."""
    return ~asarray(x).astype(_dtypes.bool)


def logical_and(a: Operand, b: Operand) -> Tensor:
    """Whether both are not 0."""
    a, b = asarrays(a, b)
    return (a != 0) & (b != 0)


def logical_or(a: Operand, b: Operand) -> Tensor:
    """Whether either is not 0."""
    a, b = asarrays(a, b)
    return (a != 0) | (b != 0)


def logical_xor(a: Operand, b: Operand) -> Tensor:
    """Whether just one is not 0."""
    a, b = asarrays(a, b)
    return (a != 0) ^ (b != 0)


def signbit(x: Operand) -> Tensor:
    """Whether x is negative or -0. A NaN is not, since backends differ in its sign."""
    x = asarray(x)
    return (x < 0) | (1 / x < 0)
