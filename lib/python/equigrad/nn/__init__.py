"""Modules and layers. docs/layers.md gives the layers' equations."""

from .._parameter import Parameter
from . import init
from ._attention import MultiheadAttention
from ._layers import (
    GELU,
    Conv,
    Dropout,
    Embedding,
    Identity,
    LayerNorm,
    Linear,
    ReLU,
    RMSNorm,
    Sigmoid,
    SiLU,
    Tanh,
)
from ._module import Module, ModuleList, Sequential
from ._recurrent import GRU, LSTM, RNN, State, TreeLSTM

# fmt: off
__all__ = [  # noqa: RUF022
    "Module", "ModuleList", "Parameter", "Sequential", "init",
    "Conv", "Dropout", "Embedding", "LayerNorm", "Linear", "MultiheadAttention", "RMSNorm",
    "GRU", "LSTM", "RNN", "State", "TreeLSTM",
    "GELU", "Identity", "ReLU", "SiLU", "Sigmoid", "Tanh",
]
# fmt: on
