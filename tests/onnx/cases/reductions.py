"""Reductions, the places of extremes, and running totals."""

import numpy as np
from frame import bools, const, floats, integers, model, node, op

for kind in ("Sum", "Mean", "Prod", "Max", "Min", "L1", "L2", "SumSquare", "LogSum", "LogSumExp"):
    op(f"Reduce{kind}", floats(2, 3, 2, low=0.5), const([-1, 0]), keepdims=0)
    op(f"Reduce{kind}", floats(2, 2, low=0.5), noop_with_empty_axes=1)
for kind in ("Sum", "Prod", "Max", "Min", "L1", "SumSquare"):
    op(f"Reduce{kind}", integers(2, 3, low=-(2**20), high=2**20), const([1]))
op("ReduceMean", floats(2, 3), axes=[1], opset=11)
op("ReduceSum", floats(2, 3), opset=13)
op(
    "ReduceMean",
    np.array([2**31 - 1, 2**31 - 3], np.int32),
    expected=[np.array([2**31 - 2], np.int32)],
)
op("ReduceMax", bools(4, 2), const([1]))
op("ReduceL2", [0.0, 0.0], gradient=False)

nothing = np.zeros((1, 0), np.float32)
for kind, value in (("Sum", 0.0), ("Prod", 1.0), ("Max", -np.inf), ("LogSumExp", -np.inf)):
    op(f"Reduce{kind}", nothing, const([1]), expected=[[[value]]], gradient=False)
op("ReduceMin", nothing.astype(np.int64), const([1]), expected=[[[2**63 - 1]]])
op("ReduceMin", nothing.astype(bool), const([1]), expected=[[[True]]])
op("ReduceSum", floats(2), const([1]), refused="axis")

moved = node("Transpose", "x", "t", perm=[0, 3, 1, 2])
for keepdims in (0, 1):
    x = floats(2, 3, 4, 5)
    mean = node("ReduceMean", "t axes", "y", keepdims=keepdims)
    model("channels last", [moved, mean], {"x": x, "axes": const([2])})
    model("channels last", [moved, node("ArgMax", "t", "y", axis=1, keepdims=keepdims)], {"x": x})

op("ArgMax", [[1.0, 3.0, 3.0]], axis=-1, select_last_index=1)
op("ArgMin", [[0, -(2**63), -(2**63), 5]], axis=1, keepdims=0)
op("ArgMin", integers(3, 4, high=2, dtype=np.uint8), select_last_index=1)
op("ArgMax", nothing, axis=1, refused="empty")

for kind in ("CumSum", "CumProd"):
    op(kind, floats(2, 5), const(-1))
    op(kind, floats(5, 2), const(0), exclusive=1, reverse=1)
    op(kind, integers(5, low=-(2**11), high=2**11), const(0), exclusive=1)
op("CumProd", [2.0, 0.0, 3.0, 0.0, 4.0], const(0))
op("LogCumSumExp", floats(2, 7), axis=1)
op("LogCumSumExp", [-np.inf, -1000, 0, 1000, np.inf, np.nan], gradient=False)
