"""Modules and layers. docs/layers.md gives the layers' equations."""

import typing as _typing

from .. import _hints
from .._parameter import Buffer, Parameter
from . import init
from ._attention import MultiheadAttention
from ._layers import (
    GELU,
    Conv,
    Dropout,
    Embedding,
    Flatten,
    Identity,
    Linear,
    ReLU,
    Sigmoid,
    SiLU,
    Tanh,
)
from ._module import Module, ModuleList, Sequential
from ._norms import BatchNorm, LayerNorm, RMSNorm
from ._recurrent import GRU, LSTM, RNN, State, TreeLSTM

# fmt: off
__all__ = [  # noqa: RUF022
    "Buffer", "Module", "ModuleList", "Parameter", "Sequential", "init",
    "Conv", "Dropout", "Embedding", "Flatten", "Linear", "MultiheadAttention",
    "BatchNorm", "LayerNorm", "RMSNorm",
    "GRU", "LSTM", "RNN", "State", "TreeLSTM",
    "GELU", "Identity", "ReLU", "SiLU", "Sigmoid", "Tanh",
]
# fmt: on
_hints.publish_classes(globals())
Buffer.__module__ = __name__

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise _hints.missing("module 'equigrad.nn'", name, _hints.NN)
