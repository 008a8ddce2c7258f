"""Differentiable tensor operations with the same bits on the CPU, OpenCL and CUDA.

>>> import equigrad as eg
>>> x = eg.tensor([[0.5, 1.0], [2.0, 3.0]])
>>> loss = eg.sum(eg.tanh(x @ x.T) * 2 + 1)
>>> slope = eg.grad(loss, x).numpy()

EQUIGRAD_BACKEND names the device.
"""

import atexit as _atexit
import importlib as _importlib
import os as _os
import typing as _typing
from math import e, inf, nan, pi

from . import _core
from ._tensor import Tensor

# isort: split
from . import _conversion, _errors, _hints, nn, ops, optim
from ._autodiff import (
    custom_gradient,
    enable_grad,
    evaluate,
    grad,
    is_grad_enabled,
    no_grad,
    recompute,
    vjp,
    with_gradient,
)
from ._cache import KVCache, attend_cached
from ._conversion import asarray, from_dlpack, tensor
from ._device import Device, current_device, devices
from ._dtypes import (
    DType,
    bfloat16,
    bool,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    q4,
    q8,
    uint8,
    uint16,
    uint32,
    uint64,
)
from ._errors import AxisError, BadFileError, CheckError, DeviceError, StaleError, UnavailableError
from ._files import TensorFile, TensorInfo, load, save
from ._parameter import Gradients, Parameter
from ._record import record
from .ops import *

__version__: str = _core.version
numerics_version: int = _core.numerics_version
newaxis = None

# fmt: off
__all__ = [  # noqa: RUF022
    "AxisError", "BadFileError", "CheckError", "DeviceError", "StaleError", "UnavailableError",
    "DType", "Device", "Tensor", "asarray", "current_device", "devices", "from_dlpack", "tensor",
    "custom_gradient", "enable_grad", "evaluate", "grad", "is_grad_enabled", "no_grad", "recompute",
    "vjp", "with_gradient",
    "KVCache", "attend_cached", "record",
    "Gradients", "Parameter", "TensorFile", "TensorInfo", "load", "nn", "optim", "save",
    "bfloat16", "bool", "float16", "float32", "float64", "int8", "int16", "int32", "int64", "q4",
    "q8", "uint8", "uint16", "uint32", "uint64",
    "e", "inf", "nan", "newaxis", "numerics_version", "pi",
]
# fmt: on
__all__ += ops.__all__
_hints.publish_classes(globals())

_LAZY_SUBMODULES = ("mpi", "onnx", "testing")

if _typing.TYPE_CHECKING:
    from . import mpi as mpi
    from . import onnx as onnx
    from . import testing as testing
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY_SUBMODULES:
            raise _hints.missing("module 'equigrad'", name, _hints.PACKAGE)
        return _importlib.import_module(f".{name}", __name__)


class _AtExit:
    """Stops other threads' calls once `atexit` lets go of its functions, since any of those may
    still wait for a thread."""

    is_exiting = False

    def __call__(self) -> None:
        self.is_exiting = True

    def __del__(self) -> None:
        if self.is_exiting:
            _core.before_exit()


_core.set_hooks(Tensor, _conversion.convert, current_device, _errors.error_of)
_atexit.register(_AtExit())
_os.register_at_fork(
    before=_core.before_fork,
    after_in_parent=lambda: _core.after_fork(False),
    after_in_child=lambda: _core.after_fork(True),
)
