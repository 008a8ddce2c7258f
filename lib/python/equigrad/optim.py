"""Optimizers. docs/training.md gives their rules.

A method that PyTorch has takes PyTorch's keywords and defaults, and so none clips unless asked.
"""

from __future__ import annotations

import contextlib
import math
import operator
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self, TypeAlias, TypedDict, Unpack

from . import _core, _hints, _record
from ._parameter import Gradients, Origin, Parameter, model_of
from .nn._module import Module, Parameters, Path
from .ops.random import Generator, handle_of

Trained: TypeAlias = (
    "Module | Mapping[str, Parameter] | Iterable[Parameter] | Iterable[tuple[str, Parameter]]"
)

# The numbers of eg_method and eg_setting.
_SGD, _CYCLICAL_SGD, _MOMENTUM, _ADAGRAD, _ADADELTA, _RMSPROP, _ADAM, _AMSGRAD = range(8)
_EXPONENTIATED_GRADIENT, _ADAMW = 8, 9
_RATE, _CLIP_NORM, _WEIGHT_DECAY, _SPARSE_UPDATES, _BETA1, _BETA2, _EPSILON = range(7)
_PEAK_RATE, _CYCLE_RISE, _CYCLE_DECAY, _AVERAGE_PERIOD, _AVERAGE_DECAY = range(7, 12)

_PARAMETER = operator.itemgetter(1)  # of a name and a parameter


class Settings(TypedDict, total=False):
    """The keywords that every optimizer takes. Each is an attribute of `Optimizer` too."""

    clip_norm: float
    decay: float
    sparse: bool
    peak_lr: float
    cycle_rise: int
    cycle_decay: float
    average_period: int
    average_decay: float
    piecewise: bool


class _Setting:
    """An attribute that the library's trainer holds."""

    def __init__(self, number: int, doc: str) -> None:
        self.number, self.__doc__ = number, doc

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, optimizer: Optimizer | None, owner: type | None = None) -> float:
        if optimizer is None:
            return self  # type: ignore[return-value]
        value = _core.trainer_get(optimizer._handle, self.number)
        if math.isnan(value):
            raise AttributeError(f"this {type(optimizer).__name__} has no {self.name}")
        return value

    def __set__(self, optimizer: Optimizer, value: float) -> None:
        _core.trainer_set(optimizer._handle, self.number, value)


class _RootEpsilon(_Setting):
    """PyTorch adds this epsilon to a root, and the library adds its square under the root."""

    def __get__(self, optimizer: Optimizer | None, owner: type | None = None) -> float:
        value = super().__get__(optimizer)
        return value if optimizer is None else math.sqrt(value)

    def __set__(self, optimizer: Optimizer, value: float) -> None:
        super().__set__(optimizer, value * abs(value))


def _named(trained: Trained) -> list[tuple[str, Parameter]]:
    if isinstance(trained, Module):
        return trained._all_named()
    if isinstance(trained, Parameters):
        return trained.take_named()
    if isinstance(trained, Parameter):
        return [("0", trained)]
    named = []
    for number, item in enumerate(trained.items() if isinstance(trained, Mapping) else trained):
        if isinstance(item, dict):
            raise TypeError("there are no parameter groups: make an optimizer for each group")
        name, parameter = item if isinstance(item, tuple) else (str(number), item)
        if not isinstance(parameter, Parameter):
            raise TypeError(f"an optimizer trains Parameters, and not {type(parameter)}")
        named.append((name, parameter))
    return named


class Optimizer:
    """Trains a module, or parameters of one device, alone or with their names.

    A setting is an attribute, which takes effect from the next step.
    """

    __slots__ = (
        *("__weakref__", "_gradients", "_handle", "_moves", "_named", "_notes", "_owners"),
        "_piecewise",
    )

    lr = _Setting(_RATE, "The learning rate; the lowest, if it cycles.")
    clip_norm = _Setting(
        _CLIP_NORM, "Gradients are scaled down to this joint norm, unless it is 0."
    )
    decay = _Setting(_WEIGHT_DECAY, "A step keeps 1 - decay of each weight; AdamW's 1 - lr decay.")
    sparse = _Setting(_SPARSE_UPDATES, "Whether only the entries of a table that were read move.")
    peak_lr = _Setting(_PEAK_RATE, "The highest rate of a cycle; 0 for a rate that does not cycle.")
    cycle_rise = _Setting(_CYCLE_RISE, "The steps from the lowest rate to the highest.")
    cycle_decay = _Setting(_CYCLE_DECAY, "Each step multiplies the cycle's height by this.")
    average_period = _Setting(
        _AVERAGE_PERIOD, "The steps between terms of the average; 0 for none."
    )
    average_decay = _Setting(_AVERAGE_DECAY, "The average's decay; 1 for the mean of all terms.")

    def __init__(
        self, params: Trained, method: int, own: Mapping[str, Any], settings: Mapping[str, Any]
    ) -> None:
        settings = dict(settings)
        if settings.pop("weight_decay", 0):
            raise TypeError(
                "only AdamW has PyTorch's weight_decay; with decay=d, each step of any other "
                "method multiplies the weights by 1 - d"
            )
        for name in settings.keys() - Settings.__annotations__.keys():
            raise TypeError(f"{type(self).__name__} has no setting {name!r}")
        self._named = _named(params)
        if not self._named:
            raise ValueError("the optimizer was given no parameters")
        self._moves, self._owners = Origin.moves, self._current_owners()
        self._gradients = Gradients.default(self._named[0][1].device)
        self._handle = _core.new_trainer(model_of(self._named), method)
        self._notes: dict[str, str | None] = {}
        for name, value in {"clip_norm": 0, "piecewise": False, **own, **settings}.items():
            setattr(self, name, value)

    @property
    def piecewise(self) -> bool:
        """Whether a step writes over a few parameters at a time, which takes less memory."""
        return self._piecewise

    @piecewise.setter
    def piecewise(self, piecewise: bool) -> None:
        _core.trainer_set_piecewise(self._handle, piecewise)
        self._piecewise = bool(piecewise)

    @property
    def steps(self) -> int:
        """The number of steps so far."""
        return _core.trainer_steps(self._handle)

    @property
    def norm(self) -> float:
        """The joint norm of the latest step's gradients, before clipping."""
        return _core.trainer_norm(self._handle)

    def _current_owners(self) -> list[_core.Handle]:
        return [parameter._origin.handle for _, parameter in self._named]

    def _check_device(self) -> None:
        if self._moves != Origin.moves:
            if self._owners != self._current_owners():
                raise RuntimeError(
                    "the parameters have moved to another device; make a new optimizer"
                )
            self._moves = Origin.moves

    def step(self, gradients: Gradients | None = None) -> None:
        """Updates the parameters that are not frozen, and clears their gradients.

        A gradient that is not finite is a FloatingPointError, and nothing changes. To skip such a
        step, call `zero_grad`.
        """
        self._check_device()
        if gradients is None and (plan := _record.current()):
            plan.note_step(self._handle, map(_PARAMETER, self._named))
            return
        if callable(gradients):
            raise TypeError("step takes no closure: call backward, and then step")
        if _record.withheld and gradients in (None, self._gradients):
            _record.check_gradients(map(_PARAMETER, self._named))
        _core.trainer_update(self._handle, None if gradients is None else gradients._handle)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Clears the gradients of its own parameters, as `step` also does."""
        handles = self._gradients._handle, self._handle
        parameters = map(_PARAMETER, self._named)
        _record.clear_gradients(parameters, _core.clear_trainer_gradients, *handles)

    def restart(self) -> None:
        """Forgets the moments, and counts steps from 0. The settings and the average stay."""
        _core.trainer_restart(self._handle)

    @property
    def uses_average(self) -> bool:
        """Whether the moving average stands in for the weights. Meanwhile no step can be taken."""
        return _core.trainer_uses_average(self._handle)

    @uses_average.setter
    def uses_average(self, in_use: bool) -> None:
        self._check_device()
        _core.trainer_use_average(self._handle, in_use)

    @contextlib.contextmanager
    def averaged(self) -> Iterator[None]:
        """A context in which the parameters hold their moving average."""
        before, self.uses_average = self.uses_average, True
        try:
            yield
        finally:
            self.uses_average = before

    def note(self, key: str, value: object) -> None:
        """Notes a fact that a resumed run must share, such as a hash of its data; None withdraws it.

        `load` refuses a checkpoint that has another value for the key.
        """
        text = None if value is None else str(value)
        _core.trainer_set_note(self._handle, key, text)
        self._notes[key] = text

    def save(self, path: Path, generator: Generator | bool = True) -> None:
        """Saves a checkpoint, from which training goes on with the bits of an unbroken run.

        It has the weights, their gradients and frozen flags, the settings, the moments, and the
        default generator, or the one given, or none for False.
        """
        self._check_device()
        _core.trainer_save(self._handle, _random_of(generator), path)

    def load(self, source: Path | bytes, generator: Generator | bool = True) -> Self:
        """Restores all that `save` saved, from a file or its contents, or else changes nothing."""
        self._check_device()
        load = _core.trainer_load_bytes if isinstance(source, bytes) else _core.trainer_load
        load(self._handle, _random_of(generator), source)
        return self

    def __getstate__(self) -> tuple[Any, ...]:
        import tempfile  # which is slow to import

        with tempfile.TemporaryDirectory() as folder:
            self.save(path := os.path.join(folder, "checkpoint"), generator=False)
            with open(path, "rb") as file:
                contents = file.read()
        method, attributes = _core.trainer_method(self._handle), getattr(self, "__dict__", {})
        return self._named, method, self._piecewise, self._notes, contents, attributes

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        named, method, piecewise, notes, contents, attributes = state
        Optimizer.__init__(self, named, method, attributes, {"piecewise": piecewise})
        for key, value in notes.items():
            self.note(key, value)
        self.load(contents, generator=False)

    def __repr__(self) -> str:
        names = [name for name in dir(self) if isinstance(getattr(type(self), name, 0), _Setting)]
        shown = [name for name in names if "_" not in name or name == "clip_norm"]
        values = [f"{name}={getattr(self, name):g}" for name in shown if hasattr(self, name)]
        return f"{type(self).__name__}({', '.join(values)})"


_hints.explain_attributes(Optimizer, _hints.OPTIMIZER)


def _random_of(generator: Generator | bool) -> _core.Handle | None:
    return handle_of(None if generator is True else generator) if generator else None


class SGD(Optimizer):
    """w -= lr g. With a momentum, it is `Momentum`'s rule."""

    __slots__ = ()
    momentum = _Setting(_BETA1, "The share of a step that the next one keeps.")

    def __init__(
        self, params: Trained, lr: float = 1e-3, momentum: float = 0, **settings: Unpack[Settings]
    ) -> None:
        own = {"lr": lr, "momentum": momentum} if momentum else {"lr": lr}
        super().__init__(params, _MOMENTUM if momentum else _SGD, own, settings)


class CyclicalSGD(Optimizer):
    """SGD whose rate goes from `lr` to `peak_lr`, 0.1 by default, and back."""

    __slots__ = ()

    def __init__(self, params: Trained, lr: float = 0.01, **settings: Unpack[Settings]) -> None:
        super().__init__(params, _CYCLICAL_SGD, {"lr": lr}, settings)


class Momentum(Optimizer):
    """m = momentum m - lr g; w += m."""

    __slots__ = ()
    momentum = SGD.momentum

    def __init__(
        self, params: Trained, lr: float = 0.01, momentum: float = 0.9, **settings: Unpack[Settings]
    ) -> None:
        super().__init__(params, _MOMENTUM, {"lr": lr, "momentum": momentum}, settings)


class Adagrad(Optimizer):
    """v += g^2; w -= lr g / sqrt(v + eps^2)."""

    __slots__ = ()
    eps = _RootEpsilon(_EPSILON, "The least that a gradient is divided by.")

    def __init__(
        self, params: Trained, lr: float = 0.01, *, eps: float = 1e-10, **settings: Unpack[Settings]
    ) -> None:
        super().__init__(params, _ADAGRAD, {"lr": lr, "eps": eps}, settings)


class RMSprop(Optimizer):
    """v = alpha v + (1 - alpha) g^2; w -= lr g / sqrt(v + eps^2)."""

    __slots__ = ()
    alpha = _Setting(_BETA2, "The decay of the gradients' mean square.")
    eps = _RootEpsilon(_EPSILON, "The least that a gradient is divided by.")

    def __init__(
        self,
        params: Trained,
        lr: float = 0.01,
        alpha: float = 0.99,
        eps: float = 1e-8,
        **settings: Unpack[Settings],
    ) -> None:
        super().__init__(params, _RMSPROP, {"lr": lr, "alpha": alpha, "eps": eps}, settings)


class Adadelta(Optimizer):
    """Zeiler's method, which has no rate."""

    __slots__ = ()
    rho = _Setting(_BETA2, "The decay of both mean squares.")
    eps = _Setting(_EPSILON, "What is added under both roots.")

    def __init__(
        self, params: Trained, *, rho: float = 0.9, eps: float = 1e-6, **settings: Unpack[Settings]
    ) -> None:
        super().__init__(params, _ADADELTA, {"rho": rho, "eps": eps}, settings)


class _Adaptive(Optimizer):
    __slots__ = ()
    beta1 = _Setting(_BETA1, "The decay of the gradients' mean.")
    beta2 = _Setting(_BETA2, "The decay of their mean square.")
    eps = _Setting(_EPSILON, "What is added to the root.")

    @property
    def betas(self) -> tuple[float, float]:
        """`beta1` and `beta2`."""
        return self.beta1, self.beta2

    @betas.setter
    def betas(self, betas: tuple[float, float]) -> None:
        self.beta1, self.beta2 = betas


class Adam(_Adaptive):
    """Adam. Its eps is added to the root before the bias is corrected, as in DyNet."""

    __slots__ = ()

    def __init__(
        self,
        params: Trained,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        *,
        amsgrad: bool = False,
        **settings: Unpack[Settings],
    ) -> None:
        own = {"lr": lr, "betas": betas, "eps": eps}
        super().__init__(params, _AMSGRAD if amsgrad else _ADAM, own, settings)


class AMSGrad(_Adaptive):
    """Adam, with the largest mean square so far under the root."""

    __slots__ = ()

    def __init__(
        self,
        params: Trained,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        **settings: Unpack[Settings],
    ) -> None:
        super().__init__(params, _AMSGRAD, {"lr": lr, "betas": betas, "eps": eps}, settings)


class AdamW(_Adaptive):
    """PyTorch's AdamW: w *= 1 - lr weight_decay, and then Adam's step."""

    __slots__ = ()
    weight_decay = _Setting(_WEIGHT_DECAY, "The same as `decay`.")

    def __init__(
        self,
        params: Trained,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
        **settings: Unpack[Settings],
    ) -> None:
        own = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        super().__init__(params, _ADAMW, own, settings)


class ExponentiatedGradient(Optimizer):
    """For distributions: m as in `Momentum`; w = softmax(log w + m), or that for each entry."""

    __slots__ = ()
    momentum = SGD.momentum

    def __init__(
        self, params: Trained, lr: float = 0.1, momentum: float = 0.9, **settings: Unpack[Settings]
    ) -> None:
        own = {"lr": lr, "momentum": momentum}
        super().__init__(params, _EXPONENTIATED_GRADIENT, own, settings)


# fmt: off
__all__ = [  # noqa: RUF022
    "Optimizer", "Settings", "SGD", "CyclicalSGD", "Momentum", "Adagrad", "RMSprop", "Adadelta",
    "Adam", "AMSGrad", "AdamW", "ExponentiatedGradient",
]
# fmt: on
