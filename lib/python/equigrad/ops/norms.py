"""Normalisations. Channels are the last axis."""

from __future__ import annotations

from .. import _core
from .._tensor import Operand, Tensor


def layer_norm(x: Operand, weight: Operand, bias: Operand = 0.0, eps: float = 1e-5) -> Tensor:
    """weight (x - mean) / sqrt(variance + eps) + bias, over as many last axes as the weight has."""
    return _core.layer_norm(x, weight, bias, eps)


def rms_norm(x: Operand, weight: Operand, eps: float = 1e-6) -> Tensor:
    """weight x / sqrt(mean(x ** 2) + eps), over as many last axes as the weight has."""
    return _core.rms_norm(x, weight, eps)


def weight_norm(w: Operand, gain: Operand) -> Tensor:
    """gain w / l2_norm(w)."""
    return _core.weight_norm(w, gain)


def batch_norm(
    x: Operand, weight: Operand, bias: Operand, mean: Operand, variance: Operand, eps: float = 1e-5
) -> Tensor:
    """weight (x - mean) / sqrt(variance + eps) + bias, with each of those for each channel."""
    return _core.batch_norm(x, weight, bias, mean, variance, eps)


def batch_statistics(x: Operand) -> Tensor:
    """Each channel's mean and population variance, in the shape (2, channels)."""
    return _core.batch_statistics(x)


def group_norm(
    x: Operand, groups: int, weight: Operand, bias: Operand, eps: float = 1e-5, *, ndim: int = 2
) -> Tensor:
    """As `layer_norm`, over each of `groups` runs of channels and the `ndim` axes before them."""
    return _core.group_norm(x, ndim, groups, weight, bias, eps)


def instance_norm(
    x: Operand, weight: Operand, bias: Operand, eps: float = 1e-5, *, ndim: int = 2
) -> Tensor:
    """`group_norm` with a group for each channel."""
    return _core.instance_norm(x, ndim, weight, bias, eps)
