"""Distributions from scores, and losses."""

from __future__ import annotations

import itertools

import numpy as np

from .. import _core
from .._hints import explain_keywords
from .._tensor import Operand, Tensor


def _check_pairs(name: str, x: Operand, targets: Operand, class_axis: int | None = None) -> None:
    """Refuses shapes such as (n, 1) and (n,), which would pair every example with every target."""
    if type(targets) is int:
        return
    shape = x.shape if isinstance(x, Tensor) else np.shape(x)
    other = targets.shape if isinstance(targets, Tensor) else np.shape(targets)
    if class_axis is not None:
        shape = shape[:class_axis] + shape[class_axis:][1:]
    if shape == other:
        return
    sizes = list(itertools.zip_longest(shape[::-1], other[::-1], fillvalue=1))
    if any(a == 1 != b for a, b in sizes) and any(b == 1 != a for a, b in sizes):
        raise ValueError(
            f"{name}: examples of shape {shape} and targets of shape {other} would be paired "
            f"each with each; give both one shape"
        )


@explain_keywords
def softmax(x: Operand, axis: int = -1) -> Tensor:
    """A distribution along the axis. A score of -inf gets no weight, even if all are -inf."""
    return _core.softmax(x, axis)


@explain_keywords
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


@explain_keywords
def cross_entropy(scores: Operand, labels: Operand, *, ignore_index: int | None = None) -> Tensor:
    """-log_softmax(scores)[label] along the last axis: a loss for each label, to sum or average.

    A label equal to `ignore_index` has a loss and a gradient of 0.
    """
    _check_pairs("cross_entropy", scores, labels, -1)
    if ignore_index is None:
        return _core.cross_entropy(scores, labels)
    return _core.cross_entropy_ignoring(scores, labels, ignore_index)


def hinge(scores: Operand, labels: Operand, margin: float = 1.0, axis: int = -1) -> Tensor:
    """The sum over the other classes j of max(0, margin - scores[label] + scores[j])."""
    _check_pairs("hinge", scores, labels, axis)
    return _core.hinge(scores, axis, labels, margin)


def sparsemax_loss(scores: Operand, labels: Operand) -> Tensor:
    """The loss of `sparsemax`, for a target that is uniform over a list of labels."""
    return _core.sparsemax_loss(scores, labels)


def pairwise_rank_loss(better: Operand, worse: Operand, margin: float = 1.0) -> Tensor:
    """max(0, margin - better + worse) for each element."""
    return _core.pairwise_rank_loss(better, worse, margin)


def poisson_loss(log_rates: Operand, counts: Operand) -> Tensor:
    """The negative log-likelihood of each count."""
    _check_pairs("poisson_loss", log_rates, counts)
    return _core.poisson_loss(log_rates, counts)


def squared_distance(a: Operand, b: Operand) -> Tensor:
    """The sum of (a - b) ** 2 over all elements."""
    _check_pairs("squared_distance", a, b)
    return _core.squared_distance(a, b)


def l1_distance(a: Operand, b: Operand) -> Tensor:
    """The sum of abs(a - b) over all elements."""
    _check_pairs("l1_distance", a, b)
    return _core.l1_distance(a, b)


def huber_distance(a: Operand, b: Operand, delta: float = 1.0) -> Tensor:
    """The sum over all elements of (a - b) ** 2 / 2 within delta of zero, and linear beyond."""
    _check_pairs("huber_distance", a, b)
    return _core.huber_distance(a, b, delta)


def binary_log_loss(probabilities: Operand, targets: Operand) -> Tensor:
    """The sum of -(t log p + (1 - t) log(1 - p)). If p is a `sigmoid`, it is right at any size."""
    _check_pairs("binary_log_loss", probabilities, targets)
    return _core.binary_log_loss(probabilities, targets)
