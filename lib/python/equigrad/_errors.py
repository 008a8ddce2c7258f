"""The exceptions that the library's statuses become."""

import errno
import os
import re
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from .testing import Report


class StaleError(RuntimeError):
    """A gradient needs a version of a parameter that has since been overwritten."""


class UnavailableError(RuntimeError):
    """A backend, a device or a feature is not there."""


class DeviceError(RuntimeError):
    """A driver, or MPI, reported an error."""


class CheckError(AssertionError):
    """A check or a debug mode found a fault."""

    report: "Report | None" = None  # the figures, from the checks of equigrad.testing


class BadFileError(ValueError):
    """A file is truncated or malformed, or does not fit the model."""


AxisError = np.exceptions.AxisError  # which the ops that NumPy checks raise too

_INVALID_ARGUMENT, _FILE_FAILED = 1, 8
_BY_STATUS: dict[int, type[Exception]] = {
    2: StaleError,
    3: MemoryError,
    4: UnavailableError,
    5: DeviceError,
    6: CheckError,
    7: FloatingPointError,
    9: BadFileError,
    10: DeviceError,
}


def error_of(status: int, message: str) -> Exception:
    """The library has one status for all bad arguments, so the message tells them apart."""
    if status == _FILE_FAILED:
        numbers = (n for n in errno.errorcode if message.endswith(": " + os.strerror(n)))
        number = next(numbers, None)
        return OSError(message) if number is None else OSError(number, message)
    if status != _INVALID_ARGUMENT:
        return _BY_STATUS.get(status, RuntimeError)(message)
    if message.endswith("; see eg_cast"):
        return TypeError(message.replace("see eg_cast", "use astype"))
    message = message.replace("eg_backward_into", "backward(into=...)")
    message = message.replace("eg_gradients_merge", "Gradients.merge")
    if re.search(r"axis -?\d+ is out of range", message):
        return AxisError(message)
    if re.search(r"(index|label) -?\d+ is out of range", message):
        return IndexError(message)
    if re.search("where (numbers|integers|indices) are needed", message):
        return TypeError(message)
    if "the graph belongs to a plan" in message:
        return RuntimeError(f"a recorded function cannot read its values ({message})")
    return ValueError(message)
