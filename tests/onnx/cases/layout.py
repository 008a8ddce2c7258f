"""Shapes, constants, the ops that move elements, and products."""

import numpy as np
from frame import array, bools, const, floats, integers, model, node, op

LARGEST = 2**63 - 1

op("Shape", floats(2, 3, 4), start=-2, end=9)
op("Shape", floats(2, 3), start=2, end=1)
op("Size", floats(2, 0, 4))
op("Identity", floats(2))
op("OptionalGetElement", floats(2))
op("OptionalHasElement", floats(2))
for value in (
    {"value": array([[1, 2]], np.float32)},
    {"value_float": 2.0},
    {"value_floats": [1.0, 2.0]},
):
    model(
        "constant", [node("Constant", "", "c", **value), node("Add", "x c", "y")], {"x": floats(2)}
    )
for numbers in {"value_int": 2**40}, {"value_ints": [1, -2]}:
    model(
        "constant", [node("Constant", "", "c", **numbers), node("Add", "x c", "y")], {"x": [1, 2]}
    )
op("ConstantOfShape", [2, 3], batch=False)
op("ConstantOfShape", const([2, 0]), value=array([7], np.int64))
op("ConstantOfShape", const([-1]), refused="negative")
op("Range", const(10), const(-3), const(-4))
op(
    "Range",
    const(-LARGEST),
    const(LARGEST),
    const(2**62),
    expected=[-LARGEST + 2**62 * np.arange(4)],
)
op("Range", const(0.5), const(2.0), const(0.25))
op("Range", const(0), const(LARGEST), const(1), refused="too long")
op("Range", const(0), const(1), const(0), refused="delta is 0")

op("Reshape", floats(2, 3, 4), const([0, -1, 2]))
op("Reshape", floats(0, 3), const([3, 0]), allowzero=1)
op("Reshape", floats(6), const([-1, -1]), refused="negative")
op("Reshape", floats(6), const([4, -1]), refused="no size in place of -1")
for axis in 0, -1, 3:
    op("Flatten", integers(2, 3, 2), axis=axis)
op("Squeeze", floats(1, 3, 1))
op("Squeeze", floats(1, 3, 1), axes=[-1], opset=11)
op("Squeeze", floats(2), const([0]), refused="is not 1")
op("Unsqueeze", floats(2, 3), const([-1, 0]))
op("Unsqueeze", floats(2), const([0, 0]), refused="twice")
op("Transpose", integers(2, 3, 4, high=2**60))
op("Transpose", floats(2, 3), perm=[0], refused="perm has 1 axes")
op("Concat", floats(2, 1), floats(2, 0), const(floats(2, 3)), axis=-1)
op("Concat", bools(2), bools(3), axis=0)
op("Split", floats(2, 7), outputs=3, axis=1, num_outputs=3)
op("Split", floats(6), const([1, 0, 5]), outputs=3)
op("Split", floats(6), outputs=2, split=[2, 4], opset=11)
op("Split", floats(6), const([1, 2]), outputs=2, refused="do not add up")
op("Slice", floats(4, 5), const([1, -1]), const([LARGEST, -LARGEST]), None, const([2, -2]))
op("Slice", floats(4, 5), const([3]), const([1]), const([-1]))
op("Slice", floats(4), const([3]), const([-9]), const([0]), const([-LARGEST - 1]))
op("Slice", floats(0, 2), const([-1]), const([-9]), const([0]), const([-1]))
op("Slice", floats(4, 5), starts=[1], ends=[3], axes=[1], opset=9)
op("Expand", floats(3, 1), const([2, 1, 4]))
op("Expand", integers(2, 3), const([1]))
op("Tile", floats(2, 3), const([2, 3]))
op("Tile", floats(2, 3), const([0, 1]))

# Each of these nodes meets a value that is stored in another order than ONNX sees it in.
model(
    "orders",
    [
        node("Transpose", "x", "a", perm=[0, 3, 1, 2]),
        node("Mul", "a gains", "b"),
        node("Add", "plain b", "c"),
        node("Concat", "c plain", "d", axis=1),
        node("Split", "d", "e f", axis=2, num_outputs=2),
        node("Slice", "e one four one", "g"),
        node("Transpose", "g", "h", perm=[3, 1, 0, 2]),
        node("Sub", "h taller", "y"),
    ],
    {
        "x": floats(2, 4, 5, 3),
        "plain": floats(2, 3, 4, 5),
        "gains": const(floats(3, 1, 1)),
        "one": const([1]),
        "four": const([4]),
        "taller": floats(2, 1, 1, 1, 1),
    },
    "y f h",
)
model(
    "dynamic axes",
    [
        node("Shape", "x", "rows", end=1),
        node("Mul", "rows two", "doubled"),
        node("Concat", "doubled rest", "shape", axis=0),
        node("Reshape", "x shape", "y"),
    ],
    {"x": floats(3, 4), "two": const(2), "rest": const([-1])},
    more=[{"x": floats(1, 6)}, {"x": floats(3, 4)}],
)

for left, right in ((2, 3), (3, 4)), ((3,), (2, 3, 4)), ((2, 1, 2, 3), (3,)), ((3,), (3,)):
    op("MatMul", floats(*left), const(floats(*right)))
    op("MatMul", integers(*left, high=2**28), integers(*right, high=2**28))
op("MatMul", integers(2, 1), integers(3, 2), refused="cannot be multiplied")
op("Gemm", floats(3, 2), const(floats(4, 3)), floats(4), transA=1, transB=1, alpha=0.5, beta=2.0)
op("Gemm", floats(2, 3), floats(3, 4))
op("Gemm", floats(2, 3, 2), const(floats(4, 3)), floats(4), transA=1, transB=1)
op("Gemm", floats(3), floats(3, 4), transA=1)
op("Gemm", integers(2, 3), integers(3, 4), integers(2, 1))
