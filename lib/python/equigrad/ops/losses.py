"""Distributions from scores, and losses."""

from __future__ import annotations

from .. import _core
from .._tensor import Operand, Tensor


def softmax(x: Operand, axis: int = -1) -> Tensor:
    """A distribution along the axis. A score of -inf gets no weight, even if all are -inf."""
    return _core.softmax(x, axis)


def log_softmax(x: Operand, axis: int = -1) -> Tensor:
    """The logarithm of `softmax`."""
    return _core.log_softmax(x, axis)


def sparsemax(x: Operand) -> Tensor:
    """The distribution nearest to each line along the last axis, which has exact zeros."""
    return _core.sparsemax(x)


def restricted_log_softmax(x: Operand, allowed: Operand) -> Tensor:
    """`log_softmax` over the listed positions of the last axis. The others are -inf."""
    return _core.restricted_log_softmax(x, allowed)


def constrained_softmax(x: Operand, bounds: Operand) -> Tensor:
    """The softmax along the last axis, with each probability at most its bound."""
    return _core.constrained_softmax(x, bounds)


def cross_entropy(scores: Operand, labels: Operand, *, ignore_index: int | None = None) -> Tensor:
    """-log_softmax(scores)[label] along the last axis: a loss for each label, to sum or average.

    A label equal to `ignore_index` has a loss and a gradient of 0.
    """
    if ignore_index is None:
        return _core.cross_entropy(scores, labels)
    return _core.cross_entropy_ignoring(scores, labels, ignore_index)


def hinge(scores: Operand, labels: Operand, margin: float = 1.0, axis: int = -1) -> Tensor:
    """The sum over the other classes j of max(0, margin - scores[label] + scores[j])."""
    return _core.hinge(scores, axis, labels, margin)


def sparsemax_loss(scores: Operand, labels: Operand) -> Tensor:
    """The loss of `sparsemax`, for a target that is uniform over a list of labels."""
    return _core.sparsemax_loss(scores, labels)


def pairwise_rank_loss(better: Operand, worse: Operand, margin: float = 1.0) -> Tensor:
    """max(0, margin - better + worse) for each element."""
    return _core.pairwise_rank_loss(better, worse, margin)


def poisson_loss(log_rates: Operand, counts: Operand) -> Tensor:
    """The negative log-likelihood of each count."""
    return _core.poisson_loss(log_rates, counts)


def squared_distance(a: Operand, b: Operand) -> Tensor:
    """The sum of (a - b) ** 2 over all elements."""
    return _core.squared_distance(a, b)


def l1_distance(a: Operand, b: Operand) -> Tensor:
    """The sum of abs(a - b) over all elements."""
    return _core.l1_distance(a, b)


def huber_distance(a: Operand, b: Operand, delta: float = 1.0) -> Tensor:
    """The sum over all elements of (a - b) ** 2 / 2 within delta of zero, and linear beyond."""
    return _core.huber_distance(a, b, delta)


def binary_log_loss(probabilities: Operand, targets: Operand) -> Tensor:
    """The sum of -(t log p + (1 - t) log(1 - p)). If p is a `sigmoid`, it is right at any size."""
    return _core.binary_log_loss(probabilities, targets)
