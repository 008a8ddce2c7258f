"""Finding the variables that a function may read, so that a replay can tell if one has changed.

The search starts from the function and its arguments. It follows closures, defaults, the globals
that the code names, the items of lists, tuples and dicts, and each object's attributes that any
code found so far names. Code of the standard library, of NumPy and of this package is not searched,
apart from the layers.
"""

from __future__ import annotations

import contextlib
import dis
import functools
import operator
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._dtypes import DType

_MISSING = object()
_CONSTANTS = (type(None), int, float, str, bytes, np.generic, _core.Scope, DType)
_IMPLIED = ("__call__", "__getitem__", "__getattr__", "__iter__", "__len__", "__wrapped__")
_LIBRARIES = sys.stdlib_module_names | {"numpy", "equigrad", "tqdm"}


def _is_searched(module: object) -> bool:
    name = module if isinstance(module, str) else "__main__"
    if name.startswith("equigrad.nn") or name.partition(".")[0] not in _LIBRARIES:
        return True
    # A user's module may have the name of one of the standard library's, such as `code`.
    path = getattr(sys.modules.get(name), "__file__", None) or sys.base_prefix
    return name.partition(".")[0] in sys.stdlib_module_names and not path.startswith(
        (sys.base_prefix, sys.base_exec_prefix)
    )


def _is_foreign(function: types.FunctionType) -> bool:
    """Whether it belongs to an installed package that makes no use of this one."""
    return "-packages" in function.__code__.co_filename and not any(
        str(getattr(x, "__module__", None) or getattr(x, "__name__", "")).startswith("equigrad")
        for x in list(function.__globals__.values())
        if isinstance(x, (types.ModuleType, types.FunctionType, type))
    )


class _Names(NamedTuple):
    """What some code names. The call `x.step()` reads neither a global `step` nor any counter."""

    globals: set[str]
    attributes: set[str]
    methods: set[str]
    imports: set[str]


@functools.lru_cache(1024)
def _names_in(code: types.CodeType) -> _Names:
    names = _Names(set(), set(), set(), set())
    for op in dis.get_instructions(code):
        if op.opcode not in dis.hasname:
            continue
        if op.opname == "IMPORT_NAME":
            names.imports.add(op.argval)
        elif op.opname.endswith(("_GLOBAL", "_NAME", "_GLOBALS")):
            names.globals.add(op.argval)
        elif op.opname == "LOAD_METHOD" or "NULL|self" in op.argrepr:  # in 3.11, and later
            names.methods.add(op.argval)
        else:
            names.attributes.add(op.argval)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            for own, inner in zip(names, _names_in(constant), strict=True):
                own |= inner
        elif isinstance(constant, str) and names.globals & {"getattr", "hasattr", "setattr"}:
            names.attributes.add(constant)
    return names


def _is_part(x: object) -> bool:
    """Whether x is a tensor or a module, or a container that starts with one."""
    if isinstance(x, (list, tuple, dict)):
        return _is_part(next(iter(x.values() if isinstance(x, dict) else x), None))
    return isinstance(x, _core.TensorBase) or hasattr(type(x), "named_parameters")


def _may_change(array: object) -> bool:
    """A read-only array is spared the comparison, unless it is a view of one that is not."""
    return isinstance(array, np.ndarray) and (array.flags.writeable or _may_change(array.base))


class Watch:
    """The variables that can be reached from some objects, and what they hold now."""

    def __init__(self, roots: Iterable[tuple[str, object]]) -> None:
        search = _Search()
        for label, root in roots:
            search.pending.append((label, root))
        search.run()
        self._triples, self._labels = tuple(search.triples), search.labels
        self._arrays = [(label, array, array.tobytes()) for label, array in search.arrays]
        self._sets = [(label, items, items.copy()) for label, items in search.sets]
        self._sources = [(label, state, state()) for label, state in search.sources]
        self.iterators = search.iterators if search.calls_next else []
        self.tensors = search.tensors

    def change(self) -> str | None:
        """The name of a variable that has changed, if one has."""
        number = _core.find_change(self._triples, _MISSING)
        if number >= 0:
            return self._labels[number]
        for label, array, content in self._arrays:
            if array.tobytes() != content:
                return label
        for label, items, before in self._sets:
            if items != before:
                return label
        return None

    def drawn_source(self) -> str | None:
        """The name of a generator of NumPy's or Python's that has been drawn from, if one has."""
        sources, self._sources = self._sources, []
        return next((label for label, state, before in sources if state() != before), None)


class _Search:
    def __init__(self) -> None:
        self.pending: list[tuple[str, Any]] = []
        self.seen: dict[int, object] = {}
        self.names = set(_IMPLIED)  # of attributes
        self.methods: set[str] = set()
        self.objects: list[tuple[Any, set[str]]] = []  # each, and the names yet to be followed
        self.triples: list[object] = []
        self.labels: list[str] = []
        self.arrays: list[tuple[str, NDArray[Any]]] = []
        self.sets: list[tuple[str, set[Any] | bytearray]] = []
        self.sources: list[tuple[str, Callable[[], object]]] = []
        self.iterators: list[str] = []
        self.tensors: list[Any] = []
        self.calls_next = False

    def run(self) -> None:
        while self.pending:
            while self.pending:
                label, value = self.pending.pop()
                if isinstance(value, _core.TensorBase):
                    self.tensors.append(value)
                elif not isinstance(value, _CONSTANTS) and id(value) not in self.seen:
                    self.seen[id(value)] = value
                    self.visit(label, value)
            for value, unnamed in self.objects:
                own = {} if isinstance(value, type) else getattr(value, "__dict__", {})
                called = {name for name in unnamed & self.methods if callable(own.get(name, id))}
                for name in unnamed & self.names | called:
                    unnamed.remove(name)
                    self.follow_attribute(value, name)

    def note(self, label: str, owner: object, name: str | None, value: object) -> None:
        self.triples += (owner, name, value)
        self.labels.append(label)

    def follow(self, label: str, owner: object, name: str, value: object) -> None:
        self.note(label, owner, name, value)
        self.pending.append((label, value))

    def visit(self, label: str, value: Any) -> None:
        if isinstance(value, types.FunctionType):
            self.visit_function(value)
        elif isinstance(value, types.MethodType):
            self.pending += [(label, value.__func__), (label, value.__self__)]
        elif isinstance(value, operator.attrgetter):  # as from a module's call to its `forward`
            self.names.update(".".join(value.__reduce__()[1]).split("."))
        elif isinstance(value, functools.partial):
            self.pending += [(label, part) for part in (value.func, value.args, value.keywords)]
        elif isinstance(value, np.ndarray):
            if _may_change(value):
                self.arrays.append((label, value))
        elif hasattr(type(value), "__dlpack__"):
            with contextlib.suppress(BufferError, RuntimeError):  # unless NumPy can view it
                self.arrays.append((label, np.from_dlpack(value)))
            return
        elif isinstance(value, (set, bytearray)):
            self.sets.append((label, value))
        elif isinstance(value, (list, tuple, dict)):
            self.visit_items(label, value)
        elif isinstance(value, Iterator):
            self.iterators.append(label)
        else:
            self.visit_source(label, value)
        self.visit_object(label, value)

    def visit_function(self, function: types.FunctionType) -> None:
        code = function.__code__
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                self.follow(name, cell, "cell_contents", cell.cell_contents)
            except ValueError:
                self.note(name, cell, "cell_contents", _MISSING)
        module = function.__globals__.get("__name__")
        if not _is_searched(module):
            return
        names = _names_in(code)
        self.names |= names.attributes
        self.methods |= names.methods
        if str(module).startswith("equigrad.") or _is_foreign(function):
            return
        self.calls_next |= "next" in names.globals
        for name in names.globals & function.__globals__.keys():
            self.follow(name, function.__globals__, name, function.__globals__[name])
        self.pending += [(name, sys.modules[name]) for name in names.imports if name in sys.modules]
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        self.pending += [(f"a default of {function.__name__}", value) for value in defaults]

    def visit_items(self, label: str, items: list[Any] | tuple[Any, ...] | dict[Any, Any]) -> None:
        values = tuple(dict.values(items) if isinstance(items, dict) else items)
        if isinstance(items, dict):
            self.note(label, items, None, tuple(x for pair in dict.items(items) for x in pair))
        elif isinstance(items, list):
            self.note(label, items, None, values)
        self.pending += [(label, value) for value in values if not isinstance(value, _CONSTANTS)]

    def visit_source(self, label: str, value: Any) -> None:
        """Finds the generators of NumPy and of Python, without importing either's module."""
        numpy_random, random = sys.modules.get("numpy.random"), sys.modules.get("random")
        if value is np and "random" in self.names:
            label, value = "numpy.random", np.random
            numpy_random = value
        if numpy_random and isinstance(value, numpy_random.Generator):
            self.sources.append((label, lambda: str(value.bit_generator.state)))
        elif numpy_random and (value is numpy_random or type(value) is numpy_random.RandomState):
            self.sources.append((label, lambda: [np.array(x).tobytes() for x in value.get_state()]))
        elif random and (value is random or type(value) is getattr(random, "Random", None)):
            self.sources.append((label, getattr(value, "getstate", int)))

    def visit_object(self, label: str, value: Any) -> None:
        if isinstance(value, types.ModuleType) and not _is_searched(value.__name__):
            return
        kinds = [
            kind
            for kind in (value if isinstance(value, type) else type(value)).__mro__
            if _is_searched(kind.__module__)
        ]
        if not kinds and not isinstance(value, _namespaces()):
            return
        own = {} if isinstance(value, type) else getattr(value, "__dict__", {})
        if isinstance(own, dict) and not isinstance(value, (type, types.ModuleType)):
            self.note(f"the attributes of {label}", own, None, len(own))  # for hasattr
        self.objects.append((value, {*own, *(name for kind in kinds for name in vars(kind))}))
        # A module's children are often reached by a loop, and not by name.
        if hasattr(type(value), "named_parameters"):
            self.names.update(name for name, child in own.items() if _is_part(child))

    def follow_attribute(self, value: Any, name: str) -> None:
        """Notes an instance's dict and not the instance, which can then still be freed."""
        is_class = isinstance(value, type)
        own = {} if is_class else getattr(value, "__dict__", {})
        label = f"{getattr(value if is_class else type(value), '__name__', '')}.{name}"
        if name in own:
            self.follow(label, own, name, own[name])
            return
        for kind in (value if is_class else type(value)).__mro__:
            found = vars(kind).get(name, _MISSING)
            if found is _MISSING:
                continue
            if isinstance(found, types.MemberDescriptorType):
                if not is_class:
                    self.follow(label, value, name, getattr(value, name, _MISSING))
            elif isinstance(found, property):
                self.pending.append((label, found.fget))
            elif hasattr(type(found), "__get__"):  # a method of some kind
                parts = (getattr(found, part, None) for part in ("__func__", "func", "__wrapped__"))
                self.pending += [(label, part) for part in (found, *parts)]
            else:
                self.follow(label, kind, name, found)
                self.note(label, own, name, _MISSING)


def _namespaces() -> tuple[type, ...]:
    """The library's classes whose attributes are the user's variables."""
    argparse = sys.modules.get("argparse")
    others = (argparse.Namespace,) if argparse else ()
    return (types.ModuleType, types.SimpleNamespace, Wrapper, *others)


class Wrapper:
    """The base of this package's decorators that are objects, whose `__wrapped__` is followed."""
