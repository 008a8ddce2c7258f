"""ONNX models: ONNX Runtime's interface, and the same model as a trainable module.

>>> import equigrad.onnx as ort
>>> session = ort.InferenceSession("model.onnx")  # doctest: +SKIP
>>> scores, = session.run(None, {"image": pixels})  # doctest: +SKIP
"""

from .. import __version__, _core, _hints

if not hasattr(_core, "onnx_load"):
    raise ImportError(
        "this build of Equigrad has no ONNX: install protobuf-c and ONNX's schema (on Debian, "
        "libprotobuf-c-dev protobuf-c-compiler libonnx-dev), and build again"
    )

from ._files import NodeArg, Summary, inspect
from ._module import Model, Outputs, load
from ._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    enable_telemetry_events,
    preload_dlls,
    set_default_logger_severity,
    set_default_logger_verbosity,
)
from ._providers import get_all_providers, get_available_providers, get_device
from ._session import InferenceSession, ModelMetadata, set_seed
from ._values import IOBinding, OrtValue

# fmt: off
__all__ = [  # noqa: RUF022
    "Model", "Outputs", "Summary", "inspect", "load",
    "InferenceSession", "IOBinding", "ModelMetadata", "NodeArg", "OrtValue",
    "ExecutionMode", "ExecutionOrder", "GraphOptimizationLevel", "RunOptions", "SessionOptions",
    "get_all_providers", "get_available_providers", "get_device", "set_seed",
    "disable_telemetry_events", "enable_telemetry_events", "preload_dlls",
    "set_default_logger_severity", "set_default_logger_verbosity", "__version__",
]
# fmt: on
_hints.publish_classes(globals())
