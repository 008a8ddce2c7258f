"""Random tensors. No other runtime has our draws, so these hold them to their distributions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from frame import const, floats, model, node, op

COUNT = 4000


def has_moments(nodes: Sequence[onnx.NodeProto], mean: float, square: float, **inputs: Any) -> None:
    """The nodes give "r", whose mean and mean square are near these."""
    moments = [
        node("Cast", "r", "f", to=onnx.TensorProto.FLOAT),
        node("Mul", "f f", "ff"),
        node("ReduceMean", "f", "mean", keepdims=0),
        node("ReduceMean", "ff", "square", keepdims=0),
    ]
    options = {"expected": [mean, square], "rtol": 0.06, "batch": False, "gradient": False}
    model(nodes[0].op_type, [*nodes, *moments], inputs, "mean square", **options)


ones = np.ones(COUNT, np.float32)
has_moments([node("RandomNormal", "", "r", shape=[COUNT], mean=3.0, scale=2.0)], 3.0, 13.0)
has_moments([node("RandomUniform", "", "r", shape=[COUNT], low=1.0, high=4.0)], 2.5, 7.0)
has_moments([node("RandomNormalLike", "x", "r", mean=2.0, seed=1.0)], 2.0, 5.0, x=ones)
has_moments([node("RandomUniformLike", "x", "r", dtype=1)], 0.5, 1 / 3, x=ones.astype(np.int64))
has_moments([node("Bernoulli", "x", "r")], 0.75, 0.75, x=0.75 * ones)
logits = np.log(np.array([[1, 1, 2]], np.float32))
has_moments([node("Multinomial", "x", "r", sample_size=COUNT)], 1.25, 2.25, x=logits)
has_moments([node("Dropout", "x p on", "r")], 1.0, 4 / 3, x=ones, p=const(0.25), on=const(True))

op("Bernoulli", [0.0, 1.0], dtype=9, expected=[[False, True]])
op("Dropout", floats(2, 3), const(0.5), outputs=2)
op("Dropout", floats(3), ratio=0.3, opset=11)
op("Dropout", floats(3), const(1.0), const(True), refused="ratio")
op("RandomNormalLike", [1, 2], refused="floating point")
