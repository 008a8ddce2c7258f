"""Tensors of float64, which may only be moved and then cast to a narrower floating type."""

import numpy as np
from frame import const, floats, graph, integers, model, node, op

wide = np.array([0.1, -1e-300, 1 / 3], np.float64)
inputs = {"w": const(wide), "x": floats(3)}
scale = [node("Cast", "d", "f", to=1), node("Mul", "x f", "y")]

model("initializer", [node("Identity", "w", "d"), *scale], inputs)
model("constant", [node("Constant", "", "d", value=wide), *scale], {"x": floats(3)})
model("unused", [node("Neg", "x", "y")], inputs)
model("gathered", [node("Gather", "w at", "d"), *scale], {**inputs, "at": integers(3, high=2)})
model(
    "filled",
    [node("Shape", "w", "shape"), node("ConstantOfShape", "shape", "d", value=wide[:1]), *scale],
    inputs,
)
model(
    "listed",
    """g (float[2] x) => (float[2] y) {
        d = Constant <value = double[2] {0.1, 1e300}> ()
        f = Cast <to = 1> (d)
        y = Min (x, f)
    }""",
    {"x": [1.0, 2.0]},
    expected=[[0.1, 2.0]],
)
op("Cast", const(wide), to=10)

lacked = "lacks: type float64"
op("Cast", const(wide), to=7, refused=lacked)
op("CastLike", floats(3), const(wide), refused=lacked)
op("Transpose", const(wide), refused=lacked)
model("computed", [node("Add", "w w", "d"), *scale], inputs, refused=lacked)
branch = graph([node("Neg", "w", "n"), node("Cast", "n", "r", to=1)], "", "r")
model(
    "captured",
    [node("If", "c", "y", then_branch=branch, else_branch=branch)],
    {**inputs, "c": const(True)},
    refused=lacked,
)
