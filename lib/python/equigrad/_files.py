"""Files of tensors: safetensors, whole or in shards, and DyNet's text models."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple, Self

import numpy as np

from . import _core, _dtypes
from ._conversion import asarray, from_host
from ._device import DeviceLike, as_device
from ._dtypes import DType, DTypeLike, as_dtype
from ._parameter import Parameter, model_of
from ._tensor import Operand, Tensor
from .nn._module import Module, Path, notes_of

_INTEGERS = {"BOOL": _dtypes.bool} | {
    f"{name[0].upper()}{bits}": as_dtype(f"{name}{bits}")
    for name in ("int", "uint")
    for bits in (8, 16, 32, 64)
}


def _text(unchecked: bytes) -> str:
    return unchecked.decode(errors="backslashreplace")


class TensorInfo(NamedTuple):
    """What a file says of a tensor."""

    name: str
    shape: tuple[int, ...] | None  # None if it has more axes than a tensor may
    stored_type: str  # in the words of safetensors, such as "BF16"
    dtype: DType | None  # what it loads as; None if it cannot be read
    is_table: bool
    is_state: bool  # an optimizer's, and not a weight


class TensorFile(Mapping[str, Tensor]):
    """A file, a folder or an index of shards, whose tensors are read when they are looked up.

    It has its `format`, its `metadata`, and the `info` of each tensor. A tied weight is there under
    each of its names. A checkpoint's other state is only in `info`.
    """

    def __init__(self, path: Path, *, device: DeviceLike = None) -> None:
        self.device = as_device(device)
        self._handle: _core.Handle | None = _core.open_file(path)
        self.format: str = _core.file_format(self._handle)
        self.metadata: dict[str, str] = {}
        self.info: list[TensorInfo] = []
        notes = 0
        while note := _core.file_note_at(self._handle, notes):
            self.metadata[_text(note[0])] = _text(note[1])
            notes += 1
        while about := _core.file_tensor_at(self._handle, len(self.info)):
            name, stored, shape, is_table, is_state, code = about
            dtype = _INTEGERS.get(_text(stored), _dtypes.BY_CODE.get(code))
            flags = bool(is_table), bool(is_state)
            self.info.append(TensorInfo(_text(name), shape, _text(stored), dtype, *flags))
        self._numbers = {each.name: i for i, each in enumerate(self.info) if not each.is_state}
        for key in self.metadata.keys() - self._numbers.keys():
            number = _core.file_find(self._handle, key)
            if number is not None and self.metadata[key] in self._numbers:
                self._numbers[key] = number
        self._numbers = dict(sorted(self._numbers.items(), key=self._place))

    def _place(self, item: tuple[str, int]) -> tuple[int, bool, str]:
        name, number = item
        return number, name != self.info[number].name, name

    def _open(self) -> _core.Handle:
        if self._handle is None:
            raise ValueError("the file is closed")
        return self._handle

    def __getitem__(self, name: str) -> Tensor:
        number = self._numbers[name]
        _, shape, _, dtype, *_ = self.info[number]
        if dtype is None or shape is None or not dtype.is_integer:
            return _core.tensor_of_file(self.device, self._open(), number)
        array = np.empty(shape, dtype.dtype)
        _core.read_integers(self._open(), number, array)
        return from_host(array, dtype, self.device, is_constant=True)

    def __contains__(self, name: object) -> bool:
        return name in self._numbers

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def module(
        self,
        dtype: DTypeLike | Callable[[TensorInfo], DTypeLike | None] | None = None,
        *,
        tables: Collection[str] = (),
        mmap: bool = False,
        verify: bool = True,
    ) -> Module:
        """A module with a parameter for each weight, converted in pieces, so that it is held once.

        `dtype` is the type of all, or a function that gives each one's, or None to leave it out.
        `tables` names those that get sparse gradients. With `mmap`, weights that keep their type
        stay in a mapping of the file on `cpu`; nothing may then change that file in place. Without
        `verify`, the data's checksums are not compared.
        """
        for name in set(tables) - self._numbers.keys():
            raise KeyError(name)
        are_tables = {self._numbers[name] for name in tables}
        codes = []
        for each in self.info:
            is_weight = not each.is_state and each.stored_type not in _INTEGERS
            if callable(dtype) and not isinstance(dtype, type):
                chosen = dtype(each) if is_weight else None
            else:
                chosen = (each.dtype or _dtypes.float32) if dtype is None else dtype
            codes.append(0 if chosen is None or not is_weight else as_dtype(chosen)._code)
        flags = [each.is_table or i in are_tables for i, each in enumerate(self.info)]
        model = _core.model_of_file(self.device, self._open(), codes, flags, mmap, not verify)
        module = Module._of_model(model)
        parts = vars(module)["_parts"]
        for name, number in self._numbers.items():
            first = self.info[number].name
            if first in parts:
                parts[name] = parts[first]
        return module

    def close(self) -> None:
        """Lets go of the file. What was read from it stays."""
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def load(path: Path, *, device: DeviceLike = None) -> dict[str, Tensor]:
    """The tensors of a safetensors file, a folder or index of shards, or a DyNet model.

    They keep their stored types, but float64 is rounded to float32.
    """
    with TensorFile(path, device=device) as file:
        names = {number: name for name, number in file._numbers.items()}
        tensors = {number: file[name] for number, name in names.items()}
        return {name: tensors[number] for name, number in file._numbers.items()}


def save(
    tensors: Mapping[str, Operand], path: Path, metadata: Mapping[str, str] | None = None
) -> None:
    """Saves tensors as safetensors, in their stored types, at once or not at all.

    One tensor of real numbers under several names is stored once, as a tied weight.
    """
    if not isinstance(tensors, Mapping):
        raise TypeError(f"save takes a dict of tensors and then a path, not {type(tensors)} first")
    given = dict(tensors)
    device = next((x.device for x in given.values() if isinstance(x, Tensor)), None)
    parameters: dict[int, Parameter] = {}
    integers: list[object] = []
    for name, x in given.items():
        if id(x) in parameters:
            continue
        value = asarray(x, device=device)
        if value.dtype.is_integer:
            integers += (name, value.dtype._code, value.shape, np.asarray(value).tobytes())
        elif isinstance(value, Parameter):
            parameters[id(x)] = value
        else:
            model = _core.new_parameter_of(value.device, False, value)
            parameters[id(x)] = _core.parameter_at(Parameter, model, 0)
    named = ((name, parameters[id(x)]) for name, x in given.items() if id(x) in parameters)
    _core.model_save(model_of(named), path, notes_of(metadata), tuple(integers))
