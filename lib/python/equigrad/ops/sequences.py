"""Attention, rotary embedding, and the steps of an LSTM."""

from __future__ import annotations

import math

import numpy as np

from .. import _core
from .._conversion import beside
from .._device import DeviceLike, as_device
from .._tensor import Operand, Tensor


def as_batch(x: Tensor, leading: tuple[int, ...], rank: int) -> Tensor:
    """Makes the axes before the last `rank` the library's batch, once they are `leading`."""
    item = x.shape[max(x.ndim - rank, 0) :]
    if math.prod(x.shape[: x.ndim - len(item)]) == 1:
        return _core.reshape(x, item)
    return _core.reshape_to_batch(_core.broadcast(x, leading + item), item, math.prod(leading))


def from_batch(y: Tensor, leading: tuple[int, ...], rank: int) -> Tensor:
    """Undoes `as_batch` for a result."""
    shape = leading + y.shape[y.ndim - rank :]
    return _core.constant(y.device, shape, 0) if 0 in shape else _core.reshape(y, shape)


def check_mask(mask: Tensor | None) -> None:
    """An additive mask, of 0 and -inf, would hide just the pairs that it means to show."""
    if mask is not None and not mask.dtype.is_integer:
        raise TypeError(f"the mask holds {mask.dtype}, but must be true where a query may look")


def attend(
    q: Operand,
    k: Operand,
    v: Operand,
    *,
    scale: float | None = None,
    causal: bool = False,
    window: int | None = None,
    mask: Operand | None = None,
    bias: Operand | None = None,
) -> Tensor:
    """softmax(scale q k^T + bias) v for each head, in memory that is linear in the tokens.

    q is (..., T, H, D), k is (..., S, G, D) and v is (..., S, G, E), where G divides H. They give
    (..., T, H, E). The mask, which is false for a hidden pair, and the bias broadcast to
    (..., H, T, S). The scale is 1 / sqrt(D) by default. If `causal`, the last query sees all keys,
    the one before all but the last, and so on; with a `window`, only the latest so many of those.
    """
    if scale == 0 or window == 0:
        raise ValueError("attend: neither the scale nor the window may be 0")
    given = q, k, v, mask, bias
    operands = [None if x is None else beside(x, *given) for x in given]
    check_mask(operands[3])
    leading = np.broadcast_shapes(*(x.shape[:-3] for x in operands if x is not None))
    if leading:
        operands = [None if x is None else as_batch(x, leading, 3) for x in operands]
    y = _core.attend(*operands[:3], scale or 0, causal, window or 0, *operands[3:])
    return from_batch(y, leading, 3) if leading else y


def rotary_frequencies(size: int, base: float = 10000.0, *, device: DeviceLike = None) -> Tensor:
    """The size / 2 frequencies 1 / base ** (2 i / size), rounded as Hugging Face rounds them."""
    return _core.rotary_frequencies(as_device(device), size, base)


def rotary_table(positions: Operand, frequencies: Operand) -> Tensor:
    """The cosines and sines of each position times each frequency: (..., tokens, 2, pairs)."""
    return _core.rotary_table(positions, frequencies)


def rotary(x: Operand, table: Operand, *, interleaved: bool = False) -> Tensor:
    """Turns pairs of x, (..., tokens, heads, size), by the table: from its halves, or neighbours."""
    return _core.rotary(x, table, interleaved)


def lstm_gates(
    x: Operand, h: Operand, input_weight: Operand, state_weight: Operand, bias: Operand
) -> Tensor:
    """The gates i, f, o and g along the last axis, with a forget bias of 1."""
    return _core.lstm_gates(x, h, input_weight, state_weight, bias)


def lstm_cell(cell: Operand, gates: Operand) -> Tensor:
    """The next cell, i g + f cell."""
    return _core.lstm_cell(cell, gates)


def lstm_output(cell: Operand, gates: Operand) -> Tensor:
    """The output, o tanh(cell)."""
    return _core.lstm_output(cell, gates)


def lstm_fused_cell(cell: Operand, sums: Operand, forget_bias: float = 1.0) -> Tensor:
    """The next cell, straight from the gates' sums."""
    return _core.lstm_fused_cell(cell, sums, forget_bias)


def lstm_fused_output(cell: Operand, sums: Operand) -> Tensor:
    """The output, straight from the gates' sums."""
    return _core.lstm_fused_output(cell, sums)
