"""The base of the layers that the library runs as a whole."""

from __future__ import annotations

from .. import _core
from .._parameter import Origin
from ..ops.random import Generator, handle_of
from ._module import Module


class Sealed(Module):
    """Its parameters are no attributes, since the layer would not see one replaced.

    `get_parameter` finds one, to assign, to freeze, or to use elsewhere too.
    """

    def __init__(self, origin: Origin, drops: bool, generator: Generator | None, text: str) -> None:
        self._origin, self._drops, self._text = origin, drops, text
        self._parts = origin.named_parameters()
        self.generator = generator

    def _random(self) -> _core.Handle | None:
        return handle_of(self.generator) if self._drops and self.training else None

    def extra_repr(self) -> str:
        return self._text


def settings_text(*sizes: int, **options: object) -> str:
    """The arguments of a call, without the options that are off."""
    chosen = [f"{name}={value}" for name, value in options.items() if value]
    return ", ".join([*map(str, sizes), *chosen])


def check_positive(**sizes: int | None) -> None:
    """The library would take 0 for its default."""
    for name, size in sizes.items():
        if size == 0:
            raise ValueError(f"{name} must be 1 or more")
