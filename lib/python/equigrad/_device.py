"""Devices, and the choice of the current one."""

from __future__ import annotations

import threading
from typing import Any, Literal, Self, TypeAlias

from . import _core
from ._nvidia import announce_packages

_AUTOBATCH: tuple[bool | Literal["always"], ...] = (False, True, "always")
_BLAS = ("exact", "vendor")
_WATCHES = ("nan", "memory")
_COUNTERS = (
    *("commands", "allocations", "compilations", "bytes_held", "vendor_products"),
    *("batching_fallbacks", "launches", "transfers", "waits"),
)


def choice(name: str, value: object, choices: tuple[Any, ...]) -> int:
    """The position of a keyword's value among its choices, which is the C library's number."""
    if value not in choices:
        raise ValueError(f"{name} is {value!r}, but must be one of {', '.join(map(repr, choices))}")
    return choices.index(value)


class _Entered(threading.local):
    def __init__(self) -> None:
        self.devices: list[Device] = []


_entered = _Entered()
_opened: dict[str | None, Device] = {}


class Device(_core.Scope):
    """Where tensors live and are computed: Device("cpu"), Device("opencl:1"), Device("auto").

    With no spec it is the one that EQUIGRAD_BACKEND names. A device is opened once, and stays open.
    `with device:` makes it the thread's current one, on which new tensors are made.
    """

    __slots__ = ()

    def __new__(cls, spec: str | Device | None = None) -> Self:
        if isinstance(spec, Device):
            return spec  # type: ignore[return-value]
        if spec not in _opened:
            announce_packages()
            _opened[spec] = _core.open_device(cls, spec)
        return _opened[spec]  # type: ignore[return-value]

    @property
    def name(self) -> str:
        """The spec, and then the driver's name for the device."""
        return _core.device_name(self)

    @property
    def backend(self) -> str:
        """One of "cpu", "opencl", "cuda" and "reference"."""
        return self.name.partition(":")[0]

    @property
    def autobatch(self) -> bool | Literal["always"]:
        """Whether like ops of different examples run as one. No choice changes a bit."""
        return _AUTOBATCH[_core.device_autobatch(self)]

    @autobatch.setter
    def autobatch(self, mode: bool | Literal["always"]) -> None:
        _core.device_set_autobatch(self, choice("autobatch", mode, _AUTOBATCH))

    @property
    def blas(self) -> str:
        """Whose matrix products run: "exact" is ours, and "vendor" gives up the same bits."""
        return _BLAS[_core.device_blas(self)]

    @blas.setter
    def blas(self, blas: str) -> None:
        _core.device_set_blas(self, choice("blas", blas, _BLAS))

    def watch(self, *modes: Literal["nan", "memory"]) -> None:
        """Sets the debug modes. With "nan", a read fails at the first op that produces a NaN."""
        _core.device_watch(self, sum({1 << choice("mode", mode, _WATCHES) for mode in modes}))

    def counters(self) -> dict[str, int]:
        """The commands, allocations, launches and so on since the device was opened."""
        return {name: _core.device_counter(self, number) for number, name in enumerate(_COUNTERS)}

    def wait(self) -> None:
        """Returns when all the work that was sent to the device is done."""
        _core.device_wait(self)

    def trim(self) -> None:
        """Gives back the memory of dead tensors, and the memory that is kept for reuse."""
        _core.collect(self)
        _core.device_trim(self)

    def __enter__(self) -> Self:
        _entered.devices.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.devices.pop()

    def __repr__(self) -> str:
        return f"Device({self.name.partition(' ')[0]!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (next(spec for spec, device in _opened.items() if device is self),)


DeviceLike: TypeAlias = "Device | str | None"


def current_device() -> Device:
    """The device of the innermost `with`, or else the one that EQUIGRAD_BACKEND names."""
    return _entered.devices[-1] if _entered.devices else _opened.get(None) or Device()


def as_device(device: DeviceLike) -> Device:
    return current_device() if device is None else Device(device)


def devices() -> list[str]:
    """The specs of the devices that are there. `equigrad devices` says why others are missing."""
    announce_packages()
    return [spec.decode() for spec, name, _ in _core.list_devices() if name is not None]
