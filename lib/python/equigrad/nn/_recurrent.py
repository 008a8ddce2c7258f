"""Recurrent layers over sequences and trees, with DyNet's equations."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from .. import _core, ops
from .._conversion import asarray
from .._device import DeviceLike
from .._parameter import Origin
from .._tensor import Operand, Tensor
from ..ops.random import Generator, default_generator
from ._sealed import Sealed, check_positive, settings_text

_SIMPLE_RNN, _GRU, _LSTM = range(3)


class State(tuple[Any, ...]):
    """A layer's state: the h and the c of each of its levels in turn, from the bottom up.

    None counts as zeros, and only an LSTM has a c. A state never changes, so several steps can go
    on from one. It also carries its sequence's dropout masks.
    """

    __slots__ = ()

    # A getter that is written in Python would cost as much as a small op.
    if TYPE_CHECKING:
        h: Tensor
        c: Tensor
    else:
        h = property(operator.itemgetter(-2), doc="The top level's output.")
        c = property(operator.itemgetter(-1), doc="The top level's cell.")

    def detach(self) -> State:
        """The same values with no history, and with no masks, so the next step draws new ones."""
        return State(None if part is None else part.detach() for part in self)


class _MaskedState(State):
    masks: tuple[Tensor | None, ...]


class _Recurrent(Sealed):
    _kind: int

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        *,
        batch_first: bool = False,
        dropout: float = 0.0,
        state_dropout: float = 0.0,
        generator: Generator | None = None,
        device: DeviceLike = None,
        _form: tuple[bool, bool, float | None] = (False, False, None),
    ) -> None:
        check_positive(num_layers=num_layers)
        self.input_size, self.hidden_size, self.num_layers = input_size, hidden_size, num_layers
        self.batch_first = batch_first
        sizes = input_size, hidden_size, num_layers
        origin = Origin.new("new_rnn", device, self._kind, *sizes, dropout, state_dropout, *_form)
        text = settings_text(
            *sizes,
            batch_first=batch_first,
            dropout=dropout,
            state_dropout=state_dropout,
            coupled=_form[0],
            layer_norm=_form[1],
        )
        super().__init__(origin, dropout > 0 or state_dropout > 0, generator, text)

    def step(self, x: Operand, state: Sequence[Any] | None = None) -> tuple[Tensor, State]:
        """The output for one input, (..., input_size), and the next state. None starts at zeros."""
        origin, masks = self._origin, getattr(state, "masks", None)
        if isinstance(state, list):
            state = tuple(state)
        y, parts, masks = _core.rnn_step(
            origin.device, origin.handle, x, state, masks, self._random()
        )
        if masks is None:
            return y, State(parts)
        following = _MaskedState(parts)
        following.masks = masks
        return y, following

    def _unstacked(self, state: Any) -> State | None:
        if state is None or isinstance(state, State):
            return state
        if self._kind == _LSTM and not (isinstance(state, (tuple, list)) and len(state) == 2):
            raise TypeError("an LSTM's state is a pair, (h, c)")
        stacks = [self._tensor(part) for part in (state if self._kind == _LSTM else [state])]
        for stack in stacks:
            if stack.ndim < 2 or len(stack) != self.num_layers:
                wanted = f"({self.num_layers}, ..., {self.hidden_size})"
                raise ValueError(f"the state has shape {stack.shape}, but must have {wanted}")
        cells: Iterable[Any] = stacks[1] if self._kind == _LSTM else [None] * self.num_layers
        return State(part for pair in zip(stacks[0], cells, strict=True) for part in pair)

    def _tensor(self, x: Operand) -> Tensor:
        return x if isinstance(x, Tensor) else asarray(x, device=self._origin.device)

    def forward(self, x: Operand, state: Any = None) -> tuple[Tensor, Any]:
        """The outputs for a sequence, (time, ..., input_size), and the last state, as in PyTorch.

        With `batch_first`, time is the axis before the last. The state is h, or (h, c) for an LSTM,
        each in the shape (num_layers, ..., hidden_size).
        """
        x = self._tensor(x)
        axis = x.ndim - 2 if self.batch_first else 0
        if x.ndim < 2 or x.shape[axis] == 0:
            raise ValueError(f"x has shape {x.shape}, but needs an axis of at least one time step")
        state, outputs = self._unstacked(state), []
        for time in range(x.shape[axis]):
            y, state = self.step(x[(slice(None),) * axis + (time,)], state)
            outputs.append(y)
        h = ops.stack(state[::2])
        return ops.stack(outputs, axis), (h, ops.stack(state[1::2])) if self._kind == _LSTM else h


class RNN(_Recurrent):
    """Elman's cell, tanh(W x + U h + b), in a stack of up to 8.

    `dropout` acts on each level's input, and `state_dropout` on h, with one mask for a sequence.
    """

    _kind = _SIMPLE_RNN


class GRU(_Recurrent):
    """The gated recurrent unit, whose reset acts before the product, unlike PyTorch's.

    Its `dropout` is drawn at each step, and acts on the output too.
    """

    _kind = _GRU


class LSTM(_Recurrent):
    """The LSTM, with the options of `RNN`. The forget bias, 1 by default, is added at run time.

    The `coupled` form has peepholes, and forgets what its input gate lets in.
    """

    _kind = _LSTM

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        *,
        batch_first: bool = False,
        dropout: float = 0.0,
        state_dropout: float = 0.0,
        coupled: bool = False,
        layer_norm: bool = False,
        forget_bias: float | None = None,
        generator: Generator | None = None,
        device: DeviceLike = None,
    ) -> None:
        super().__init__(
            input_size,
            hidden_size,
            num_layers,
            batch_first=batch_first,
            dropout=dropout,
            state_dropout=state_dropout,
            generator=generator,
            device=device,
            _form=(coupled, layer_norm, forget_bias),
        )


class TreeLSTM(Sealed):
    """The N-ary Tree-LSTM. Children beyond the `arity` share the last one's weights.

    Without `peepholes` the gates do not see the children's cells, which halves the work. `dropout`
    acts on each level's input.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        *,
        arity: int = 2,
        peepholes: bool = True,
        dropout: float = 0.0,
        generator: Generator | None = None,
        device: DeviceLike = None,
    ) -> None:
        check_positive(num_layers=num_layers, arity=arity)
        self.input_size, self.hidden_size, self.num_layers = input_size, hidden_size, num_layers
        sizes = input_size, hidden_size, num_layers
        origin = Origin.new("new_tree_lstm", device, *sizes, dropout, peepholes, arity)
        text = settings_text(*sizes, arity=arity, peepholes=peepholes, dropout=dropout)
        super().__init__(origin, dropout > 0, generator, text)

    def forward(self, x: Operand | None = None, children: Iterable[State] = ()) -> State:
        """A node's state, from its input and its children's states. Only a leaf needs an input."""
        origin, drops = self._origin, self._drops and self.training
        random = (self.generator or default_generator)._handle if drops else None
        return State(_core.tree_lstm_step(origin.device, origin.handle, x, tuple(children), random))
