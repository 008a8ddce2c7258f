"""From ONNX Runtime's execution providers to a device."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from .._device import Device, _entered, current_device
from .._errors import UnavailableError

Providers: TypeAlias = "Sequence[str | tuple[str, Mapping[Any, Any]]] | None"
ProviderOptions: TypeAlias = "Sequence[Mapping[Any, Any]] | None"

_CPU = "CPUExecutionProvider"
_GPUS = {"CUDAExecutionProvider": "cuda", "OpenCLExecutionProvider": "opencl"}


def _normalized(providers: Providers, options: ProviderOptions) -> dict[str, Mapping[Any, Any]]:
    if providers is None:
        return {}
    if isinstance(providers, str) or not isinstance(providers, Sequence):
        raise ValueError(f"providers must be a list of names, not {providers!r}")  # noqa: TRY004
    if options is not None and len(options) != len(providers):
        raise ValueError("providers and provider_options must have the same length")
    pairs: Sequence[Any] = providers if options is None else list(zip(providers, options))
    found: dict[str, Mapping[Any, Any]] = {}
    for pair in pairs:
        match (pair, {}) if isinstance(pair, str) else pair:
            case (str() as name, Mapping() as settings):
                found.setdefault(name, settings)
            case _:
                raise ValueError(f"a provider is a name, or a name and a dict, not {pair!r}")
    return found


def _open_gpu(name: str, settings: Mapping[Any, Any]) -> Device:
    if name not in _GPUS:
        raise UnavailableError("Equigrad has no such provider")
    if "device_id" in settings:
        return Device(f"{_GPUS[name]}:{int(settings['device_id'])}")
    return current_device() if current_device().backend == _GPUS[name] else Device(_GPUS[name])


def choose_device(providers: Providers, options: ProviderOptions) -> Device:
    """The first provider that is there. Scripts name the CPU's by rote, so it is the current device.

    A list that allows that one also gives way to a backend that the user has chosen, or a script
    would run on CUDA both times when it is compared across backends.
    """
    wanted = _normalized(providers, options)
    if _CPU in wanted and (_entered.devices or os.environ.get("EQUIGRAD_BACKEND")):
        backend = current_device().backend
        wanted = {
            name: wanted[name] for name in wanted if name == _CPU or _GPUS.get(name) == backend
        }
    problems = []
    for name, settings in (wanted or {_CPU: {}}).items():
        try:
            device = current_device() if name == _CPU else _open_gpu(name, settings)
        except UnavailableError as error:
            problems.append(f"{name}: {error}")
            continue
        if problems:
            warnings.warn(f"running on {device.name}. {'; '.join(problems)}", stacklevel=3)
        return device
    raise UnavailableError("; ".join(problems))


def providers_of(device: Device) -> list[str]:
    return [*(name for name, backend in _GPUS.items() if backend == device.backend), _CPU]


def get_all_providers() -> list[str]:
    """The providers that Equigrad knows, whether or not they are there."""
    return [*_GPUS, _CPU]


def get_available_providers() -> list[str]:
    """The current device's provider, CUDA's if there is such a device, and the CPU's."""
    found = providers_of(current_device())[:-1]
    try:
        return list(dict.fromkeys(found + providers_of(Device("cuda"))))
    except UnavailableError:
        return [*found, _CPU]


def get_device() -> str:
    """Gives "GPU" if a provider other than the CPU's is available, and otherwise "CPU"."""
    return "CPU" if get_available_providers() == [_CPU] else "GPU"
