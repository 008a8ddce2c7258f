"""The exceptions that the library's statuses become."""

import errno
import os
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .testing import Report


class AxisError(ValueError, IndexError):
    """An axis is out of range. As in NumPy, it is both kinds of error."""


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
    if re.search(r"axis -?\d+ is out of range", message):
        return AxisError(message)
    if re.search(r"(index|label) -?\d+ is out of range", message):
        return IndexError(message)
    if re.search("where (numbers|integers|indices) are needed", message):
        return TypeError(message)
    if "the graph belongs to a plan" in message:
        return RuntimeError(f"a recorded function cannot read its values ({message})")
    return ValueError(message)
