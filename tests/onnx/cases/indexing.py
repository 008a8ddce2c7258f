"""Gathers, scatters and masks."""

import numpy as np
from frame import bools, const, floats, integers, op

table = floats(5, 3)
op("Gather", table, [[0, -1], [4, -5]])
op("Gather", const(floats(40, 32, dtype=np.float16)), [[39, 0, -2]], name="float16 table")
op("Gather", const(integers(9, 4, dtype=np.uint8)), np.array([8, -9], np.int32), name="8-bit table")
op("Gather", [2**40, -3, 7], [2, 0], name="wide")
op("Gather", table, const(-1), axis=1, name="scalar")
op("Gather", table, const([[4], [2], [0]]), name="evenly spaced")
op("Gather", table, const([1, 1, -1]), name="uneven")
op("Gather", table, np.zeros((2, 0), np.int64), expected=[np.zeros((2, 0, 3), np.float32)])
for bad in (5, -6, 2**32):
    op("Gather", table, [bad], refused="out of range")
op("Gather", table, const([-6]), refused="index -6 is out of range")

op("GatherElements", table, [[4, -1, 0], [2, 2, -5]])
op("GatherElements", table, [[4, -1]], expected=[table[None, 4, :2]], name="short indices")
op("GatherElements", table, integers(2, 4, high=4), refused="do not fit")

op("GatherND", floats(3, 4, 2), [[[2, -1]], [[-3, 0]]])
op("GatherND", bools(2, 3, 4), [[[2, -3]], [[-1, 0]]], batch_dims=1)
op("GatherND", table, const([[1], [-1]]))
op("GatherND", table, [[0, 3]], refused="out of range", name="within the whole")

repeated = [[0, -1, 0, 0], [2, 1, 1, 0]]
for reduction in ("add", "mul", "max", "min", "mean"):
    op("ScatterElements", floats(2, 3), repeated, floats(2, 4), axis=1, reduction=reduction)
    op("ScatterND", floats(3, 2), [[2], [-1], [0]], floats(3, 2), reduction=reduction)
for reduction in ("add", "max", "mean"):
    updates = integers(2, 4, low=-9, high=2)
    op("ScatterElements", integers(2, 3), repeated, updates, axis=1, reduction=reduction)
op("ScatterElements", floats(3, 3), [[1, 2]], floats(1, 2), name="short indices")
op("ScatterElements", [1.0, 2.0], [1, 1], [3.0, 4.0], expected=[[1.0, 4.0]], name="last wins")
op("Scatter", [1.0, 2.0], [-1], [3.0], opset=10, expected=[[1.0, 3.0]])
op("ScatterND", bools(2, 3), [[1, -1], [0, -2]], [True, False])
op("ScatterND", table, [[0, 3]], [1.0], refused="out of range")
op("ScatterND", table, [[0]], floats(1, 2), refused="updates")

op("TensorScatter", floats(2, 2, 4, 3), floats(2, 2, 2, 3), [0, 2])
op("TensorScatter", floats(2, 4, 3), floats(2, 2, 3), [3, 6], mode="circular")
op("TensorScatter", integers(2, 4), integers(2, 1), axis=1)
op("TensorScatter", floats(1, 4, 3), floats(1, 2, 3), [3], refused="out of range")

op("ReverseSequence", floats(4, 3, 2), [4, 1, 3])
op("ReverseSequence", integers(2, 4), [3, 4], batch_axis=0, time_axis=1)
op("ReverseSequence", floats(4, 1), [5], refused="out of range")

op("OneHot", [[0, -1], [3, -4]], const(3), floats(2), axis=1)
op("OneHot", const([1.9, 0.0]), const(2.0), [5, 7], expected=[[[5, 7], [7, 5]]])
op("Trilu", floats(2, 3, 4), -1)
op("Trilu", integers(3, 2), upper=0)
op("Trilu", table, const(2**62), upper=0, expected=[table])
op("EyeLike", table, k=-1)
op("EyeLike", table, k=1, dtype=7)

# An index that is out of range is named as it was given.
for dtype in np.int32, np.int64:
    op("GatherElements", floats(3), np.array([-3, -1, 0, 2], dtype))
    for index in -4, 3, np.iinfo(np.int32).min, np.iinfo(np.int32).max:
        op("GatherElements", floats(3), np.array([index], dtype), refused=f"index {index} is out")
