"""Initialisers, for the `init` of a layer or a Parameter.

The values depend on the seed, and on how many parameters have been made since `manual_seed`.
"""

from __future__ import annotations

import os

from .._parameter import Init, Parameter

# The kinds are in the order of models.c.
_GLOROT, _NORMAL, _UNIFORM, _CONSTANT, _IDENTITY, _ORTHOGONAL, _FILE = range(7)


def glorot(gain: float = 1.0) -> Init:
    """Uniform within gain sqrt(3 k / the sum of the k sizes). A table's sizes are an entry's."""
    return Init(_GLOROT, gain)


def normal(mean: float = 0.0, std: float = 1.0) -> Init:
    """Draws from a normal distribution."""
    return Init(_NORMAL, mean, std)


def uniform(low: float = 0.0, high: float = 1.0) -> Init:
    """Draws from low to high."""
    return Init(_UNIFORM, low, high)


def constant(value: float) -> Init:
    """The same value everywhere."""
    return Init(_CONSTANT, value)


def identity() -> Init:
    """Ones on a matrix's diagonal."""
    return Init(_IDENTITY)


def orthogonal(gain: float = 1.0) -> Init:
    """A random matrix whose rows or columns, whichever are fewer, are orthogonal, of norm gain."""
    return Init(_ORTHOGONAL, gain)


def from_file(path: str | os.PathLike[str]) -> Init:
    """All the values, row-major, from a text file with white space between them."""
    return Init(_FILE, path=path)


def fill(parameter: Parameter, init: Init) -> Parameter:
    """Gives a parameter the values with which a new one would start."""
    shape, device = parameter.shape, parameter.device
    fresh = Parameter(shape=shape, init=init, table=parameter.is_table, device=device)
    return parameter.assign(fresh.data)
