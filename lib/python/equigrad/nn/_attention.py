"""Multi-head attention, as a layer."""

from __future__ import annotations

import numpy as np

from .. import _core
from .._conversion import asarray
from .._device import DeviceLike
from .._parameter import Origin
from .._tensor import Operand, Tensor
from ..ops.random import Generator
from ..ops.sequences import as_batch, check_mask, from_batch
from ._sealed import Sealed, check_positive, settings_text


class MultiheadAttention(Sealed):
    """Attention between the linear layers "query", "key", "value" and "output".

    If `causal`, the last query sees all the memory, the one before all but the last, and so on.
    `dropout` acts on the weights of the softmax.
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        causal: bool = False,
        memory_dim: int | None = None,
        generator: Generator | None = None,
        device: DeviceLike = None,
    ) -> None:
        check_positive(memory_dim=memory_dim)
        self.embed_dim, self.num_heads = embed_dim, num_heads
        options = dropout, causal, bias, memory_dim or 0
        origin = Origin.new("new_attention", device, embed_dim, num_heads, *options)
        text = settings_text(
            embed_dim, num_heads, dropout=dropout, causal=causal, memory_dim=memory_dim
        )
        super().__init__(origin, dropout > 0, generator, text)

    def forward(
        self, x: Operand, memory: Operand | None = None, *, mask: Operand | None = None
    ) -> Tensor:
        """Queries (..., T, embed_dim) attend to a memory (..., S, memory_dim), or to themselves.

        The mask holds bools, is true where a query may look, and broadcasts to (..., heads, T, S).
        """
        origin = self._origin
        x = x if isinstance(x, Tensor) else asarray(x, device=origin.device)
        given = [x if memory is None else memory, mask]
        memory, mask = (
            each if each is None or isinstance(each, Tensor) else asarray(each, device=x.device)
            for each in given
        )
        assert memory is not None
        check_mask(mask)
        leading = x.shape[:-2]
        if memory is not x or mask is not None:
            masks = () if mask is None else mask.shape[:-3]
            leading = np.broadcast_shapes(leading, memory.shape[:-2], masks)
        if leading:
            queries = as_batch(x, leading, 2)
            x, memory = queries, queries if memory is x else as_batch(memory, leading, 2)
            mask = None if mask is None else as_batch(mask, leading, 3)
        y = _core.attention(origin.device, origin.handle, x, memory, mask, self._random())
        return from_batch(y, leading, 2) if leading else y
