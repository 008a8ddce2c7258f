"""Random tensors, which have the same bits on every backend."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .. import _core
from .._device import DeviceLike, as_device
from .._tensor import Axes, Operand, Shape, Tensor


class Generator:
    """A seed, a stream and a counter, which each draw advances. Streams of a seed are independent.

    With several seeds it is a generator for each line of `sample`.
    """

    def __init__(self, seed: int | Sequence[int] = 0, stream: int = 0) -> None:
        seeds = list(seed) if isinstance(seed, Sequence) else [seed]
        self._count = len(seeds)
        self._handle = _core.new_generators(self._count)
        self.state = [(each, stream, 0) for each in seeds]

    @property
    def state(self) -> list[tuple[int, int, int]]:
        """The seed, the stream and the counter of each generator. Setting it repeats the draws."""
        return [_core.generator_state(self._handle, i) for i in range(self._count)]

    @state.setter
    def state(self, state: Sequence[tuple[int, int, int]]) -> None:
        for i, each in zip(range(self._count), state, strict=True):
            _core.set_generator_state(self._handle, i, *each)

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, ([0] * self._count,), (None, {"state": self.state})

    def __repr__(self) -> str:
        return f"Generator(state={self.state})"


_STREAM = 1  # as in the C examples
default_generator = Generator(0, _STREAM)
on_seeding: list[Callable[[int], None]] = []


def manual_seed(seed: int) -> None:
    """Seeds the default generator, and the initial values of the parameters that follow.

    A program that never calls it has the seed 0, and so repeats too.
    """
    default_generator.state = [(seed, _STREAM, 0)]
    for note in on_seeding:
        note(seed)


def handle_of(generator: Generator | None) -> _core.Handle:
    return (default_generator if generator is None else generator)._handle


def random_uniform(
    shape: Shape,
    low: float = 0.0,
    high: float = 1.0,
    *,
    generator: Generator | None = None,
    device: DeviceLike = None,
) -> Tensor:
    """From low to high, both included, in 2 ** 23 equal steps."""
    return _core.random_uniform(as_device(device), shape, low, high, handle_of(generator))


def random_normal(
    shape: Shape,
    mean: float = 0.0,
    std: float = 1.0,
    *,
    generator: Generator | None = None,
    device: DeviceLike = None,
) -> Tensor:
    """Draws from a normal distribution."""
    return _core.random_normal(as_device(device), shape, mean, std, handle_of(generator))


def random_gumbel(
    shape: Shape,
    location: float = 0.0,
    scale: float = 1.0,
    *,
    generator: Generator | None = None,
    device: DeviceLike = None,
) -> Tensor:
    """Draws from Gumbel's distribution."""
    return _core.random_gumbel(as_device(device), shape, location, scale, handle_of(generator))


def random_bernoulli(
    shape: Shape,
    p: float = 0.5,
    scale: float = 1.0,
    *,
    generator: Generator | None = None,
    device: DeviceLike = None,
) -> Tensor:
    """The scale with probability p, and else 0."""
    return _core.random_bernoulli(as_device(device), shape, p, scale, handle_of(generator))


def noise(x: Operand, std: float, *, generator: Generator | None = None) -> Tensor:
    """x plus normal noise."""
    return _core.noise(x, std, handle_of(generator))


def dropout(
    x: Operand, p: float = 0.5, *, shared: Axes = (), generator: Generator | None = None
) -> Tensor:
    """Zeroes elements with probability p, and divides the others by 1 - p.

    One draw serves along all of the `shared` axes.
    """
    return _core.dropout(x, p, shared, handle_of(generator))


def sample(
    logits: Operand,
    temperature: float = 1.0,
    *,
    top_k: int = 0,
    top_p: float = 1.0,
    generator: Generator | None = None,
) -> Tensor:
    """Draws an index from each line along the last axis. A temperature of 0 takes the maximum.

    Only the `top_k` largest stay, unless that is 0; and of those, the fewest that reach `top_p`.
    """
    return _core.sample(logits, temperature, top_k, top_p, handle_of(generator))
