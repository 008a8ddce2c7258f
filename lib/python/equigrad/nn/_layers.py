"""The layers that map one tensor to another. Their parameters may be replaced, or tied."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from .. import _core, ops
from .._device import DeviceLike
from .._parameter import GLOROT, ZEROS, Init, Origin, Parameter
from .._tensor import Axes, Operand, Shape, Tensor
from ..ops.images import NamedPadding, Padding
from ..ops.random import Generator
from . import init as initialisers
from ._module import Module


class Linear(Module):
    """x weight^T + bias along the last axis. The weight, (out, in), starts as Glorot's."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        init: Init = GLOROT,
        device: DeviceLike = None,
    ) -> None:
        self.in_features, self.out_features = in_features, out_features
        origin = Origin.new("new_linear", device, in_features, out_features, bias, init=init)
        self.weight = origin.parameter(0)
        self.bias = origin.parameter(1) if bias else None

    def forward(self, x: Operand) -> Tensor:
        return _core.linear(x, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"{self.in_features}, {self.out_features}{', bias=False' * (self.bias is None)}"


class Embedding(Module):
    """A vector for each index. Only the entries that were read have a gradient, and are updated."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        *,
        init: Init = GLOROT,
        device: DeviceLike = None,
    ) -> None:
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        origin = Origin.new("new_embedding", device, num_embeddings, embedding_dim, init=init)
        self.weight = origin.parameter(0)

    def forward(self, indices: Operand) -> Tensor:
        return _core.lookup(self.weight, indices)

    def extra_repr(self) -> str:
        return ", ".join(map(str, self.weight.shape))


class Conv(Module):
    """`equigrad.conv` of (..., space..., channels), with a kernel size for each of 1 to 3 axes.

    The weight is (taps..., in / groups, out), and starts as Glorot's.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sequence[int],
        stride: Shape = 1,
        padding: Padding | NamedPadding = 0,
        dilation: Shape = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        init: Init | None = None,
        device: DeviceLike = None,
    ) -> None:
        if not isinstance(kernel_size, Sequence) or not 1 <= len(kernel_size) <= 3:
            raise ValueError(f"kernel_size is {kernel_size}, but needs 1 to 3 sizes, as in (3, 3)")
        if min(in_channels, out_channels, groups, *kernel_size) < 1:
            raise ValueError("the channels, the groups and the kernel's sizes must be 1 or more")
        if in_channels % groups or out_channels % groups:
            raise ValueError(f"{groups} groups do not divide {in_channels} and {out_channels}")
        self.stride, self.padding, self.dilation, self.groups = stride, padding, dilation, groups
        shape = (*kernel_size, in_channels // groups, out_channels)
        if init is None and len(kernel_size) != 2:  # the library's rule knows filters by their rank
            limit = math.sqrt(6 / (math.prod(kernel_size) * sum(shape[-2:])))
            init = initialisers.uniform(-limit, limit)
        self.weight = Parameter(shape=shape, init=init, device=device)
        self.bias = Parameter(shape=out_channels, init=ZEROS, device=device) if bias else None

    def forward(self, x: Operand) -> Tensor:
        options = self.stride, self.padding, self.dilation, self.groups
        return ops.conv(x, self.weight, self.bias, *options)

    def extra_repr(self) -> str:
        *taps, inputs, outputs = self.weight.shape
        sizes = f"{inputs * self.groups}, {outputs}, {tuple(taps)}"
        return f"{sizes}, stride={self.stride}, padding={self.padding}"


class Dropout(Module):
    """`equigrad.dropout` in training, and nothing after `eval`."""

    def __init__(
        self, p: float = 0.5, *, shared: Axes = (), generator: Generator | None = None
    ) -> None:
        if not 0 <= p <= 1:
            raise ValueError(f"p is {p}, but must be from 0 to 1")
        self.p, self.shared, self.generator = p, shared, generator

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.p == 0:
            return x
        return ops.dropout(x, self.p, shared=self.shared, generator=self.generator)

    def extra_repr(self) -> str:
        return str(self.p)


class Identity(Module):
    """Gives its input back."""

    def forward(self, x: Any) -> Any:
        return x


class Flatten(Module):
    """`equigrad.flatten`, by default of all axes but the first."""

    def __init__(self, start: int = 1, end: int = -1) -> None:
        self.start, self.end = start, end

    def forward(self, x: Operand) -> Tensor:
        return ops.flatten(x, self.start, self.end)


class ReLU(Module):
    """See `equigrad.relu`."""

    def forward(self, x: Operand) -> Tensor:
        return _core.relu(x)


class GELU(Module):
    """See `equigrad.gelu`."""

    def forward(self, x: Operand) -> Tensor:
        return _core.gelu(x)


class SiLU(Module):
    """See `equigrad.silu`."""

    def forward(self, x: Operand) -> Tensor:
        return ops.silu(x)


class Sigmoid(Module):
    """See `equigrad.sigmoid`."""

    def forward(self, x: Operand) -> Tensor:
        return _core.sigmoid(x)


class Tanh(Module):
    """See `equigrad.tanh`."""

    def forward(self, x: Operand) -> Tensor:
        return _core.tanh(x)
