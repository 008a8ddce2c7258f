"""ONNX Runtime's InferenceSession."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._conversion import _CODES
from .._device import Device, DeviceLike
from .._errors import UnavailableError
from ._files import NodeArg, Source, onnx_type, open_model, pack, quoted, summarize, unpack
from ._options import RunOptions, SessionOptions
from ._providers import ProviderOptions, Providers, choose_device, providers_of
from ._values import IOBinding, OrtValue

_DTYPES = {code: dtype for dtype, code in _CODES.items() if dtype != np.float64}
_FLOAT32 = np.dtype("float32")
_CODES_BY_NAME = {dtype.name: code for code, dtype in _DTYPES.items()}
_CODES_BY_NAME["bfloat16"] = _CODES[_FLOAT32]
_AS_COMPUTED = 0
_NO_VERSION = 2**63 - 1

_seed = 0


def set_seed(seed: int) -> None:
    """Seeds the random ops of the sessions that are made from now on. It starts as 0."""
    global _seed
    _seed = seed % 2**64


@dataclass(frozen=True)
class ModelMetadata:
    """What a file says of itself."""

    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


def _as_input(port: NodeArg, dtype: np.dtype[Any] | None, value: Any) -> NDArray[Any]:
    """Python's numbers take the declared type, and an array must have it."""
    try:
        array = np.asarray(value)
        is_python = isinstance(value, (list, tuple)) or type(value) in (bool, int, float)
        if is_python and dtype is not None and array.dtype.kind in "biuf":
            array = np.array(value, dtype)
    except (OverflowError, ValueError) as error:
        raise type(error)(f"input {port.name!r}: {error}") from None
    given = array.dtype.name
    if given == port._element == "bfloat16":
        array = array.astype(_FLOAT32)
    elif given not in (_CODES_BY_NAME if dtype is None else [dtype.name]):
        raise TypeError(f"input {port.name!r} is {onnx_type(given)}, but must be {port.type}")
    if port._shape == [] and array.shape == (1,):
        array = array.reshape(())
    return np.asarray(array, _DTYPES[_CODES_BY_NAME[array.dtype.name]], order="C")


class InferenceSession:
    """Runs a model from arrays to arrays, with ONNX Runtime's calls. Threads may share a session.

    The model is a path, or a file's bytes. It runs on `device`, or else on the first of `providers`
    that is there; "CPUExecutionProvider" is the current device, which EQUIGRAD_BACKEND names.
    """

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: SessionOptions | None = None,
        providers: Providers = None,
        provider_options: ProviderOptions = None,
        *,
        device: DeviceLike = None,
        **ignored: object,
    ) -> None:
        if not isinstance(sess_options, SessionOptions | None):
            raise TypeError(f"sess_options must be our SessionOptions, not {type(sess_options)}")
        self._options = sess_options or SessionOptions()
        self._seed = _seed
        copy_path = os.fspath(self._options.optimized_model_filepath)
        if copy_path.endswith(".ort"):
            raise UnavailableError("Equigrad writes ONNX files, and not ONNX Runtime's own format")
        device = choose_device(providers, provider_options) if device is None else Device(device)
        self._adopt(open_model(path_or_bytes, device), device)
        if copy_path:
            _core.onnx_save(self._model, copy_path)

    def _adopt(self, model: _core.Handle, device: Device) -> None:
        summary = summarize(model)
        inputs = summary.inputs + summary.optional_inputs
        for port in inputs + summary.outputs:
            for axis, size in enumerate(port.shape):
                if isinstance(size, str) and port._shape:
                    port._shape[axis] = self._options._sizes.get(size, size)
        self._summary = summary
        self._types = {
            port.name: (_DTYPES.get(code := _CODES_BY_NAME.get(port._element, 0)), code, port)
            for port in inputs
        }
        self._all_outputs = tuple(
            (port.name, _CODES_BY_NAME.get(port._element, _AS_COMPUTED)) for port in summary.outputs
        )
        self._output_codes = dict(self._all_outputs)
        self._model, self._pool, self._device = model, _core.onnx_session(model, self._seed), device

    @property
    def device(self) -> Device:
        """Where the model runs."""
        return self._device

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[NDArray[Any]]:
        """New arrays for the named values, or for all the outputs.

        An input is an array, a Tensor or an OrtValue of the declared type, or lists of numbers.
        """
        if run_options is not None and run_options.terminate:
            raise RuntimeError("the run was not started, since its options say to terminate")
        inputs = []
        for name, value in input_feed.items():
            if name not in self._types:
                raise ValueError(f"the model has no input {name!r}; it takes {quoted(self._types)}")
            dtype, code, port = self._types[name]
            is_ready = type(value) is np.ndarray and value.dtype is dtype and port._shape != []
            if not (is_ready and value.flags.c_contiguous):
                if value is None:
                    continue
                value = _as_input(port, dtype, value)
                code = _CODES[value.dtype]
            inputs.append((name, code, value))
        outputs = self._all_outputs
        if output_names:
            if isinstance(output_names, str):
                raise TypeError(f"output_names must be a list, such as [{output_names!r}]")
            codes = self._output_codes
            outputs = tuple([(name, codes.get(name, _AS_COMPUTED)) for name in output_names])
        results = _core.onnx_run(self._pool, tuple(inputs), outputs)
        return [np.ndarray(shape, _DTYPES[code], elements) for shape, code, elements in results]

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """As `run`, with values for arrays."""
        return list(map(OrtValue, self.run(output_names, input_dict_ort_values, run_options)))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[NDArray[Any]], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on copies of the inputs, in a thread that then calls `callback`.

        That gets the outputs, `user_data`, and an error's message or else "".
        """
        feed = {
            name: _as_input(self._types[name][2], self._types[name][0], value).copy()
            if name in self._types and value is not None
            else value
            for name, value in input_feed.items()
        }

        def run() -> None:
            try:
                outputs, message = self.run(output_names, feed, run_options), ""
            except Exception as error:  # noqa: BLE001
                outputs, message = [], str(error) or repr(error)
            callback(outputs, user_data, message)

        threading.Thread(target=run).start()

    def io_binding(self) -> IOBinding:
        """A new binding, for `run_with_iobinding`."""
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        """Computes the bound outputs from the bound inputs."""
        if iobinding._session is not self:
            raise ValueError("the binding belongs to another session")
        if not iobinding._outputs:
            raise ValueError("no output is bound")
        iobinding._store(self.run(list(iobinding._outputs), iobinding._inputs, run_options))

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that a run needs."""
        return list(self._summary.inputs)

    def get_outputs(self) -> list[NodeArg]:
        """The outputs, in the order in which a run gives them."""
        return list(self._summary.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that a run may leave out."""
        return list(self._summary.optional_inputs)

    def get_modelmeta(self) -> ModelMetadata:
        """What the file says of itself."""
        summary = self._summary
        return ModelMetadata(
            summary.producer,
            summary.name,
            summary.graph_description,
            summary.domain,
            summary.description,
            _NO_VERSION if summary.version is None else summary.version,
            dict(summary.notes),
        )

    def get_session_options(self) -> SessionOptions:
        """The options that the session was made with."""
        return self._options

    def get_providers(self) -> list[str]:
        """The device's provider, and then the CPU's, which ONNX Runtime always lists."""
        return providers_of(self._device)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """An empty dict for each provider."""
        return {name: {} for name in self.get_providers()}

    def set_providers(
        self, providers: Providers = None, provider_options: ProviderOptions = None
    ) -> None:
        """Moves the model to the device that these providers choose."""
        device = choose_device(providers, provider_options)
        if device is not self._device:
            self._adopt(unpack(pack(self._model), device), device)

    def disable_fallback(self) -> None:
        """Changes nothing, since a run that fails is never tried on another device."""

    def enable_fallback(self) -> NoReturn:
        """Is refused."""
        raise UnavailableError("a run that fails is never tried on another device")

    def end_profiling(self) -> str:
        """Gives "", as ONNX Runtime does without a profile. Asking for its profile is an error."""
        if self._options.enable_profiling:
            raise UnavailableError("Equigrad writes a profile of its own: set EQUIGRAD_PROFILE")
        return ""

    def __getstate__(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """A pickle holds the model itself, so it needs no file. Random ops start over."""
        derived = ("_model", "_pool", "_summary", "_types", "_all_outputs", "_output_codes")
        return {k: v for k, v in vars(self).items() if k not in derived}, pack(self._model)

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, bytes]]) -> None:
        vars(self).update(state[0])
        self._adopt(unpack(state[1], self._device), self._device)
