"""Sums of products over named or numbered axes, as transposes and matrix products."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _core
from .._conversion import asarrays
from .._tensor import Operand, Shape, Tensor
from .layout import diagonal

_Labels: TypeAlias = list[Hashable]  # one for each axis


def _arranged(x: Tensor, labels: _Labels, *groups: _Labels) -> Tensor:
    """x with one axis for each group of labels."""
    axes = [[labels.index(label) for label in group] for group in groups]
    sizes = [math.prod(x.shape[axis] for axis in group) for group in axes]
    return _core.reshape(_core.transpose(x, [axis for group in axes for axis in group]), sizes)


def _reduced(x: Tensor, labels: _Labels, kept: _Labels) -> tuple[Tensor, _Labels]:
    """Takes the diagonal of each repeated label, and sums over those that are not kept."""
    for label in labels:
        if labels.count(label) > 1:
            first, second = [axis for axis, each in enumerate(labels) if each == label][:2]
            if x.shape[first] != x.shape[second]:
                raise ValueError(f"einsum: {label!r} has two sizes in shape {x.shape}")
            x = diagonal(x, 0, first, second)
            labels = [*labels[:first], *labels[first + 1 : second], *labels[second + 1 :], label]
    dropped = [axis for axis, label in enumerate(labels) if label not in kept]
    return x.sum(dropped) if dropped else x, [label for label in labels if label in kept]


def _contracted(
    a: Tensor, of_a: _Labels, b: Tensor, of_b: _Labels, kept: _Labels
) -> tuple[Tensor, _Labels]:
    """The product, summed over the shared labels that are not kept."""
    sizes = dict(zip(of_a, a.shape, strict=True))
    for label, size in zip(of_b, b.shape, strict=True):
        if sizes.get(label, 1) == 1:
            sizes[label] = size
        elif size not in (1, sizes[label]):
            raise ValueError(f"einsum: {label!r} has the sizes {sizes[label]} and {size}")
    a, b = (_core.broadcast(x, [sizes[each] for each in of]) for x, of in ((a, of_a), (b, of_b)))
    batch = [label for label in of_a if label in of_b and label in kept]
    inner = [label for label in of_a if label in of_b and label not in kept]
    rows = [label for label in of_a if label not in of_b]
    columns = [label for label in of_b if label not in of_a]
    a, b = _arranged(a, of_a, batch, rows, inner), _arranged(b, of_b, batch, inner, columns)
    labels = batch + rows + columns
    return _core.reshape(a @ b, [sizes[label] for label in labels]), labels


def _labels_of(term: str, spare: int) -> _Labels:
    """Letters; and for the `spare` axes of an ellipsis, numbers that count from its end."""
    before, ellipsis, after = term.partition("...")
    if not all(letter.isalpha() for letter in before + after):
        raise ValueError(f"einsum: {term!r} may hold only letters and one ellipsis")
    return [*before, *range(-spare if ellipsis else 0, 0), *after]


def einsum(subscripts: str, *operands: Operand) -> Tensor:
    """As in NumPy. The operands are multiplied from left to right, in float32 as by `matmul`."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    tensors, terms = asarrays(*operands), inputs.split(",")
    if len(terms) != len(tensors):
        raise ValueError(f"einsum: {subscripts!r} does not have {len(tensors)} operands")
    spares = [x.ndim - len(term.replace(".", "")) for x, term in zip(tensors, terms, strict=True)]
    labels = [_labels_of(term, spare) for term, spare in zip(terms, spares, strict=True)]
    for x, own, term in zip(tensors, labels, terms, strict=True):
        if len(own) != x.ndim:
            raise ValueError(f"einsum: {term!r} does not fit shape {x.shape}")
    if not arrow:
        output = "..." + "".join(sorted(c for c in inputs if c.isalpha() and inputs.count(c) == 1))
    wanted = _labels_of(output, max(spares))
    if len(set(wanted)) < len(wanted) or not set(wanted) <= set().union(*labels):
        raise ValueError(f"einsum: {output!r} repeats a letter, or has one that no operand has")
    later = [wanted + [each for own in labels[i + 1 :] for each in own] for i in range(len(labels))]
    y, of_y = _reduced(tensors[0], labels[0], later[0])
    for x, own, kept in zip(tensors[1:], labels[1:], later[1:], strict=True):
        y, of_y = _contracted(y, of_y, *_reduced(x, own, kept + of_y), kept)
    return _core.transpose(y, [of_y.index(label) for label in wanted])


def tensordot(a: Operand, b: Operand, axes: int | Sequence[Shape] = 2) -> Tensor:
    """Sums products over a's last `axes` axes and b's first, or over two lists of axes."""
    a, b = asarrays(a, b)
    pair = (range(-axes, 0), range(axes)) if isinstance(axes, (int, np.integer)) else axes
    in_a, in_b = (normalize_axis_tuple(own, x.ndim) for own, x in zip(pair, (a, b), strict=True))
    if [a.shape[axis] for axis in in_a] != [b.shape[axis] for axis in in_b]:
        raise ValueError(f"tensordot: axes {in_a} of {a.shape} and {in_b} of {b.shape} differ")
    of_b: _Labels = [in_a[in_b.index(i)] if i in in_b else a.ndim + i for i in range(b.ndim)]
    return _contracted(a, list(range(a.ndim)), b, of_b, [])[0]
