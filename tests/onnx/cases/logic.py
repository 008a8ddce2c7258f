"""Comparisons, logic, bits and casts."""

import numpy as np
from frame import array, bfloat16, bools, const, floats, integers, model, node, op
from onnx import TensorProto

EDGES = [0.0, -0.0, 1.5, float("nan"), float("inf"), float("-inf")]

for name in ["Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"]:
    op(name, array(EDGES, np.float32)[:, None], EDGES)
    op(name, [[2**53], [2**53 + 1], [-(2**63)]], [2**53, 2**32, -1])
op("Equal", bools(4), bools(4))
for name in ["And", "Or", "Xor"]:
    op(name, [[False], [True]], [False, True])
op("Not", bools(4))
for name in ["BitwiseAnd", "BitwiseOr", "BitwiseXor"]:
    op(name, integers(4, low=-(2**62), high=2**62), integers(4, low=-(2**62), high=2**62))
op("BitwiseNot", integers(4, high=255, dtype=np.uint8))
for direction in "LEFT", "RIGHT":
    op("BitShift", array([255, 129, 3], np.uint8), array([1, 7, 8], np.uint8), direction=direction)
op("BitShift", [1], [1], refused="direction")
op("IsNaN", EDGES)
for positive in 0, 1:
    for negative in 0, 1:
        op("IsInf", EDGES, detect_positive=positive, detect_negative=negative)
op("Where", bools(2, 1), floats(3), floats(2, 3))
op("Where", const(bools(3)), integers(3, high=2**60), integers(1))

op("Cast", [-2.7, 2.7, 3e9], to=TensorProto.INT64)
op("Cast", [300, -1, 2**40 + 5], to=TensorProto.UINT8)
op("Cast", EDGES, to=TensorProto.BOOL)
op("Cast", [2**62 + 2**38 + 1, -3], to=TensorProto.FLOAT, rtol=0, atol=0)
op("Cast", bools(4), to=TensorProto.FLOAT16)
op("CastLike", floats(4), floats(1, dtype=bfloat16), gradient=False)
op("CastLike", const(2.0), integers(2))
there_and_back = [
    node("Cast", "x", "half", to=TensorProto.FLOAT16),
    node("Cast", "half", "y", to=TensorProto.FLOAT),
]
model("rounds", there_and_back, {"x": [0.1, 1e5]}, rtol=0, atol=0, gradient=False)
op("BitCast", floats(3), to=TensorProto.INT32)
op("BitCast", array([-1, 5], np.int8), to=TensorProto.UINT8)
op("BitCast", array([1], np.int16), to=TensorProto.FLOAT16, refused="lacks: BitCast with to")
