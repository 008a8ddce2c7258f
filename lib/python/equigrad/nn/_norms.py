"""The layers that normalise."""

from __future__ import annotations

from .. import _core, ops
from .._conversion import asarray
from .._device import DeviceLike
from .._parameter import ONES, ZEROS, Buffer, Init, Origin, Parameter
from .._tensor import Operand, Shape, Tensor
from ._module import Module


def _fitting(x: Operand, weight: Tensor) -> Tensor:
    """The ops would broadcast an axis of size 1, such as the wrong axis of an image."""
    x, shape = x if isinstance(x, Tensor) else asarray(x, device=weight.device), weight.shape
    if x.shape[x.ndim - len(shape) :] != shape:
        raise ValueError(f"x has shape {x.shape}, but must end in {shape}")
    return x


class LayerNorm(Module):
    """`equigrad.layer_norm` over the last axis."""

    def __init__(
        self,
        width: int,
        eps: float = 1e-5,
        *,
        bias: bool = True,
        init: Init = ONES,
        device: DeviceLike = None,
    ) -> None:
        if eps == 0:
            raise ValueError("eps must be positive")
        self.eps = eps
        origin = Origin.new("new_layer_norm", device, width, eps, bias, init=init)
        self.weight = origin.parameter(0)
        self.bias = origin.parameter(1) if bias else None

    def forward(self, x: Operand) -> Tensor:
        bias = 0.0 if self.bias is None else self.bias
        return _core.layer_norm(_fitting(x, self.weight), self.weight, bias, self.eps)

    def extra_repr(self) -> str:
        return f"{len(self.weight)}, eps={self.eps}"


class RMSNorm(Module):
    """`equigrad.rms_norm` over the last axes, which have this shape."""

    def __init__(self, shape: Shape, eps: float = 1e-6, *, device: DeviceLike = None) -> None:
        self.eps = eps
        self.weight = Parameter(shape=shape, init=ONES, device=device)

    def forward(self, x: Operand) -> Tensor:
        return _core.rms_norm(_fitting(x, self.weight), self.weight, self.eps)

    def extra_repr(self) -> str:
        return ", ".join([*map(str, self.weight.shape), f"eps={self.eps}"])


class BatchNorm(Module):
    """PyTorch's batch normalisation, but the channels are the last axis.

    In training it uses the statistics of all the other axes, and moves `running_mean` and
    `running_var` towards those by the share `momentum`. After `eval` it uses the running ones.
    """

    def __init__(
        self, channels: int, eps: float = 1e-5, momentum: float = 0.1, *, device: DeviceLike = None
    ) -> None:
        if not 0 <= momentum <= 1:
            raise ValueError(f"momentum is {momentum}, but must be from 0 to 1")
        self.eps, self.momentum = eps, momentum
        self.weight = Parameter(shape=channels, init=ONES, device=device)
        self.bias = Parameter(shape=channels, init=ZEROS, device=device)
        self.running_mean = Buffer(shape=channels, init=ZEROS, device=device)
        self.running_var = Buffer(shape=channels, init=ONES, device=device)

    def forward(self, x: Operand) -> Tensor:
        x = _fitting(x, self.weight)
        running = self.running_mean, self.running_var
        if not self.training:
            return ops.batch_norm(x, self.weight, self.bias, *running, self.eps)
        count = x.size // len(self.weight)
        if count < 2:
            raise ValueError(f"training needs 2 or more values a channel, not shape {x.shape}")
        mean, variance = ops.batch_statistics(x)
        targets = mean, variance * (count / (count - 1))
        moved = [old + self.momentum * (new - old) for old, new in zip(running, targets)]
        for buffer, value in zip(running, moved, strict=True):
            buffer.assign(value)
        return ops.batch_norm(x, self.weight, self.bias, mean, variance, self.eps)

    def extra_repr(self) -> str:
        return f"{len(self.weight)}, eps={self.eps}, momentum={self.momentum}"
