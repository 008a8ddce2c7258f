"""Gradients, rules of one's own, and cutting history."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence, ValuesView
from typing import Any, ParamSpec, TypeAlias, TypeVar, overload

from . import _core
from ._conversion import asarray
from ._device import current_device
from ._tensor import Operand, Tensor

P = ParamSpec("P")
R = TypeVar("R")
K = TypeVar("K")
Several: TypeAlias = Sequence[Tensor] | Iterator[Tensor] | ValuesView[Tensor]


def _for_each(function: Callable[[Tensor], Tensor], x: Any) -> Any:
    if isinstance(x, Tensor):
        if x.dtype.is_integer:
            raise TypeError(f"there is no gradient for a tensor of {x.dtype}")
        return function(x)
    if isinstance(x, Mapping):
        return {key: _for_each(function, value) for key, value in x.items()}
    if isinstance(x, (list, tuple, Iterator, ValuesView)):
        return [_for_each(function, item) for item in x]
    raise TypeError(f"a gradient is for a Tensor, or a list or a dict of them, not {type(x)}")


@overload
def grad(loss: Tensor, x: Tensor) -> Tensor: ...
@overload
def grad(loss: Tensor, x: Several) -> list[Tensor]: ...
@overload
def grad(loss: Tensor, x: Mapping[K, Tensor]) -> dict[K, Tensor]: ...
def grad(loss: Tensor, x: Any) -> Any:
    """The gradient of a loss of one element, for a tensor or for each of a list or a dict.

    x may be any tensor that the loss was computed from, and otherwise gets zeros. The result is an
    ordinary tensor, which can be differentiated again.
    """
    if callable(loss):
        raise TypeError("grad takes a loss, and not a function: write grad(f(x), x)")
    return _for_each(functools.partial(_core.grad, loss), x)


@overload
def vjp(y: Tensor, x: Tensor, upstream: Operand) -> Tensor: ...
@overload
def vjp(y: Tensor, x: Several, upstream: Operand) -> list[Tensor]: ...
@overload
def vjp(y: Tensor, x: Mapping[K, Tensor], upstream: Operand) -> dict[K, Tensor]: ...
def vjp(y: Tensor, x: Any, upstream: Operand) -> Any:
    """The gradient of sum(y * upstream), with `upstream` held constant."""
    shared = asarray(upstream, device=y.device)
    return _for_each(lambda each: _core.vjp(y, each, shared), x)


@contextlib.contextmanager
def _grad_mode(is_enabled: bool) -> Iterator[None]:
    was_enabled = _core.swap_grad_mode(is_enabled)
    try:
        yield
    finally:
        _core.swap_grad_mode(was_enabled)


def no_grad() -> contextlib._GeneratorContextManager[None]:
    """A context, or a decorator, in which this thread's results have no history."""
    return _grad_mode(False)


def enable_grad() -> contextlib._GeneratorContextManager[None]:
    """Undoes `no_grad` for a while."""
    return _grad_mode(True)


def is_grad_enabled() -> bool:
    """Whether this thread is outside `no_grad`."""
    return _core.is_grad_enabled()


def evaluate(*tensors: Tensor) -> None:
    """Computes tensors of one device now, in one pass, so that they fuse and batch together."""
    if tensors:
        with no_grad():
            _core.evaluate(tensors)


def with_gradient(
    y: Tensor,
    inputs: Tensor | Sequence[Tensor],
    rule: Callable[..., Tensor | Sequence[Tensor | None]],
    *,
    name: str | None = None,
    is_estimate: bool = False,
) -> Tensor:
    """y's value, with a gradient that goes to the inputs by a rule, and not back through y.

    `rule(upstream, result, *inputs)` gives a gradient for each input, or None for zeros. It is made
    of ordinary ops, so derivatives of higher order follow. Checks trust a rule that `is_estimate`,
    as one that clips or reverses the gradient.
    """
    listed = [inputs] if isinstance(inputs, Tensor) else list(inputs)
    positions = [i for i, x in enumerate(listed) if not x.dtype.is_integer]
    if not positions:
        return y.detach()
    integers = [x if x.dtype.is_integer else None for x in listed]

    def gradient(which: int, upstream: Tensor, result: Tensor, *numbers: Tensor) -> Tensor:
        rest = iter(numbers)
        gradients = rule(upstream, result, *[next(rest) if x is None else x for x in integers])
        gradients = [gradients] if isinstance(gradients, Tensor) else gradients
        if not isinstance(gradients, Sequence) or len(gradients) != len(integers):
            raise TypeError(f"the rule must give a gradient for each of {len(integers)} inputs")
        own = gradients[positions[which]]
        return _core.constant(result.device, numbers[which].shape, 0) if own is None else own

    name = getattr(rule, "__name__", "") if name is None else name
    return _core.with_gradient(y, [listed[i] for i in positions], gradient, name, is_estimate)


def custom_gradient(
    rule: Callable[..., Tensor | Sequence[Tensor | None]], *, is_estimate: bool = False
) -> Callable[[Callable[P, Tensor]], Callable[P, Tensor]]:
    """A decorator that applies `with_gradient` to a function's result and its positional tensors.

    The rule gets the function's arguments after `upstream` and `result`, and gives a gradient for
    each positional one that is a tensor.
    """

    def decorate(function: Callable[P, Tensor]) -> Callable[P, Tensor]:
        @functools.wraps(function)
        def with_rule(*args: P.args, **kwargs: P.kwargs) -> Tensor:
            inputs = [x for x in args if isinstance(x, Tensor)]
            others = {i: x for i, x in enumerate(args) if not isinstance(x, Tensor)}

            def gradients(upstream: Tensor, result: Tensor, *tensors: Tensor) -> Any:
                rest = iter(tensors)
                count = len(tensors) + len(others)
                arguments = [others[i] if i in others else next(rest) for i in range(count)]
                return rule(upstream, result, *arguments, **kwargs)

            y = function(*args, **kwargs)
            name = getattr(function, "__name__", "")
            return with_gradient(y, inputs, gradients, name=name, is_estimate=is_estimate)

        return with_rule

    return decorate


def recompute(function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Calls the function, whose inner values a backward pass then computes again instead of holding.

    That trades time for memory, and changes no bit.
    """
    device = next((x.device for x in args if isinstance(x, Tensor)), None) or current_device()
    result: R = _core.recompute(device, functools.partial(function, *args, **kwargs))
    return result
