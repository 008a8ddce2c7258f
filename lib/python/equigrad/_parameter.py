"""Parameters, and the sets that collect their gradients."""

from __future__ import annotations

import copy
import operator
import weakref
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from . import _core, _dtypes, _record, ops
from ._conversion import asarray
from ._device import Device, DeviceLike, as_device
from ._dtypes import DTypeLike, as_dtype
from ._tensor import Operand, Shape, Tensor
from .ops.random import on_seeding

on_seeding.append(_core.seed_parameters)


class Init(NamedTuple):
    """How a parameter starts. The functions of `equigrad.nn.init` make these."""

    kind: int
    first: float = 0.0
    second: float = 0.0
    path: Any = None


GLOROT, ZEROS, ONES = Init(0, 1.0), Init(3, 0.0), Init(3, 1.0)


class Origin:
    """The library's layer or model that owns some parameters, and how to make another like it.

    It is copied and pickled without values, which its parameters then assign. So a copy keeps every
    tie, and takes up no position after the seed.
    """

    __slots__ = ("arguments", "device", "handle", "maker", "parameters")
    moves = 0  # how many have moved to another device

    def __init__(self, maker: str, arguments: tuple[Any, ...], device: Device, handle: Any = None):
        self.maker, self.arguments, self.device = maker, arguments, device
        self.handle: _core.Handle = handle or getattr(_core, maker)(device, False, *arguments)
        self.parameters: dict[int, weakref.ref[Parameter]] = {}

    @staticmethod
    def new(maker: str, device: DeviceLike, *arguments: Any, init: Init | None = None) -> Origin:
        """Calls a maker of the extension, which draws the next initial values."""
        device = as_device(device)
        handle = getattr(_core, maker)(device, True, *arguments, *(init or ()))
        return Origin(maker, (*arguments, *(ZEROS if init else ())), device, handle)

    def parameter(self, number: int, cls: type[Parameter] | None = None) -> Parameter:
        made: Parameter = _core.parameter_at(cls or Parameter, self.handle, number)
        made._origin, made._number = self, number
        self.parameters[number] = weakref.ref(made)
        return made

    def named_parameters(self) -> dict[str, Parameter]:
        """Makes the parameters, under their names within the layer."""
        names = _core.parameter_names(self.handle)
        return {name.partition(".")[2]: self.parameter(i) for i, name in enumerate(names)}

    def move(self, device: Device) -> None:
        """Moves the parameters, which stay the same objects."""
        if device is not self.device:
            self.move_to(Origin(self.maker, self.arguments, device))

    def move_to(self, moved: Origin) -> None:
        """Takes the place of a new origin like this one."""
        device = moved.device
        held = [(own(), moved.parameter(number)) for number, own in self.parameters.items()]
        pairs = [(old, new) for old, new in held if old is not None]
        for old, new in pairs:
            new.__setstate__((old.data.to(device), old.frozen, None))
        for old, new in pairs:
            _core.swap_parameters(old, new)
        self.device, self.handle = device, moved.handle
        Origin.moves += 1
        _record.outdate_plans()

    def __reduce__(self) -> tuple[Any, ...]:
        return Origin, (self.maker, self.arguments, self.device)


def _shaped_like(parameter: Parameter, value: Operand) -> Tensor:
    made = asarray(value, device=parameter.device)
    return made if made.shape else ops.broadcast_to(made, parameter.shape)


class Parameter(Tensor):
    """A tensor that training changes: Parameter(data), or Parameter(shape=(3, 4), init=...).

    Each op reads its current value, and a tensor that was computed from it keeps the earlier one.
    A `table` that a loss reads only through `lookup` has a gradient for just those entries.
    """

    __slots__ = ("_number", "_origin")
    _origin: Origin
    _number: int

    def __new__(
        cls,
        data: Any = None,
        requires_grad: bool = True,
        *,
        shape: Shape | None = None,
        init: Init | None = None,
        table: bool = False,
        device: DeviceLike = None,
    ) -> Self:
        if (data is None) == (shape is None) or (data is not None and init is not None):
            raise TypeError("a Parameter takes either data, or a shape and perhaps an init")
        if data is None:
            origin = Origin.new("new_parameter", device, shape, table, init=init or GLOROT)
        else:
            value = asarray(data, device=device)
            if value.dtype.is_integer:
                raise TypeError(f"a Parameter holds real numbers, and not {value.dtype}")
            if table:
                origin = Origin.new("new_parameter", value.device, value.shape, True, init=ZEROS)
            else:
                handle = _core.new_parameter_of(value.device, True, value)
                origin = Origin("new_parameter", (value.shape, False, *ZEROS), value.device, handle)
        self = origin.parameter(0, cls)
        if table and data is not None:
            self.assign(value)
        self.frozen = not requires_grad
        return self  # type: ignore[return-value]

    @staticmethod
    def _all_of(model: _core.Handle) -> dict[str, Parameter]:
        """The parameters of a model that the library made. A copy of one stands alone."""
        parameters = {}
        for number, name in enumerate(_core.parameter_names(model)):
            made = parameters[name] = _core.parameter_at(Parameter, model, number)
            arguments = (made.shape, made.is_table, *ZEROS)
            made._origin, made._number = Origin("new_parameter", arguments, made.device, model), 0
            made._origin.parameters[0] = weakref.ref(made)
        return parameters

    @property
    def data(self) -> Tensor:
        """The current value, with no history and no copy. Setting it assigns."""
        return self.detach() if _record.current() else _core.parameter_value(self.device, self)

    @data.setter
    def data(self, value: Operand) -> None:
        self.assign(value)

    @property
    def grad(self) -> Tensor | None:
        """What `backward` has added since the last update, or None. It can be set, or cleared."""
        return Gradients.default(self.device).get(self)

    @grad.setter
    def grad(self, value: Operand | None) -> None:
        Gradients.default(self.device)[self] = value

    @property
    def frozen(self) -> bool:
        """Whether `backward` and the optimizers pass over it."""
        return _core.is_frozen(self)

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        _core.freeze(self, frozen)

    @property
    def requires_grad(self) -> bool:
        """The opposite of `frozen`."""
        return not self.frozen

    @requires_grad.setter
    def requires_grad(self, requires_grad: bool) -> None:
        self.frozen = not requires_grad

    @property
    def is_table(self) -> bool:
        """Whether `lookup` gives it a sparse gradient."""
        return _core.is_table(self)

    @property
    def version(self) -> int:
        """A number that each change increases."""
        return _core.parameter_version(self)

    def assign(self, value: Operand) -> Self:
        """Takes a value of its shape, in that value's stored type; or one number for all."""
        if plan := _record.current():
            plan.note_assign(self, _shaped_like(self, value))
        else:
            _core.assign(self.device, self, _shaped_like(self, value))
        return self

    def convert(self, dtype: DTypeLike) -> Self:
        """Stores the value in float32, bfloat16, float16, q8 or q4. Training widens it again."""
        _core.convert_parameter(self, as_dtype(dtype)._code)
        return self

    def lookup(self, indices: Operand) -> Tensor:
        """The entries at the indices, along the first axis."""
        return _core.lookup(self, indices)

    def __setitem__(self, key: Any, value: Operand) -> None:  # type: ignore[override]
        if type(key) is not int or not self.is_table:
            self.assign(self.at[key].set(value))
            return
        if not -len(self) <= key < len(self):
            raise IndexError(f"index {key} is out of range for size {len(self)}")
        entry = ops.broadcast_to(asarray(value, _dtypes.float32), self.shape[1:])
        _core.write_entry(self, key % len(self), entry.numpy())

    def _update(self, value: Tensor) -> Self:
        """Refuses `h = self.start; h += x` in a forward pass, as PyTorch does."""
        if _core.is_grad_enabled() and not self.frozen:
            raise RuntimeError(
                "+= and its kin would overwrite this Parameter: write h = h + x for a new tensor, "
                "or change it under no_grad or with assign"
            )
        return self.assign(value)

    def __iadd__(self, other: Operand) -> Self:
        return self._update(self + other)

    def __isub__(self, other: Operand) -> Self:
        return self._update(self - other)

    def __imul__(self, other: Operand) -> Self:
        return self._update(self * other)

    def __itruediv__(self, other: Operand) -> Self:
        return self._update(self / other)

    def __ipow__(self, other: Operand) -> Self:
        return self._update(self**other)

    def __repr__(self) -> str:
        return self._text("Parameter")

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        state = self.data, self.frozen, getattr(self, "__dict__", None)
        return Origin.parameter, (self._origin, self._number, type(self)), state

    def __setstate__(self, state: tuple[Tensor, bool, dict[str, Any] | None]) -> None:
        value, self.frozen, attributes = state
        self.assign(value)
        if attributes:
            vars(self).update(attributes)

    def __deepcopy__(self, memo: dict[int, Any]) -> Parameter:
        made = memo[id(self)] = copy.deepcopy(self._origin, memo).parameter(
            self._number, type(self)
        )
        attributes = copy.deepcopy(getattr(self, "__dict__", None), memo)
        made.__setstate__((self.data, self.frozen, attributes))
        return made

    def __copy__(self) -> Parameter:
        return self.__deepcopy__({})


class Buffer(Parameter):
    """A parameter that is always frozen, for a module's state, which only `assign` changes."""

    __slots__ = ()

    @property
    def frozen(self) -> bool:
        """Always true."""
        return True

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        _core.freeze(self, True)

    def __repr__(self) -> str:
        return self._text("Buffer")


def model_of(named: Iterable[tuple[str, Parameter]]) -> _core.Handle:
    """A model of the library that lists the parameters. A second name of one is a tie."""
    items = tuple(item for pair in named for item in pair)
    return _core.list_parameters(getattr(items[1], "device", None) if items else None, items)


def with_first_names(named: Iterable[tuple[str, Parameter]]) -> Mapping[str, Parameter]:
    """Leaves out the further names of tied parameters."""
    first: dict[int, tuple[str, Parameter]] = {}
    for name, parameter in named:
        first.setdefault(id(parameter), (name, parameter))
    return dict(first.values())


_NO_GRADIENT, _SPARSE_GRADIENT = 0, 2
_defaults: dict[Device, Gradients] = {}


class Gradients:
    """A gradient for each parameter of a device, which starts at zero.

    The bits of a sum depend on its order, so two threads may not add to one gradient. Give each a
    set, for `loss.backward(into=...)`, and merge those in a fixed order.
    """

    def __init__(self, device: DeviceLike = None) -> None:
        self.device = as_device(device)
        self._handle = _core.new_gradients(self.device)

    @staticmethod
    def default(device: DeviceLike = None) -> Gradients:
        """The set that `backward`, `Parameter.grad` and the optimizers use unless told another."""
        device = as_device(device)
        if device not in _defaults:
            made = Gradients.__new__(Gradients)
            made.device, made._handle = device, _core.default_gradients(device)
            _defaults[device] = made
        return _defaults[device]

    def __contains__(self, parameter: Parameter) -> bool:
        """Whether anything has been added for it."""
        self._check(parameter)
        return _core.gradient_form(self._handle, parameter) != _NO_GRADIENT

    def __getitem__(self, parameter: Parameter) -> Tensor:
        """The gradient, dense, and zeros if there is none."""
        self._check(parameter)
        return _core.use_gradient(self.device, self._handle, parameter)

    def __setitem__(self, parameter: Parameter, value: Operand | None) -> None:
        """None clears it. After any other value, a table's next update is dense."""
        replaced = [parameter] if self._is_default() else []
        if value is None:
            _record.clear_gradients(replaced, _core.clear_gradient, self._handle, parameter)
            return
        _core.assign_gradient(self.device, self._handle, parameter, _shaped_like(parameter, value))
        if replaced:
            _record.withheld.pop(id(parameter), None)

    def _is_default(self) -> bool:
        return _defaults.get(self.device) is self

    def _check(self, parameter: Parameter) -> None:
        if _record.withheld and self._is_default():
            _record.check_gradients([parameter])

    def get(self, parameter: Parameter) -> Tensor | None:
        """The gradient, or None if nothing has been added."""
        if parameter not in self:
            return None
        return self[parameter]

    def is_sparse(self, table: Parameter) -> bool:
        """Whether the table has a gradient, and that is only some of its rows."""
        return _core.gradient_form(self._handle, table) == _SPARSE_GRADIENT

    def rows(self, table: Parameter) -> tuple[Tensor, Tensor]:
        """A sparse gradient: the entries that were read, as they first came, and their rows."""
        self._check(table)
        return _core.use_gradient_rows(self.device, self._handle, table)

    def add_rows(self, table: Parameter, entries: Iterable[int], rows: Operand) -> None:
        """Adds a row for each entry, as looking those up would."""
        listed = entries.tolist() if isinstance(entries, Tensor) else entries
        numbers = np.array([operator.index(entry) for entry in listed], np.int32)
        values = asarray(rows, _dtypes.float32)
        if values.shape != (shape := (len(numbers), *table.shape[1:])):
            raise ValueError(f"the rows have shape {values.shape}, but must have {shape}")
        _core.add_gradient_rows(self._handle, table, numbers, values.numpy())

    def merge(self, *others: Gradients) -> None:
        """Adds the other sets to this one, in order, and clears them."""
        for other in others:
            _core.merge_gradients(self._handle, other._handle)

    def clear(self) -> None:
        """Sets every gradient to zero."""
        _core.clear_gradients(self._handle)
        for own in list(_record.withheld.values()) if self._is_default() else ():
            if (parameter := own()) is not None and parameter.device is self.device:
                _record.withheld.pop(id(parameter), None)
