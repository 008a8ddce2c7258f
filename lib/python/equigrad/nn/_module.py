"""Modules, which find their parameters among their attributes, and containers of them."""

from __future__ import annotations

import contextvars
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    Literal,
    ParamSpec,
    Protocol,
    Self,
    TypeAlias,
    TypeVar,
    overload,
)

import numpy as np

from .. import _core, _dtypes, _hints
from .._conversion import asarray
from .._device import Device, DeviceLike, as_device, choice
from .._dtypes import DTypeLike
from .._parameter import Parameter, model_of, with_first_names
from .._tensor import Operand, Tensor

Path: TypeAlias = "str | os.PathLike[str]"
P = ParamSpec("P")
R = TypeVar("R", covariant=True)  # noqa: PLC0105
_MATCHINGS = ("name", "position", "subset")

# The modules whose `train` is running, since a child may refer to its parent.
_switching = contextvars.ContextVar[tuple[int, ...]]("switching", default=())


def _joined(path: str, key: object) -> str:
    return f"{path}.{key}" if path else str(key)


def notes_of(metadata: Mapping[str, str] | None) -> tuple[str, ...]:
    return tuple(text for note in (metadata or {}).items() for text in note)


def _walk(value: Any, path: str, above: tuple[int, ...] = ()) -> Iterator[tuple[str, Any]]:
    """The modules and parameters in a value, under all their paths but those that go in a circle."""
    if isinstance(value, Parameter):
        yield path, value
    elif id(value) not in above:
        if isinstance(value, Module):
            yield path, value
        for key, item in value._members() if isinstance(value, Module) else _items(value):
            if isinstance(item, _WALKED):
                yield from _walk(item, _joined(path, key), (*above, id(value)))


def _items(container: Any) -> Iterable[tuple[Any, Any]]:
    return container.items() if isinstance(container, dict) else enumerate(container)


class Parameters(Iterator[Parameter]):
    """Iterates over a module's parameters, and lets an optimizer learn their names."""

    def __init__(self, named: list[tuple[str, Parameter]]) -> None:
        self._named = named
        self._rest = iter(with_first_names(named).values())

    def __next__(self) -> Parameter:
        return next(self._rest)

    def take_named(self) -> list[tuple[str, Parameter]]:
        """Those that are left, under all their names."""
        left = {id(parameter) for parameter in self}
        return [pair for pair in self._named if id(pair[1]) in left]


class _Forward(Protocol[P, R]):
    """Gives a module's call the types of its `forward`."""

    def forward(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


class _Forwarding(property):
    """Can also be called as the method would, as in `Module.__call__(self, x)`."""

    def __call__(self, module: Module, /, *args: Any, **kwargs: Any) -> Any:
        return module.forward(*args, **kwargs)


class Module:
    """A function with parameters. Give a subclass `forward`, and layers and Parameters.

    Those may be attributes, or lie in lists, tuples and dicts that are. A parameter's name is its
    path, such as "blocks.0.weight". One that has several paths is tied, and counts once.
    """

    training = True

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """What calling the module computes."""
        raise NotImplementedError(f"{type(self).__name__} has no forward method")

    # A call goes straight to `forward`, since a frame between them would cost as much as an op.
    if TYPE_CHECKING:

        def __call__(self: _Forward[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R: ...
    else:
        __call__ = _Forwarding(operator.attrgetter("forward"))

        def __setattr__(self, name: str, value: object) -> None:
            is_plain = isinstance(value, (Tensor, np.ndarray)) and not isinstance(value, Parameter)
            if is_plain and isinstance(vars(self).get(name), Parameter):
                raise TypeError(
                    f"{name!r} is a Parameter, which a plain value would take out of training and "
                    f"of files: write {name}.assign(value), or delete the attribute first"
                )
            super().__setattr__(name, value)

    def _members(self) -> Iterator[tuple[Any, Any]]:
        """The attributes. The items of `_parts`, a list or a dict, count as attributes too."""
        for name, value in list(vars(self).items()):
            if name == "_parts" and isinstance(value, (list, dict)):
                yield from _items(value)
            else:
                yield name, value

    def _all_named(self) -> list[tuple[str, Parameter]]:
        return [pair for pair in _walk(self, "") if isinstance(pair[1], Parameter)]

    def _model_handle(self) -> _core.Handle:
        """A new model of the library, which lists the parameters under their paths."""
        return model_of(self._all_named())

    @classmethod
    def _of_model(cls, handle: _core.Handle) -> Self:
        """An instance, without `__init__`, that has the parameters of a model of the library."""
        self = cls.__new__(cls)
        vars(self)["_parts"] = Parameter._all_of(handle)
        return self

    def named_parameters(self) -> Iterator[tuple[str, Parameter]]:
        """Each parameter once, with its first path, in the order of the attributes."""
        return iter(with_first_names(self._all_named()).items())

    def parameters(self) -> Iterator[Parameter]:
        """Each parameter once."""
        return Parameters(self._all_named())

    def get_parameter(self, name: str) -> Parameter:
        """The parameter that has this path."""
        found = dict(self._all_named()).get(name)
        if found is None:
            raise AttributeError(f"{type(self).__name__} has no parameter {name!r}")
        return found

    def named_modules(self) -> Iterator[tuple[str, Module]]:
        """This module, as "", and then each one inside it once."""
        first: dict[int, tuple[str, Module]] = {}
        for path, value in _walk(self, ""):
            if isinstance(value, Module):
                first.setdefault(id(value), (path, value))
        return iter(first.values())

    def modules(self) -> Iterator[Module]:
        """This module, and then each one inside it once."""
        return (module for _, module in self.named_modules())

    def children(self) -> Iterator[Module]:
        """Each module once that is inside this one, but not by way of another."""
        found: dict[int, Module] = {}
        last = None
        for path, value in _walk(self, ""):
            if isinstance(value, Module) and path and not (last and path.startswith(f"{last}.")):
                last = path
                found.setdefault(id(value), value)
        return iter(found.values())

    def apply(self, function: Callable[[Module], object]) -> Self:
        """Calls the function on each of `modules`, after those that are inside that one."""
        waiting: list[tuple[str, Module]] = []
        for path, module in list(self.named_modules()):
            while len(waiting) > 1 and not path.startswith(f"{waiting[-1][0]}."):
                function(waiting.pop()[1])
            waiting.append((path, module))
        for _, module in reversed(waiting):
            function(module)
        return self

    def train(self, mode: bool = True) -> Self:
        """Sets `training`, which turns dropout on, and calls `train` of the modules inside."""
        above = _switching.get()
        if id(self) not in above:
            self.training = bool(mode)
            token = _switching.set((*above, id(self)))
            try:
                for child in self.children():
                    child.train(mode)
            finally:
                _switching.reset(token)
        return self

    def eval(self) -> Self:
        """Turns dropout off."""
        return self.train(False)

    def freeze(self, frozen: bool = True) -> Self:
        """Has `backward` and the optimizers pass over the parameters, or no longer."""
        for parameter in self.parameters():
            parameter.frozen = frozen
        return self

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """`freeze`, in PyTorch's words."""
        return self.freeze(not requires_grad)

    def zero_grad(self) -> None:
        """Clears the gradients of these parameters."""
        for parameter in self.parameters():
            parameter.grad = None

    def to(self, target: DeviceLike | DTypeLike) -> Self:
        """Converts the parameters to a stored type, or moves them to a device, in place.

        A move also takes the tensors that are attributes, and drops the gradients.
        """
        if not isinstance(target, (Device, str, type(None))) or target in _dtypes.BY_CODE.values():
            for parameter in self.parameters():
                parameter.convert(target)  # type: ignore[arg-type]
            return self
        device = as_device(target)
        for parameter in self.parameters():
            parameter._origin.move(device)
        for module in self.modules():
            for name, value in list(vars(module).items()):
                if isinstance(value, Tensor):
                    vars(module)[name] = value.to(device)
        return self

    def state_dict(self) -> dict[str, Tensor]:
        """The current values, under all their paths. They take no copy, and never change."""
        named = self._all_named()
        values = {id(parameter): parameter.data for _, parameter in named}
        return {name: values[id(parameter)] for name, parameter in named}

    def load_state_dict(
        self, state: Mapping[str, Operand], strict: bool = True
    ) -> tuple[list[str], list[str]]:
        """Assigns tensors or arrays by name, and gives the missing names and the unexpected ones.

        If `strict`, either kind is an error. A tied parameter needs only one of its names. If
        anything does not fit, nothing changes.
        """
        named = dict(self._all_named())
        found: dict[int, tuple[Parameter, Tensor]] = {}
        for name, parameter in named.items():
            if name in state and id(parameter) not in found:
                value = asarray(state[name], device=parameter.device)
                if value.shape != parameter.shape:
                    shapes = f"{value.shape}, but the parameter has {parameter.shape}"
                    raise ValueError(f"{name!r} has shape {shapes}")
                found[id(parameter)] = (
                    parameter,
                    value.data if isinstance(value, Parameter) else value,
                )
        missing = [name for name, parameter in named.items() if id(parameter) not in found]
        unexpected = [name for name in state if name not in named]
        if strict and (missing or unexpected):
            raise ValueError(f"the state lacks {missing}, and no parameter takes its {unexpected}")
        for parameter, value in found.values():
            parameter.assign(value)
        return missing, unexpected

    def save(self, path: Path, metadata: Mapping[str, str] | None = None) -> None:
        """Saves the weights as safetensors, in their stored types, at once or not at all."""
        _core.model_save(self._model_handle(), path, notes_of(metadata), ())

    def load(
        self,
        path: Path,
        prefix: str | None = None,
        matching: Literal["name", "position", "subset"] = "name",
    ) -> Self:
        """Loads every parameter from safetensors, a folder or index of those, or a DyNet model.

        Only the tensors under the `prefix` count. With "subset", some of those may be left over.
        "position" goes by their order, as DyNet does. A load that fails changes nothing.
        """
        number = choice("matching", matching, _MATCHINGS)
        _core.model_load(self._model_handle(), path, prefix, number)
        return self

    def hash(self) -> int:
        """64 bits that stand for all the weights' bits, as eg_model_hash gives them in C."""
        return _core.model_hash(self._model_handle())

    def extra_repr(self) -> str:
        """What the repr shows of a module's settings."""
        return ""

    def __repr__(self) -> str:
        lines = []
        inside: list[tuple[str, Module]] = []
        for path, value in list(_walk(self, ""))[1:]:
            while inside and not path.startswith(inside[-1][0] + "."):
                inside.pop()
            name = path[len(inside[-1][0]) + 1 :] if inside else path
            if isinstance(value, Module):
                text = f"{type(value).__name__}({value.extra_repr()})"
            elif (inside[-1][1] if inside else self).extra_repr():
                continue
            else:
                text = f"Parameter(shape={value.shape}, dtype={value.dtype})"
            lines.append(f"{'  ' * (len(inside) + 1)}{name}: {text}")
            if isinstance(value, Module):
                inside.append((path, value))
        return "\n".join([f"{type(self).__name__}({self.extra_repr()})", *lines])


_hints.explain_attributes(Module, _hints.MODULE)
_WALKED = (Parameter, Module, list, tuple, dict)
M = TypeVar("M", bound=Callable[..., Any])


class ModuleList(Module, Generic[M]):
    """A list whose items are named "0", "1" and so on. A plain list serves as well."""

    def __init__(self, modules: Iterable[M] = ()) -> None:
        self._parts = list(modules)

    def __len__(self) -> int:
        return len(self._parts)

    def __iter__(self) -> Iterator[M]:
        return iter(self._parts)

    @overload
    def __getitem__(self, index: int) -> M: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> M | Self:
        if not isinstance(index, slice):
            return self._parts[index]
        part = type(self).__new__(type(self))
        vars(part).update(vars(self), _parts=self._parts[index])
        return part

    def __setitem__(self, index: int, module: M) -> None:
        self._parts[index] = module

    def append(self, module: M) -> Self:
        """Adds a module at the end."""
        return self.extend([module])

    def extend(self, modules: Iterable[M]) -> Self:
        """Adds modules at the end."""
        self._parts.extend(modules)
        return self


class Sequential(ModuleList[Callable[[Any], Any]]):
    """Applies modules, or any functions, one after the other."""

    def __init__(self, *modules: Callable[[Any], Any]) -> None:
        for module in modules:
            if not callable(module):
                raise TypeError(f"Sequential takes modules or functions, and not {type(module)}")
        super().__init__(modules)

    def forward(self, x: Any) -> Any:
        for module in self._parts:
            x = module(x)
        return x
