"""The decorator that records a function as a plan, and replays that.

The extension refuses each call that a replay would not repeat; see recording.h. This file chooses
the plan for a call, and repeats the effects that lie outside a plan: assignments and `zero_grad`.
"""

from __future__ import annotations

import functools
import itertools
import threading
import types
import warnings
import weakref
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload

import numpy as np

from . import _core, _dtypes
from ._cache import KVCache
from ._conversion import _CODES, tensor
from ._device import Device, current_device
from ._tensor import Tensor
from ._watch import Watch, Wrapper

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R")
S = TypeVar("S")

_MISSES_BEFORE_WARNING = 16
_EXACT = (type(None), bool, int, str, bytes)
_READY = (_dtypes.float32._code, _dtypes.int32._code)  # a plan takes these with no conversion
_BLOCKS = (_dtypes.q8, _dtypes.q4)


def _is_nest(x: object) -> bool:
    """Whether x is a container that can be taken apart, and made again."""
    if type(x) in (tuple, list, dict):
        return True
    if isinstance(getattr(type(x), "_make", None), types.FunctionType):  # it remakes its own state
        return isinstance(x, tuple)
    is_made_of_items = hasattr(type(x), "_make") or type(x).__new__ is tuple.__new__
    return isinstance(x, tuple) and is_made_of_items and not getattr(x, "__dict__", None)


def _map(function: Callable[[Any], Any], x: Any) -> Any:
    """A copy of nested containers, with the function applied to each leaf."""
    if not _is_nest(x):
        return function(x)
    if isinstance(x, dict):
        return {_map(function, key): _map(function, value) for key, value in x.items()}
    return getattr(x, "_make", type(x))([_map(function, item) for item in x])


def _is_array(x: object) -> bool:
    """Whether x is an array of NumPy, or of another library."""
    return isinstance(x, np.ndarray) or (
        hasattr(type(x), "__dlpack__") and not isinstance(x, Tensor)
    )


class _Call:
    """A call's arguments, as the key that selects a plan and the values of that plan's inputs."""

    __slots__ = ("device", "inputs", "key", "objects", "places")

    def __init__(self) -> None:
        self.key: list[Any] = []
        self.inputs: list[Any] = []
        self.places: dict[int, int] = {}  # a tensor that is given twice is one input
        self.objects: list[Any] = []  # the other arguments that may have attributes
        self.device: Device | None = None

    def add(self, items: Any) -> None:
        key = self.key
        for x in items:
            kind = type(x)
            if isinstance(x, Tensor) and (described := _core.argument_key(x)) is not None:
                place = self.places.setdefault(id(x), len(self.inputs))
                if place == len(self.inputs):
                    self.inputs.append(x)
                    self.device = self.device or x.device
                key += (described, place)
            elif kind in _EXACT:
                key += (kind, x)
            elif isinstance(x, np.ndarray):
                self.inputs.append(x)
                key += (kind, x.dtype, x.shape)
            elif isinstance(x, (float, np.generic)):  # 0.0 equals -0.0, and a NaN equals nothing
                key += (kind, x.hex() if isinstance(x, float) else (x.dtype, x.tobytes()))
            elif _is_nest(x):
                key += (kind, len(x))
                self.add(itertools.chain.from_iterable(x.items()) if kind is dict else x)
            elif _is_array(x):
                self.inputs.append(x)
                key += (kind, x.dtype, tuple(x.shape))
            else:
                self.add_object(x)

    def add_object(self, x: Any) -> None:
        self.objects.append(x)
        if isinstance(x, (Tensor, KVCache)):
            self.device = self.device or x.device
        if _goes_by_identity(x):
            self.key += (object, id(x))
        elif type(x).__hash__ is None or isinstance(x, Tensor):
            raise TypeError(
                f"a recorded function takes tensors, arrays, tuples, lists, dicts and hashable "
                f"values, and not {type(x).__name__}"
            )
        else:  # equal values may still differ, as do frozen dataclasses with a 1 and a 1.0
            self.key += (type(x), x, repr(x))


def _goes_by_identity(x: object) -> bool:
    if isinstance(x, Tensor):
        return True
    if type(x).__hash__ is None:  # as a dataclass's
        return hasattr(x, "__dict__") and not isinstance(x, (list, dict, set))
    return type(x).__hash__ is object.__hash__


class _Result:
    """The place of a plan's result, or of an argument, in what a function returns."""

    __slots__ = ("dtype", "is_argument", "number")

    def __init__(self, number: int, dtype: _dtypes.DType | None, is_argument: bool) -> None:
        self.number, self.dtype, self.is_argument = number, dtype, is_argument

    def pick(self, results: tuple[Tensor, ...], call: _Call) -> Any:
        if self.is_argument:
            return call.objects[self.number]
        result = results[self.number]
        return result if self.dtype is None else result.astype(self.dtype)


class Plan:
    """One recording of a function. Optimizers and parameters tell `current()` what they are asked."""

    def __init__(self, device: Device, watch: Watch) -> None:
        self.scope = _core.new_plan(device)
        self.device, self.watch = device, watch
        self.last_use = 0
        self.holds: list[object] = []
        self.template: Any = None
        self.results: list[Tensor] = []
        self.trained: dict[int, Any] | None = None  # the optimizer's parameters, by id
        self.withheld: dict[int, weakref.ref[Any]] = {}
        self.clears_before: list[Callable[[], None]] = []
        self.clears_after: list[Callable[[], None]] = []
        self.assignments: list[tuple[Any, _Result]] = []

    def __del__(self, end_scope: Callable[..., None] = _core.end_scope) -> None:
        if hasattr(self, "scope"):
            end_scope(self.scope)

    def note_step(self, trainer: _core.Handle, parameters: Iterable[Any]) -> None:
        _core.plan_step(trainer)
        self.trained = {id(parameter): parameter for parameter in parameters}

    def note_zero_grad(self, clear: Callable[[], None]) -> None:
        _core.plan_zero_grad()
        (self.clears_after if self.trained else self.clears_before).append(clear)

    def note_assign(self, parameter: Any, value: Tensor) -> None:
        if value.shape != parameter.shape:
            raise ValueError(f"the value has shape {value.shape}, and not {parameter.shape}")
        result = self.add_result(value)
        _core.plan_assign(parameter)
        self.assignments.append((parameter, result))

    def add_result(self, x: Tensor) -> _Result:
        if x.dtype in _BLOCKS:
            raise TypeError(f"a recorded function cannot return a tensor of {x.dtype}")
        self.results.append(x if x._is_temporary else x.detach())
        is_narrow = x.dtype in (_dtypes.bfloat16, _dtypes.float16)
        return _Result(len(self.results) - 1, x.dtype if is_narrow else None, False)

    def record(self, function: Callable[..., Any], args: Any, kwargs: Any, call: _Call) -> None:
        sources = [tensor(x, device=self.device) if _is_array(x) else x for x in call.inputs]
        for x in sources:
            if x.dtype in _BLOCKS:
                raise TypeError(f"a recorded function takes {x.dtype} only as a parameter")
            if x.device is not self.device:
                raise ValueError(f"the arguments are on two devices, {self.device} and {x.device}")
        before = _core.swap_scope(self.scope)
        _active.plan = self
        try:
            inputs = [
                _core.plan_input(source, source is x)
                for source, x in zip(sources, call.inputs, strict=True)
            ]
            arrays = (new for new, x in zip(inputs, call.inputs, strict=True) if _is_array(x))

            def stand_in(x: Any) -> Any:
                place = call.places.get(id(x))
                return next(arrays) if _is_array(x) else x if place is None else inputs[place]

            given = _map(stand_in, (args, kwargs))
            untouched = _map(id, given)
            returned = function(*given[0], **given[1])
            if _map(id, given) != untouched:
                raise RuntimeError("a recorded function cannot change a list or a dict it is given")
            self.template = _map(functools.partial(self.place_of, call), returned)
            used = _core.finish_plan(tuple(self.results))
        finally:
            _active.plan = None
            self.results = []
            _core.swap_scope(before)
        if self.trained:
            self.find_withheld(used, self.trained)
        self.watch.tensors.clear()

    def find_withheld(self, used: set[Any], trained: dict[int, Any]) -> None:
        """A layer that the library runs whole is used by its handle, and not by its parameters."""
        for x in (*used, *self.watch.tensors):
            if not hasattr(x, "_origin") or id(x) in trained or x.frozen:
                continue
            if x in used or x._origin.handle in used:
                self.withheld[id(x)] = weakref.ref(x, functools.partial(withheld.pop, id(x)))

    def place_of(self, call: _Call, x: Any) -> Any:
        if isinstance(x, Tensor) and x._is_temporary:
            return self.add_result(x)
        for number, argument in enumerate(call.objects):
            if x is argument:
                return _Result(number, None, True)
        parts = [*getattr(x, "__dict__", {}).values(), *(x if isinstance(x, tuple) else ())]
        holds_results = any(isinstance(part, Tensor) and part._is_temporary for part in parts)
        if holds_results or type(x).__hash__ is None or isinstance(x, (Iterator, Awaitable)):
            raise TypeError(
                f"a recorded function returns tensors and constants in tuples, lists and dicts, "
                f"and not {type(x).__name__}"
            )
        return x

    def run(self, call: _Call) -> Any:
        inputs = tuple([self.feed(x) if _is_array(x) else x for x in call.inputs])
        for clear in self.clears_before:
            clear()
        if withheld and self.trained:
            check_gradients(self.trained.values())
        results = _core.run_plan(self.scope, inputs)
        if results is None:
            raise RuntimeError(
                "the parameters have gradients from before, which a recorded step would leave out; "
                "call step or zero_grad first"
            )
        withheld.update(self.withheld)
        for parameter, value in self.assignments:
            parameter.assign(value.pick(results, call))
        for clear in self.clears_after:
            clear()
        if type(self.template) is _Result:
            return self.template.pick(results, call)
        return _map(lambda x: x.pick(results, call) if type(x) is _Result else x, self.template)

    def feed(self, array: Any) -> Any:
        code = _CODES.get(array.dtype) if type(array) is np.ndarray else None
        if code is not None and (flags := array.flags).c_contiguous and flags.aligned:
            return array if code in _READY else _core.input(self.device, array.shape, code, array)
        return tensor(array, device=self.device)


class _Active(threading.local):
    plan: Plan | None = None


_active = _Active()
_epoch = 0

# The parameters, by id, whose gradient lacks what a plain call would have added: those that a
# replayed step used but did not train. Clearing the gradient removes one.
withheld: dict[int, weakref.ref[Any]] = {}


def check_gradients(parameters: Iterable[object]) -> None:
    """Refuses to use a gradient that a replay has left incomplete."""
    if not withheld.keys().isdisjoint(map(id, parameters)):
        raise RuntimeError(
            "a recorded step keeps no gradient for the parameters that its optimizer does not "
            "train; call zero_grad on those before their own backward"
        )


def clear_gradients(
    parameters: Iterable[object], clear: Callable[..., None], *handles: Any
) -> None:
    """Calls a function of the extension that clears these gradients: now, or in each replay."""
    if plan := _active.plan:
        plan.note_zero_grad(functools.partial(clear_gradients, tuple(parameters), clear, *handles))
        return
    clear(*handles)
    for parameter in parameters if withheld else ():
        withheld.pop(id(parameter), None)


def outdate_plans() -> None:
    """Has every function record again, as when a Parameter has come to stand for another."""
    global _epoch
    _epoch += 1


def current() -> Plan | None:
    """The plan that this thread is recording, if any."""
    return _active.plan


class Recorded(Wrapper, Generic[P, R]):
    """A function that `record` has wrapped. `__wrapped__` is the plain one."""

    __wrapped__: Callable[P, R]
    __qualname__: str

    def __init__(self, function: Callable[P, R], max_plans: int) -> None:
        self.__qualname__ = type(function).__name__
        functools.update_wrapper(self, function, updated=())
        self._max_plans = max_plans
        self._plans: dict[tuple[Any, ...], tuple[Plan, ...]] = {}
        self._uses = itertools.count(1)
        self._misses = 0
        self._recordings = 0

    @property
    def recordings(self) -> int:
        """How many times the function has been recorded."""
        return self._recordings

    def clear(self) -> None:
        """Frees the plans, so that the next call records again."""
        self._plans.clear()

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        grad_mode = _core.replay_mode()
        if grad_mode is None:
            args, kwargs = _map(lambda x: tensor(x) if _is_array(x) else x, (args, kwargs))
            return self.__wrapped__(*args, **kwargs)
        call = _Call()
        call.add(args)
        if kwargs:
            call.key.append(None)
            call.add((kwargs,))
        key = (_epoch, grad_mode, current_device(), *call.key)
        change = None
        for plan in self._plans.get(key, ()):
            change = plan.watch.change()
            if change is None:
                self._misses = 0
                break
        else:
            plan = self._record(key, args, kwargs, call, change)
        plan.last_use = next(self._uses)
        result: R = plan.run(call)
        return result

    def _record(
        self, key: tuple[Any, ...], args: Any, kwargs: Any, call: _Call, change: str | None
    ) -> Plan:
        roots = [self.__wrapped__, *call.objects]
        watch = Watch((getattr(root, "__name__", type(root).__name__), root) for root in roots)
        if watch.iterators:
            raise RuntimeError(
                f"a recorded function cannot advance the iterator {watch.iterators[0]!r}; "
                f"pass its item as an argument"
            )
        plan = Plan(call.device or current_device(), watch)
        plan.record(self.__wrapped__, args, kwargs, call)
        if source := watch.drawn_source():
            raise RuntimeError(
                f"a recorded function cannot draw from {source!r}, since a replay would repeat the "
                f"draw; use an eg.Generator, or pass the draw as an argument"
            )
        self._recordings += 1
        self._misses += 1
        if self._misses == _MISSES_BEFORE_WARNING:
            change = change or watch.change()
            cause = repr(change) if change else "a shape, or an argument that is no tensor,"
            message = f"{self.__qualname__} is recorded at every call, as {cause} keeps changing"
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        if watch.change() is None:  # or else the function changes a variable, and must run again
            self._keep(key, plan, call)
        return plan

    def _keep(self, key: tuple[Any, ...], plan: Plan, call: _Call) -> None:
        """Adds a plan, until an object in its key is freed or it is the one used least lately."""
        owner = weakref.ref(self)

        def forget(_: object) -> None:
            if recorded := owner():
                recorded._plans.pop(key, None)

        for x in filter(_goes_by_identity, call.objects):
            try:
                plan.holds.append(weakref.ref(x, forget))
            except TypeError:
                plan.holds.append(x)
        while len(listed := list(self._listed())) >= self._max_plans:
            place, oldest = min(listed, key=lambda pair: pair[1].last_use)
            others = tuple(each for each in self._plans.pop(place, ()) if each is not oldest)
            if others:
                self._plans[place] = others
        self._plans[key] = (plan, *self._plans.get(key, ()))

    def _listed(self) -> Iterator[tuple[tuple[Any, ...], Plan]]:
        return ((key, plan) for key, plans in self._plans.copy().items() for plan in plans)

    @overload
    def __get__(self, instance: None, owner: type, /) -> Recorded[P, R]: ...
    @overload
    def __get__(
        self: Recorded[Concatenate[S, Q], R], instance: S, owner: type | None = None, /
    ) -> Callable[Q, R]: ...
    def __get__(self, instance: object, owner: type | None = None, /) -> Any:
        is_method = instance is not None and isinstance(self.__wrapped__, types.FunctionType)
        return types.MethodType(self, instance) if is_method else self

    def __reduce__(self) -> str | tuple[Any, ...]:
        """A decorated function is pickled by its name, and a wrapped object with no plans."""
        if isinstance(self.__wrapped__, types.FunctionType):
            return self.__qualname__
        return Recorded, (self.__wrapped__, self._max_plans)

    def __repr__(self) -> str:
        return f"record({self.__wrapped__!r})"


@overload
def record(function: Callable[P, R], /, *, max_plans: int = 16) -> Recorded[P, R]: ...
@overload
def record(*, max_plans: int = 16) -> Callable[[Callable[P, R]], Recorded[P, R]]: ...
def record(function: Any = None, /, *, max_plans: int = 16) -> Any:
    """A decorator. The first call records a plan, and later ones replay it, with the same bits.

    Tensors and arrays among the arguments are the plan's inputs, and reach the function as tensors.
    Their shapes and types, the other arguments and the variables that the function refers to select
    one of at most `max_plans` plans. Parameters, generators and caches are used as they are at each
    call. `loss.backward()` and then `optimizer.step()` make the function a training step.

    The function's Python code runs only when it is recorded, and cannot read a value. No gradient
    passes through the call. docs/plans.md has the rules.
    """
    if max_plans < 1:
        raise ValueError(f"max_plans is {max_plans}, but must be at least 1")
    if function is None:
        return functools.partial(Recorded, max_plans=max_plans)
    if not callable(function):
        raise TypeError(f"record takes a function, and not {type(function).__name__}")
    return Recorded(function, max_plans)
