"""Attention and the ops around it, norms of rows, and softmax."""

from typing import Any

import numpy as np
from frame import array, bools, const, floats, graph, integers, node, op


def heads(queries: int = 3, keys: int = 3) -> list[Any]:
    return [floats(2, 4, queries, 6), floats(2, 2, keys, 6), floats(2, 2, keys, 5)]


past = [floats(2, 2, 4, 6), floats(2, 2, 4, 5)]
op("Attention", *heads(), is_causal=1)
op("Attention", *heads(2, 5), floats(4, 2, 5), is_causal=1, scale=0.3, name="from the top left")
op("Attention", *heads(), None, *past, outputs=3, is_causal=1, left_window_size=2, name="past")
op("Attention", *heads(), bools(2, 1, 3, 2), outputs="y _ _ p", qk_matmul_output_mode=3)
op("Attention", *heads(2, 5), None, None, None, [4, 1], right_window_size=1, name="lengths")
op("Attention", *heads(), floats(3, 3), softcap=1.5)
op("Attention", *heads(), scale=0.0)
op("Attention", floats(2, 3, 8), floats(2, 4, 4), floats(2, 4, 3), q_num_heads=2, kv_num_heads=1)
op("Attention", *heads(0), expected=[np.zeros((2, 4, 0, 5), np.float32)], name="no queries")
op("Attention", *heads(1, 0), expected=[np.zeros((2, 4, 1, 5), np.float32)], name="no keys")
op("Attention", *heads(), floats(5, 3, 3), refused="attn_mask has shape")
op("Attention", *heads(), None, past[0], refused="go together")
op("Attention", floats(1, 2, 7), floats(1, 2, 7), floats(1, 2, 7), refused="num_heads is 0")
op("Attention", floats(1, 3, 2, 6), *heads()[1:], refused="do not fit")

FLEX = "ai.onnx.preview.FlexAttention"
capped, squared = (
    graph([node("Tanh", "s", "t")], "s", "t"),
    graph([node("Mul", "p p", "r")], "p", "r"),
)
op(FLEX, *heads(), scale=0.5)
op(FLEX, *heads(), score_mod=capped, prob_mod=squared)
op(FLEX, *heads(), score_mod=graph([node("Flatten", "s", "t")], "s", "t"), refused="the shape")

op("RotaryEmbedding", floats(2, 3, 4, 6), floats(9, 3), floats(9, 3), integers(2, 4, high=8))
op(
    "RotaryEmbedding",
    *(floats(2, 3, 12), floats(2, 3, 2), floats(2, 3, 2)),
    num_heads=2,
    rotary_embedding_dim=4,
    interleaved=1,
)
op("RotaryEmbedding", floats(1, 1, 2, 6), floats(1, 2, 2), floats(1, 2, 2), refused="6 elements")

tokens = [floats(2, 3, 8), floats(2, 3, 4, low=-1, high=1), floats(2, 3, 6)]
gates = [floats(2, 2, 2, 3), floats(2, 3, 4, high=0), floats(2, 3, 1, low=0, high=1)]
op("LinearAttention", *tokens, *gates, outputs=3, q_num_heads=4, kv_num_heads=2)
op(
    "LinearAttention",
    *(floats(1, 2, 3), floats(1, 2, 3), floats(1, 2, 4)),
    outputs=2,
    q_num_heads=1,
    kv_num_heads=1,
    v_num_heads=2,
    update_rule="linear",
)
op("LinearAttention", *tokens, outputs=2, q_num_heads=4, kv_num_heads=2, refused="take decay")

op("GroupedMatMul", floats(4, 3), floats(2, 3, 5), integers(4, 2, high=1), floats(2, 5))
op("GroupedMatMul", floats(1, 3), floats(4, 5, 3), [[3, 1]], transB=1)

op("LayerNormalization", floats(2, 3, 5), const(floats(5)), const(floats(5)))
op("LayerNormalization", floats(2, 3, 5), floats(5), outputs=3, axis=1, epsilon=0.1)
op("LayerNormalization", floats(2, 3), floats(2, 3), floats(3), name="gain by row")
op("LayerNormalization", floats(2, 3), floats(4), refused="does not broadcast")
op("RMSNormalization", floats(2, 3, 5), floats(3, 5), axis=-2)
op("RMSNormalization", floats(2, 5), floats(1))
op("LpNormalization", floats(3, 4), axis=0, p=1)
op("LpNormalization", [[0.0, 0.0], [3.0, 4.0]], expected=[[[0, 0], [0.6, 0.8]]], gradient=False)
op("MeanVarianceNormalization", floats(2, 3, 2, 2))
op("MeanVarianceNormalization", floats(3, 4), axes=[1], opset=13)

x = floats(2, 3, 4)
flat = np.exp(x) / np.exp(x).sum((1, 2), keepdims=True)
op("Softmax", x, axis=1)
op("Softmax", x, opset=11, expected=[flat])
op("LogSoftmax", x)
op("LogSoftmax", x, opset=11, expected=[np.log(flat)])
op("Hardmax", x, axis=0)
op("Hardmax", x, opset=11, expected=[array(x == x.max((1, 2), keepdims=True), np.float32)])
op("Softmax", [[-np.inf, -np.inf], [0.0, -np.inf]], gradient=False, name="infinities")
op("Softmax", floats(2, 0), expected=[np.zeros((2, 0), np.float32)])
op("Softmax", x, axis=3, refused="axis")
