"""Errors that say what to write in place of PyTorch's spellings, and the public names of classes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_KEYWORDS = {
    "dim": "axis=",
    "dims": "axis=",
    "keepdim": "keepdims=",
    "start_dim": "start=",
    "end_dim": "end=",
    "unbiased": "correction=1",
    "ddof": "correction=",
    "reduction": "sum or mean of the result, which has a loss for each label,",
}


def _table(hints: Mapping[str, str]) -> dict[str, str]:
    return {name: hint for names, hint in hints.items() for name in names.split()}


TENSOR = _table(
    {
        "view view_as": "use reshape",
        "float double": "use astype(eg.float32)",
        "half bfloat16 long int bool type type_as": "use astype, as in astype(eg.int64)",
        "cpu cuda": 'use to("cpu") or to("cuda"); numpy() works on any device',
        "clone copy contiguous": "a tensor never changes, so use it as it is",
        "dim": "use ndim",
        "numel": "use size",
        "t": "use T",
        "ravel": "use flatten",
        "clamp": "use clip",
        "pow": "use **",
        "mm bmm matmul dot": "use @",
        "eq": "use ==",
        "norm": "use eg.l2_norm",
        "expand expand_as": "use eg.broadcast_to",
        "repeat": "use eg.tile for PyTorch's, or eg.repeat for NumPy's",
        "chunk split": "use eg.split, which takes the number of parts",
        "gather": "use eg.take_along_axis",
        "topk": "use eg.top_indices",
        "masked_fill masked_fill_": "use eg.where(mask, value, x)",
        "values indices": "max and min give only the values; argmax and argmin give the indices",
        "data": "use detach()",
        "grad requires_grad requires_grad_": "use eg.grad(loss, x), or make it an eg.Parameter",
        "add_ sub_ mul_ div_ zero_ fill_ copy_ clamp_ normal_ uniform_": (
            "a tensor never changes; a Parameter has assign, and its grad can be set"
        ),
    }
)
MODULE = _table(
    {
        "cpu cuda": 'use to("cpu") or to("cuda")',
        "register_buffer": "set an attribute to an nn.Buffer",
        "register_parameter add_module": "set an attribute",
    }
)
OPTIMIZER = _table(
    {
        "state_dict load_state_dict": "use save(path) and load(path), or pickle",
        "param_groups": "settings are attributes, as in optimizer.lr = 0.01",
    }
)
PACKAGE = _table(
    {
        "array as_tensor from_numpy": "use tensor or asarray",
        "cat hstack vstack": "use concat",
        "randn randn_like": "use random_normal, which takes the shape as one tuple",
        "rand rand_like": "use random_uniform, which takes the shape as one tuple",
        "randint randperm": "draw with NumPy, whose arrays serve as indices",
        "multinomial": "use sample, which takes logits",
        "clamp": "use clip",
        "power": "use pow",
        "gather": "use take_along_axis",
        "topk": "use top_indices",
        "unsqueeze": "use expand_dims",
        "mm bmm": "use matmul",
        "norm linalg": "use l2_norm, inverse, det or logdet",
        "leaky_relu": "use maximum(x, slope * x)",
        "allclose": "NumPy's takes tensors",
        "autograd": "use grad, vjp or custom_gradient",
        "inference_mode": "use no_grad",
        "long": "use int64",
        "device cuda": "use Device and devices",
    }
)
NN = _table(
    {
        "Conv1d Conv2d Conv3d": "use Conv, whose channels are last, as in Conv(3, 16, (3, 3))",
        "BatchNorm1d BatchNorm2d BatchNorm3d": "use BatchNorm, whose channels are last",
        "MaxPool2d AvgPool2d": "Sequential takes functions, such as eg.max_pool or eg.average_pool",
        "functional Softmax LogSoftmax": "the ops are in equigrad itself, as eg.softmax is",
        "CrossEntropyLoss": "use eg.cross_entropy(scores, labels).mean()",
        "MSELoss": "use ((y - target) ** 2).mean()",
        "BCELoss BCEWithLogitsLoss": "use eg.binary_log_loss(eg.sigmoid(y), target), a sum",
        "ModuleDict ParameterDict ParameterList": "use a plain dict or list",
        "LSTMCell GRUCell RNNCell": "use the step method of LSTM, GRU or RNN",
        "utils": "to clip gradients, give the optimizer a clip_norm",
    }
)


def missing(owner: str, name: str, hints: Mapping[str, str]) -> AttributeError:
    hint = f": {hints[name]}" if name in hints else ""
    return AttributeError(f"{owner} has no attribute {name!r}{hint}")


class _Absent:
    """An attribute that only raises. A `__getattr__` would slow down all the others."""

    def __init__(self, name: str, hints: Mapping[str, str]) -> None:
        self.name, self.hints = name, hints

    def __get__(self, instance: object, owner: type) -> NoReturn:
        raise missing(f"{owner.__name__!r} object", self.name, self.hints)


class _Unsettable(_Absent):
    def __set__(self, instance: object, value: object) -> NoReturn:
        self.__get__(instance, type(instance))


def explain_attributes(cls: type, hints: Mapping[str, str]) -> None:
    for name in hints:
        kind = _Unsettable if name in ("grad", "requires_grad", "data") else _Absent
        setattr(cls, name, kind(name, hints))

    def names(self: object) -> list[str]:
        return [name for name in object.__dir__(self) if name not in hints or hasattr(self, name)]

    cls.__dir__ = names  # type: ignore[assignment, method-assign]


def explain_keywords(function: F) -> F:
    @functools.wraps(function)
    def explained(*args: Any, **keywords: Any) -> Any:
        if not keywords:
            return function(*args)
        if not _KEYWORDS.keys().isdisjoint(keywords):
            hints = [f"{_KEYWORDS[key]} for {key}=" for key in keywords if key in _KEYWORDS]
            raise TypeError(f"{function.__name__}: write {', and '.join(hints)}")
        return function(*args, **keywords)

    return cast(F, explained)


class Count(int):
    """A tensor's `size`, which in PyTorch is a method."""

    __slots__ = ()

    def __call__(self, *args: object, **keywords: object) -> NoReturn:
        raise TypeError("size is the number of elements, as in NumPy: write x.shape or x.shape[0]")

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


def publish_classes(namespace: Mapping[str, Any]) -> None:
    """Has tracebacks, reprs and pickles name a package's classes by their public paths."""
    for name in namespace["__all__"]:
        value = namespace[name]
        if isinstance(value, type) and value.__module__.startswith(namespace["__name__"] + "."):
            value.__module__ = namespace["__name__"]
