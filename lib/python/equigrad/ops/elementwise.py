"""Elementwise arithmetic. Operands broadcast, and their types are promoted."""

from __future__ import annotations

import math

from .. import _core, _dtypes
from .._conversion import asarray, asarrays, beside
from .._dtypes import DTypeLike, as_dtype
from .._tensor import Operand, Tensor
from .logic import isinf, isnan, signbit


def sin(x: Operand) -> Tensor:
    """The sine."""
    return _core.sin(x)


def cos(x: Operand) -> Tensor:
    """The cosine."""
    return _core.cos(x)


def tan(x: Operand) -> Tensor:
    """The tangent."""
    return _core.tan(x)


def asin(x: Operand) -> Tensor:
    """The inverse sine."""
    return _core.asin(x)


def acos(x: Operand) -> Tensor:
    """The inverse cosine."""
    return _core.acos(x)


def atan(x: Operand) -> Tensor:
    """The inverse tangent."""
    return _core.atan(x)


def sinh(x: Operand) -> Tensor:
    """The hyperbolic sine."""
    return _core.sinh(x)


def cosh(x: Operand) -> Tensor:
    """The hyperbolic cosine."""
    return _core.cosh(x)


def tanh(x: Operand) -> Tensor:
    """The hyperbolic tangent."""
    return _core.tanh(x)


def asinh(x: Operand) -> Tensor:
    """The inverse hyperbolic sine."""
    return _core.asinh(x)


def acosh(x: Operand) -> Tensor:
    """The inverse hyperbolic cosine."""
    return _core.acosh(x)


def atanh(x: Operand) -> Tensor:
    """The inverse hyperbolic tangent."""
    return _core.atanh(x)


def exp(x: Operand) -> Tensor:
    """e to the power of x."""
    return _core.exp(x)


def log(x: Operand) -> Tensor:
    """The natural logarithm."""
    return _core.log(x)


def expm1(x: Operand) -> Tensor:
    """exp(x) - 1, accurate near 0."""
    return _core.expm1(x)


def log1p(x: Operand) -> Tensor:
    """log(1 + x), accurate near 0."""
    return _core.log1p(x)


def sqrt(x: Operand) -> Tensor:
    """The square root."""
    return _core.sqrt(x)


def erf(x: Operand) -> Tensor:
    """The error function."""
    return _core.erf(x)


def lgamma(x: Operand) -> Tensor:
    """The logarithm of the gamma function's magnitude."""
    return _core.lgamma(x)


def sigmoid(x: Operand) -> Tensor:
    """1 / (1 + exp(-x))."""
    return _core.sigmoid(x)


def log_sigmoid(x: Operand) -> Tensor:
    """log(sigmoid(x)), accurate at any size."""
    return _core.log_sigmoid(x)


def relu(x: Operand) -> Tensor:
    """max(x, 0). The slope at 0 is 0, and a NaN passes."""
    return _core.relu(x)


def selu(x: Operand) -> Tensor:
    """The scaled exponential linear unit."""
    return _core.selu(x)


def softsign(x: Operand) -> Tensor:
    """x / (1 + abs(x))."""
    return _core.softsign(x)


def gelu(x: Operand) -> Tensor:
    """x times the normal distribution function of x."""
    return _core.gelu(x)


def gelu_tanh(x: Operand) -> Tensor:
    """The approximation of gelu by tanh."""
    return _core.gelu_tanh(x)


def positive(x: Operand) -> Tensor:
    """+x."""
    return asarray(x)


def neg(x: Operand) -> Tensor:
    """-x."""
    return _core.neg(x)


def abs(x: Operand) -> Tensor:
    """The magnitude. The slope at 0 is 0."""
    return _core.abs(x)


def sign(x: Operand) -> Tensor:
    """-1 or 1, or else x itself. Its gradient is zero."""
    return _core.sign(x)


def stop_gradient(x: Operand) -> Tensor:
    """x, with its gradient pruned. Unlike `detach`, it keeps the history in memory."""
    return _core.stop_gradient(x)


def add(a: Operand, b: Operand) -> Tensor:
    """a + b."""
    return _core.add(a, b)


def sub(a: Operand, b: Operand) -> Tensor:
    """a - b."""
    return _core.sub(a, b)


def mul(a: Operand, b: Operand) -> Tensor:
    """a * b."""
    return _core.mul(a, b)


def div(a: Operand, b: Operand) -> Tensor:
    """a / b, which is float32 for integers too."""
    return _core.div(a, b)


def pow(a: Operand, b: Operand) -> Tensor:
    """a to the power of b. A Python 2 gives `square`."""
    return _core.pow(a, b)


def hypot(a: Operand, b: Operand) -> Tensor:
    """sqrt(a * a + b * b), with no overflow on the way."""
    return _core.hypot(a, b)


def minimum(a: Operand, b: Operand) -> Tensor:
    """The lesser. A NaN wins, and a tie goes to b, with all of the gradient."""
    return _core.minimum(a, b)


def maximum(a: Operand, b: Operand) -> Tensor:
    """The greater. A NaN wins, and a tie goes to b, with all of the gradient."""
    return _core.maximum(a, b)


def fmod(a: Operand, b: Operand) -> Tensor:
    """The exact remainder with a's sign, as in C."""
    return _core.fmod(a, b)


def remainder(a: Operand, b: Operand) -> Tensor:
    """The exact remainder with b's sign, as in Python. An integer's by 0 is 0."""
    return _core.remainder(a, b)


def round(x: Operand, *, straight_through: bool = False) -> Tensor:
    """Rounds halves to even. The gradient is zero, or passes `straight_through`."""
    x = asarray(x)
    return x if x.dtype.is_integer else _core.round_even(x, straight_through)


def round_away(x: Operand, *, straight_through: bool = False) -> Tensor:
    """Rounds halves away from zero. The gradient is zero, or passes `straight_through`."""
    x = asarray(x)
    return x if x.dtype.is_integer else _core.round(x, straight_through)


def ceil(x: Operand, *, straight_through: bool = False) -> Tensor:
    """Rounds up. The gradient is zero, or passes `straight_through`."""
    x = asarray(x)
    return x if x.dtype.is_integer else _core.ceil(x, straight_through)


def floor(x: Operand, *, straight_through: bool = False) -> Tensor:
    """Rounds down. The gradient is zero, or passes `straight_through`."""
    x = asarray(x)
    return x if x.dtype.is_integer else _core.floor(x, straight_through)


def trunc(x: Operand) -> Tensor:
    """Rounds towards zero."""
    x = asarray(x)
    return _core.where(x < 0, ceil(x), floor(x))


def square(x: Operand) -> Tensor:
    """x * x."""
    x = asarray(x)
    return x * x if x.dtype.is_integer else _core.square(x)


def cube(x: Operand) -> Tensor:
    """x * x * x."""
    x = asarray(x)
    return x * x * x if x.dtype.is_integer else _core.cube(x)


def reciprocal(x: Operand) -> Tensor:
    """1 / x."""
    return _core.div(1, x)


def _log_to_base(x: Operand, base: int) -> Tensor:
    """The quotient alone can fall just short of an integer, which `floor` would then miss."""
    x = asarray(x)
    quotient = _core.log(x) / math.log(base)
    nearest = _core.round_even(quotient, False)
    is_power = (_core.pow(base, nearest) == x) & (_core.abs(nearest) < math.inf)
    return quotient + _core.stop_gradient(_core.where(is_power, nearest - quotient, 0))


def log2(x: Operand) -> Tensor:
    """log(x) / log(2), which is exact at powers of 2."""
    return _log_to_base(x, 2)


def log10(x: Operand) -> Tensor:
    """log(x) / log(10)."""
    return _log_to_base(x, 10)


def copysign(a: Operand, b: Operand) -> Tensor:
    """a's magnitude with b's sign."""
    a, b = asarrays(a, b)
    return a * _core.where(signbit(a) != signbit(b), -1.0, 1.0)


def atan2(y: Operand, x: Operand) -> Tensor:
    """The angle of the point (x, y), from -pi to pi."""
    y, x = (each * 1.0 for each in asarrays(y, x))
    is_steep = abs(y) > abs(x)
    short, long = _core.where(is_steep, x, y), _core.where(is_steep, y, x)
    has_no_ratio = (long == 0) | isinf(short)
    short = _core.where(has_no_ratio, sign(short), short)
    angle = atan(short / _core.where(has_no_ratio & ~isnan(long), copysign(1.0, long), long))
    half_turn = copysign(math.pi, y)
    flat = _core.where(signbit(x), angle + half_turn, angle)
    return _core.where(is_steep, half_turn / 2 - angle, flat)


def logaddexp(a: Operand, b: Operand) -> Tensor:
    """log(exp(a) + exp(b)), with no overflow on the way."""
    return _core.logsumexp_n([beside(a, b) * 1.0, b])


def softplus(x: Operand) -> Tensor:
    """log(1 + exp(x)), accurate at any size."""
    return -_core.log_sigmoid(_core.mul(x, -1.0))


def elu(x: Operand, alpha: float = 1.0) -> Tensor:
    """x where it is positive, and else alpha (exp(x) - 1)."""
    return _core.elu(x, alpha)


def silu(x: Operand, beta: float = 1.0) -> Tensor:
    """x sigmoid(beta x)."""
    return _core.silu(x, beta)


def floor_divide(a: Operand, b: Operand) -> Tensor:
    """a // b, as in Python. An integer's quotient by 0 is 0."""
    truncated, floored = _core.fmod(a, b), _core.remainder(a, b)
    if truncated.dtype.is_integer:
        return _core.truncating_div(a, b) - (truncated != floored)
    quotient = _core.round_even(_core.sub(a, truncated) / b, False) - (truncated != floored)
    exact = _core.stop_gradient(_core.div(a, b))  # has the right infinities, and signs for zeros
    return _core.where(beside(b, a) == 0, exact, _core.where(quotient == 0, exact * 0, quotient))


def clip(x: Operand, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """x, kept between the bounds. On a bound, x gets the gradient."""
    x = beside(x, min, max)
    x = x if min is None else _core.maximum(min, x)
    return x if max is None else _core.minimum(max, x)


def scale_gradient(x: Operand, factor: float) -> Tensor:
    """x, with its gradient multiplied. A factor of -1 reverses it."""
    return _core.scale_gradient(x, factor)


def astype(x: Operand, dtype: DTypeLike) -> Tensor:
    """x in another type.

    Numbers are rounded to a narrow type, with a gradient that passes straight through; q8 and q4
    take blocks of 32 along the last axis. To a type of integers, a number is truncated and
    saturates, a NaN gives 0, and an integer keeps its low bits.
    """
    x = asarray(x)
    wanted = as_dtype(dtype, x.device)
    if x.dtype is wanted or (x.dtype is _dtypes.float64 and wanted is _dtypes.float32):
        return x
    if wanted.is_integer or (x.dtype.is_integer and wanted is _dtypes.float32):
        return _core.cast(x, wanted._code)
    return _core.convert(x, wanted._code)


def bit_cast(x: Operand, dtype: DTypeLike) -> Tensor:
    """The same bits as another type of the same size. Numbers count as float32."""
    return _core.bit_cast(x, as_dtype(dtype)._code)
