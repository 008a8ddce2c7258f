"""Loading a model's file, and what it declares."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from .. import _core
from .._device import Device

Source: TypeAlias = "str | os.PathLike[str] | bytes | bytearray | memoryview"

_ONNX_NAMES = {"float32": "float", "float64": "double"}
_NO_TENSORS = ("sequence", "map", "optional", "sparse tensor")


def onnx_type(name: str) -> str:
    """ONNX Runtime's spelling of a type that has NumPy's name."""
    return name if name in _NO_TENSORS else f"tensor({_ONNX_NAMES.get(name, name)})"


class NodeArg:
    """An input or an output, as the file declares it. A dynamic axis is its name, or None."""

    def __init__(self, name: str, element: str, shape: list[int | str | None] | None) -> None:
        self.name = name
        self.type = onnx_type(element)
        self._element = element
        self._shape = shape

    @property
    def shape(self) -> list[int | str | None]:
        """A new list, which is also empty if the file leaves the rank open."""
        return list(self._shape or ())

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.shape})"


@dataclass(frozen=True)
class Summary:
    """What a file holds. An optional input replaces its initializer, if it is given."""

    name: str
    producer: str
    producer_version: str
    domain: str
    description: str
    graph_description: str
    version: int | None
    ir_version: int
    opset: int
    inputs: list[NodeArg]
    optional_inputs: list[NodeArg]
    outputs: list[NodeArg]
    notes: dict[str, str]
    nodes: int
    initializer_elements: int
    initializer_bytes: int
    ops: dict[str, int]
    """The number of nodes of each op."""
    missing: list[str]
    """A phrase for each op, attribute or type that Equigrad lacks."""


def summarize(model: _core.Handle) -> Summary:
    fields = _core.onnx_describe(model)
    for key in ("inputs", "optional_inputs", "outputs"):
        fields[key] = [NodeArg(*port) for port in fields[key]]
    fields.update(notes=dict(fields["notes"]), ops=dict(fields["ops"]))
    if fields["version"] == -1:
        fields["version"] = None
    return Summary(**fields)


def inspect(path: str | os.PathLike[str]) -> Summary:
    """Describes a file without loading its weights, even if it needs what Equigrad lacks."""
    return summarize(_core.onnx_inspect(path))


def quoted(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names)) or "none"


def open_model(source: Source, device: Device) -> _core.Handle:
    if isinstance(source, (bytes, bytearray, memoryview)):
        return _core.onnx_load_bytes(device, bytes(source))
    if isinstance(source, (str, os.PathLike)):
        return _core.onnx_load(device, source)
    raise TypeError(f"a model is a path or a file's bytes, not {type(source)}")


def pack(model: _core.Handle) -> dict[str, bytes]:
    """The files of a model as it is now. There are two if it takes 2 GB or more."""
    with tempfile.TemporaryDirectory() as folder:
        _core.onnx_save(model, Path(folder, "model.onnx"))
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def unpack(files: dict[str, bytes], device: Device) -> _core.Handle:
    if len(files) == 1:
        return open_model(files["model.onnx"], device)
    with tempfile.TemporaryDirectory() as folder:
        for name, contents in files.items():
            Path(folder, name).write_bytes(contents)
        return open_model(Path(folder, "model.onnx"), device)
