"""Checks for test suites: gradients against float64, and bits on every backend.

>>> import equigrad as eg
>>> report = eg.testing.check(eg.tanh, eg.tensor([0.5, -1.0]), backends=["cpu"])
"""

from __future__ import annotations

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _conversion, _core, _dtypes, ops
from ._autodiff import enable_grad
from ._conversion import tensor
from ._device import Device, current_device, devices
from ._errors import CheckError
from ._parameter import Parameter
from ._tensor import Tensor

__all__ = ["Report", "assert_same_bits", "check", "check_backends", "check_gradients"]
__tracebackhide__ = True  # pytest then shows the caller's line

_FINDINGS = (
    *(None, "wrong_gradient", "devices_differ", "nan_produced", "unwritten_output"),
    *("write_past_end", "nothing_checked", "gradient_not_finite", "device_inexact"),
)


@dataclasses.dataclass(frozen=True, repr=False)
class Report:
    """What a check found and covered. The fields are those of eg_report, in check.h."""

    finding: str | None = None  # as "wrong_gradient" for EG_WRONG_GRADIENT
    node: int = 0
    op: str = ""
    gradient_of: str = ""
    device: str = ""
    element: int = 0
    input: float = math.nan
    got: float = 0.0
    want: float = 0.0
    ulp: float = 0.0
    variable: str = ""
    variable_element: int = 0
    elements_checked: int = 0
    elements_unresolved: int = 0
    rules_checked: int = 0
    rules_trusted: int = 0
    inputs_skipped: int = 0
    devices_compared: int = 0
    nodes_compared: int = 0
    devices_inexact: int = 0

    def __repr__(self) -> str:
        fields = {key: repr(value) for key, value in vars(self).items() if value}
        shown = [f"{key}={text}" for key, text in fields.items() if (key, text) != ("input", "nan")]
        return f"Report({', '.join(shown)})"


def _last_report() -> Report:
    finding, *rest = _core.last_report()
    fields: list[Any] = [x.decode(errors="replace") if isinstance(x, bytes) else x for x in rest]
    return Report(_FINDINGS[finding], *fields)


def _reported(call: Callable[..., None], *arguments: Any) -> Report:
    try:
        call(*arguments)
    except CheckError as error:
        if error.report is None:
            error.report = _last_report()
        raise
    return _last_report()


def _nothing_checked(why: str) -> CheckError:
    error = CheckError(f"nothing was checked: {why}")
    error.report = Report("nothing_checked")
    return error


def _is_array(x: object) -> bool:
    return hasattr(x, "__dlpack__") or isinstance(x, memoryview) or hasattr(x, "buffer_info")


def _leaves(x: Any) -> Iterator[Any]:
    if isinstance(x, (list, tuple, Mapping)):
        for item in x.values() if isinstance(x, Mapping) else x:
            yield from _leaves(item)
    else:
        yield x


class _Subject:
    """A function and its inputs, each of whose arrays has become a tensor of its own."""

    def __init__(self, function: Callable[..., Any], inputs: tuple[Any, ...]) -> None:
        if _core.current_scope() is not None:
            raise RuntimeError("a check cannot run inside a recorded or checked function")
        if not callable(function):
            raise TypeError(f"a check takes a function and its inputs, and not {type(function)}")
        found = (x.device for x in _leaves(inputs) if isinstance(x, Tensor))
        self.function, self.device = function, next(found, None) or current_device()
        self.inputs = self.own(inputs)
        self.why_empty: str | None = None

    def own(self, x: Any) -> Any:
        if isinstance(x, Parameter):
            return x
        if isinstance(x, Tensor):  # copied, since the library skips a view whose elements repeat
            return x.detach() if x.dtype.is_narrow else tensor(x.numpy(), device=x.device)
        if _is_array(x):
            return self.own(tensor(x, device=self.device))
        if not any(map(_is_array, _leaves(x))):
            return x
        if isinstance(x, Mapping):
            return {key: self.own(item) for key, item in x.items()}
        return getattr(x, "_make", type(x))([self.own(item) for item in x])

    @contextlib.contextmanager
    def inside(self, scope: _core.Scope) -> Iterator[None]:
        _core.swap_scope(scope)
        try:
            with self.device, enable_grad():
                yield
        finally:
            _core.swap_scope(None)

    @contextlib.contextmanager
    def in_new_scope(self) -> Iterator[None]:
        scope = _core.new_scope(self.device)
        try:
            with self.inside(scope):
                yield
        finally:
            _core.end_scope(scope)

    def results(self) -> list[Tensor]:
        leaves = list(_leaves(self.function(*self.inputs)))
        if any(_is_array(x) and not isinstance(x, Tensor) for x in leaves):
            raise TypeError("the function gave an array, but only tensors can be checked")
        tensors = [x for x in leaves if isinstance(x, Tensor)]
        for x in tensors:
            if x.device is not self.device:
                raise ValueError(
                    f"a result is on {x.device}, but the check runs on {self.device}; give it an "
                    "input of that device, or call it under `with device:`"
                )
        computed = [x for x in tensors if x._is_temporary and x.size > 0]
        if not computed:
            raise _nothing_checked("the function gave no tensor with elements that it computed")
        return computed

    def joined_results(self) -> Tensor:
        """One tensor for the library. Integers enter as zeros, so that devices compare them too."""
        parts = [x.astype(_dtypes.float32) * 0 if x.dtype.is_integer else x for x in self.results()]
        y = parts[0] if len(parts) == 1 else ops.concat([x.flatten() for x in parts])
        given = [x for x in _leaves(self.inputs) if isinstance(x, Tensor)]
        numbers = [x for x in given if not x.dtype.is_integer]
        if numbers and not any(_core.gradient_reaches(y, x) for x in numbers):
            self.why_empty = "any input; does the function detach them, or read their values?"
        if not numbers and not _core.has_parameters_behind(y):
            self.why_empty = "a parameter; pass the tensors to check as inputs"
        return y

    def unless_cut_off(self, report: Report) -> Report:
        """The library also counts zero gradients, and tensors that the function made itself."""
        if self.why_empty:
            raise _nothing_checked(f"no gradient reaches {self.why_empty}")
        return report


def _specs(backends: str | Sequence[str | Device] | None) -> list[str] | None:
    if backends is None:
        return None
    listed = backends.split(",") if isinstance(backends, str) else backends
    specs = [x.name.partition(" ")[0] if isinstance(x, Device) else x.strip() for x in listed]
    if not specs or not all(specs):
        raise ValueError(f"backends is {backends!r}, but must name devices, or be None for all")
    return specs


def _check_tolerance(tolerance: float) -> None:
    if not 0 < tolerance < 1:
        raise ValueError(f"tolerance is {tolerance}, but must lie between 0 and 1")


def check(
    function: Callable[..., Any],
    *inputs: Any,
    backends: str | Sequence[str | Device] | None = None,
    tolerance: float = 1e-5,
    seed: int = 0,
    exact: bool = False,
) -> Report:
    """Checks `function(*inputs)`: its gradients, and then its bits on each backend.

    Gradients are held to finite differences in float64, within a relative `tolerance`: those for
    each input, for each parameter that is used, and of each rule of your own. `seed` picks the
    directions. The results and the gradients on each of the `backends`, which are by default all
    that are there, must then have the CPU's bits. `exact` demands those of an inexact device too.

    Arrays among the inputs, also in lists, tuples and dicts, become tensors; the rest is passed as
    it is. The function is called once, and may give several tensors. A fault is a CheckError.
    """
    specs, subject = _specs(backends), _Subject(function, inputs)
    _check_tolerance(tolerance)

    def build(scope: _core.Scope) -> Tensor:
        with subject.inside(scope):
            return subject.joined_results()

    listed = None if specs is None else ",".join(specs)
    report = _reported(_core.check_model, subject.device, build, tolerance, seed, listed, exact)
    return subject.unless_cut_off(report)


def check_gradients(
    function: Callable[..., Any], *inputs: Any, tolerance: float = 1e-5, seed: int = 0
) -> Report:
    """The first half of `check`, which opens no GPU."""
    subject = _Subject(function, inputs)
    _check_tolerance(tolerance)
    with subject.in_new_scope():
        report = _reported(_core.check_gradients, subject.joined_results(), tolerance, seed)
    return subject.unless_cut_off(report)


def check_backends(
    function: Callable[..., Any],
    *inputs: Any,
    backends: str | Sequence[str | Device] | None = None,
    exact: bool = False,
) -> Report:
    """Compares the results of `function(*inputs)`, of any type, between its device and others.

    No gradient is taken, unless the function returns one. With no other device, the check fails.
    """
    specs, subject = _specs(backends), _Subject(function, inputs)
    opened = dict.fromkeys(map(Device, devices() if specs is None else specs))
    others = [x for x in opened if x is not subject.device and x.backend != "reference"]
    if not others:
        raise _nothing_checked(f"there is no other device to compare {subject.device} with")
    with subject.in_new_scope():
        results = subject.results()
        reports = [_reported(_core.check_device, results, other, exact) for other in others]
    return Report(
        devices_compared=sum(report.devices_compared for report in reports),
        nodes_compared=sum(report.nodes_compared for report in reports),
        devices_inexact=sum(report.devices_inexact for report in reports),
    )


def _elements(x: Any) -> tuple[str, NDArray[Any]]:
    """The name of the type, and the values. An array of float64 stays so."""
    if _is_array(x) and not isinstance(x, Tensor) or isinstance(x, np.generic):
        array, dtype, _ = _conversion.source_of(x)
        if dtype is not _dtypes.bfloat16:
            return dtype.name, array
    made = _conversion.asarray(x)
    return made.dtype.name, np.asarray(made)


def _compare(got: Any, want: Any, path: str) -> None:
    where = f"at {path}, " if path else ""
    if isinstance(got, Mapping) and isinstance(want, Mapping):
        if got.keys() != want.keys():
            raise CheckError(f"{where}only one has the keys {[*got.keys() ^ want.keys()]}")
        for key in got:
            _compare(got[key], want[key], f"{path}[{key!r}]")
        return
    if isinstance(got, (list, tuple)) and isinstance(want, (list, tuple)):
        if len(got) != len(want):
            raise CheckError(f"{where}the lengths differ: {len(got)}, but {len(want)} is wanted")
        for number, pair in enumerate(zip(got, want, strict=True)):
            _compare(*pair, f"{path}[{number}]")
        return
    (got_type, a), (want_type, b) = _elements(got), _elements(want)
    if (got_type, a.shape) != (want_type, b.shape):
        raise CheckError(f"{where}got {got_type} {a.shape}, but {want_type} {b.shape} is wanted")
    differs = a != b
    if a.dtype.kind == "f":
        differs = (differs | (np.signbit(a) != np.signbit(b))) & ~(np.isnan(a) & np.isnan(b))
    if differs.any():
        first = int(np.argmax(differs))
        index = tuple(map(int, np.unravel_index(first, a.shape)))
        error = CheckError(
            f"{where}{np.count_nonzero(differs)} of {a.size} elements differ; the first, {index}, "
            f"is {a[index]!s}, but {b[index]!s} is wanted"
        )
        error.report = Report(element=first, got=float(a[index]), want=float(b[index]))
        raise error


def assert_same_bits(got: Any, want: Any) -> None:
    """Raises CheckError unless two tensors or arrays have the same type, shape and bits.

    They may be on any devices, and in lists, tuples or dicts. Any NaN counts as any other, as in
    the library's guarantee, but 0.0 is not -0.0.
    """
    _compare(got, want, "")
