"""An ONNX model as a trainable module."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from .. import _core, _dtypes
from .._conversion import asarray
from .._device import Device, DeviceLike, as_device
from .._parameter import Origin, Parameter
from .._tensor import Tensor
from ..nn import Module
from ..ops.random import Generator, handle_of
from ._files import Source, Summary, open_model, pack, quoted, summarize, unpack


class Outputs(tuple[Tensor, ...]):
    """A tuple of tensors that also gives them by name: outputs["logits"], or outputs.logits."""

    _names: tuple[str, ...]

    def __new__(cls, names: Iterable[str], tensors: Iterable[Tensor]) -> Self:
        self = super().__new__(cls, tensors)
        self._names = tuple(names)
        return self

    def _make(self, tensors: Iterable[Tensor]) -> Self:
        """As a named tuple's, by which `record` knows it."""
        return type(self)(self._names, tensors)

    def keys(self) -> tuple[str, ...]:
        """The names, so that `dict(outputs)` works."""
        return self._names

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        if key not in self._names:
            raise KeyError(f"{key!r} is not among the outputs, which are {quoted(self._names)}")
        return self[self._names.index(key)]

    def __getattr__(self, name: str) -> Tensor:
        if name == "_names" or name not in self._names:
            raise AttributeError(f"there is no output {name!r}")
        return self[name]  # type: ignore[no-any-return]

    def __contains__(self, key: object) -> bool:
        return key in self._names if isinstance(key, str) else any(x is key for x in self)

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self._names, tuple(self)

    def __repr__(self) -> str:
        return f"Outputs({dict(zip(self._names, self))})"


class _File(Origin):
    """The loaded file, which owns the parameters. A copy or a move loads it again."""

    __slots__ = ("onnx",)

    def __init__(self, onnx: _core.Handle, device: Device) -> None:
        super().__init__("onnx_model", (), device, _core.onnx_model(onnx))
        self.onnx = onnx

    @staticmethod
    def unpacked(files: dict[str, bytes], device: Device) -> _File:
        return _File(unpack(files, device), device)

    def move(self, device: Device) -> None:
        if device is not self.device:
            moved = _File.unpacked(pack(self.onnx), device)
            self.move_to(moved)
            self.onnx = moved.onnx

    def __reduce__(self) -> tuple[Any, ...]:
        return _File.unpacked, (pack(self.onnx), self.device)


class Model(Module):
    """An ONNX model whose weights are parameters. `load` makes one.

    It computes what was exported, so `train` and `eval` change nothing. Its random ops draw from
    `generator`, or else from the default one.
    """

    generator: Generator | None = None

    def __init__(
        self,
        source: Source,
        *,
        outputs: str | Sequence[str] | None = None,
        device: DeviceLike = None,
    ) -> None:
        device = as_device(device)
        self._file = _File(open_model(source, device), device)
        self._summary = summarize(self._file.onnx)
        self._outputs = outputs if outputs is None or isinstance(outputs, str) else tuple(outputs)
        names = _core.parameter_names(self._file.handle)
        self._parts = {name: self._file.parameter(number) for number, name in enumerate(names)}

    @property
    def summary(self) -> Summary:
        """The inputs, outputs, ops and so on."""
        return self._summary

    @property
    def device(self) -> Device:
        """Where the weights are."""
        return self._file.device

    def _named(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        names = [port.name for port in self._summary.inputs + self._summary.optional_inputs]
        if len(args) > len(names):
            raise TypeError(f"{len(args)} inputs are given, but the model takes {quoted(names)}")
        is_feed = len(args) == 1 and isinstance(args[0], Mapping)
        named = dict(args[0] if is_feed else zip(names, args))
        if twice := named.keys() & kwargs.keys():
            raise TypeError(f"input {quoted(sorted(twice))} is given twice")
        named.update(kwargs)
        if unknown := [name for name in named if name not in names]:
            raise TypeError(f"the model has no input {quoted(unknown)}; it takes {quoted(names)}")
        return {name: value for name, value in named.items() if value is not None}

    def forward(
        self, /, *args: Any, outputs: str | Sequence[str] | None = None, **kwargs: Any
    ) -> Any:
        """Applies the model to inputs that are given by position, by keyword, or in one dict.

        `outputs` names any values of the main graph. One str gives a Tensor, and otherwise the
        result is an Outputs.
        """
        named = self._named(args, kwargs)
        for port in self._summary.inputs + self._summary.optional_inputs:
            value = named.get(port.name)
            if isinstance(value, (list, tuple)) or type(value) in (bool, int, float):
                dtype = _dtypes._BY_NAME.get(port._element)
                dtype = _dtypes.float32 if dtype and dtype.is_narrow else dtype
                named[port.name] = asarray(value, dtype, device=self.device)
        wanted = self._outputs if outputs is None else outputs
        if wanted is None:
            wanted = [port.name for port in self._summary.outputs]
        names = (wanted,) if isinstance(wanted, str) else tuple(wanted)
        inputs = tuple(named), tuple(named.values())
        generator = handle_of(self.generator)
        results = _core.onnx_apply(self.device, self._file.onnx, *inputs, names, generator)
        return results[0] if isinstance(wanted, str) else Outputs(names, results)

    def get_parameter(self, name: str) -> Parameter:
        """The parameter of this path, or of the initializer of this name."""
        return super().get_parameter(_core.onnx_parameter_name(self._file.onnx, name) or name)

    def to(self, target: Any) -> Self:
        """As for any module. A model with no parameters moves too."""
        if isinstance(target, Device | str | None) and target not in _dtypes.BY_CODE.values():
            self._file.move(as_device(target))
        return super().to(target)

    def save(self, path: str | os.PathLike[str], metadata: Mapping[str, str] | None = None) -> None:
        """Writes the ONNX file with the current weights, at once or not at all.

        A path that ends in .safetensors gets only the weights, as from any module.
        """
        if os.fsdecode(path).endswith(".safetensors"):
            super().save(path, metadata)
        elif metadata:
            raise ValueError("an ONNX file keeps the metadata that it was loaded with")
        else:
            _core.onnx_save(self._file.onnx, path)

    def extra_repr(self) -> str:
        inputs, outputs = self._summary.inputs, self._summary.outputs
        return " -> ".join(quoted(port.name for port in ports) for ports in (inputs, outputs))


def load(
    source: Source, *, outputs: str | Sequence[str] | None = None, device: DeviceLike = None
) -> Model:
    """A trainable module from an ONNX file's path or bytes. `outputs` is the default of its calls."""
    return Model(source, outputs=outputs, device=device)
