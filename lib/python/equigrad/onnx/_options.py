"""ONNX Runtime's options. Most tune its speed or its logs, and so are accepted and ignored."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field
from typing import NoReturn

from .._errors import UnavailableError


class GraphOptimizationLevel(enum.IntEnum):
    """No level changes how Equigrad runs a model."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """No mode changes how Equigrad runs a model."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    """No order changes how Equigrad runs a model."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise RuntimeError(f"the options have no entry {key!r}")
    return entries[key]


def _refuse_initializers() -> NoReturn:
    raise UnavailableError(
        "a session's options cannot replace weights: assign the parameters of "
        "equigrad.onnx.load(path), and save that"
    )


@dataclass(slots=True)
class SessionOptions:
    """ONNX Runtime's options of a session. EQUIGRAD_THREADS sets the number of threads.

    `optimized_model_filepath` gets the model as it was loaded. The other attributes are ignored.
    """

    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    inter_op_num_threads: int = 0
    intra_op_num_threads: int = 0
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    optimized_model_filepath: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _sizes: dict[str, int] = field(default_factory=dict, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Keeps an entry. Flushing subnormal numbers to zero is refused, and the rest ignored."""
        if (key, value) == ("session.set_denormal_as_zero", "1"):
            raise UnavailableError(f"{key} would change results: Equigrad keeps subnormal numbers")
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        """The value of an entry that was added."""
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Has the session report this size for the axes of this name."""
        self._sizes[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Is ignored, since a session specialises to the shapes that it meets."""

    def add_initializer(self, name: str, value: object) -> NoReturn:
        """Is refused."""
        _refuse_initializers()

    def add_external_initializers(self, names: object, values: object) -> NoReturn:
        """Is refused."""
        _refuse_initializers()

    def add_external_initializers_from_files_in_memory(self, *files: object) -> NoReturn:
        """Is refused."""
        raise UnavailableError("external data is read only from the folder of a model's path")

    def register_custom_ops_library(self, path: object) -> NoReturn:
        """Is refused."""
        raise UnavailableError("Equigrad cannot load ONNX Runtime's libraries of custom ops")


@dataclass(slots=True)
class RunOptions:
    """ONNX Runtime's options of a run. A run does not start while `terminate` is set."""

    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False
    terminate: bool = False
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Keeps an entry, which is ignored."""
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        """The value of an entry that was added."""
        return _entry(self._entries, key)

    def add_active_adapter(self, adapter: object) -> NoReturn:
        """Is refused."""
        raise UnavailableError("Equigrad has no adapters: give their weights as inputs")


def set_default_logger_severity(severity: int) -> None:
    """Is ignored, since Equigrad logs nothing."""


def set_default_logger_verbosity(verbosity: int) -> None:
    """Is ignored, since Equigrad logs nothing."""


def enable_telemetry_events() -> None:
    """Is ignored, since Equigrad has no telemetry."""


def disable_telemetry_events() -> None:
    """Is ignored, since Equigrad has no telemetry."""


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None
) -> None:
    """Is ignored, since a backend loads its libraries when its device is opened."""
