"""Ops that look for elements. Most have a shape that depends on the data."""

import numpy as np
from frame import bools, const, floats, integers, op

op("TopK", floats(2, 7), const([3]), outputs=2)
op("TopK", floats(5, 2), const([5]), outputs=2, axis=0, largest=0)
op("TopK", [3, -(2**63), 3, 2**40], const([3]), outputs=2, largest=0)
op("TopK", floats(3), const([4]), outputs=2, refused="k is 4")

op("NonZero", bools(3, 2, 4), batch=False, more=[{"x0": np.zeros((2, 2, 2), bool)}])
op("NonZero", [0.0, -0.0, np.nan, 1e-40], batch=False)
op("Compress", floats(4, 2), const([True, False, True]), axis=0)
op("Compress", floats(2, 3), [False, True, True, False, True], batch=False)
op("Compress", floats(2), [False, False, True], refused="out of range")

op("Unique", [2.0, -1.0, 0.0, 2.0, -3.0], outputs=4, batch=False, gradient=False)
op("Unique", integers(2, 9, high=1), outputs=4, axis=-1, sorted=0, batch=False)
op("Unique", np.array([2**63, 1, 2**63, 0], np.uint64), outputs=4, batch=False)

boxes, scores = floats(2, 12, 4, low=0), floats(2, 3, 12)
for centred in (0, 1):
    limits = const([5]), const([0.25]), const([-1.0])
    op("NonMaxSuppression", boxes, scores, *limits, center_point_box=centred, batch=False)
op("NonMaxSuppression", boxes, scores, expected=[np.zeros((0, 3), np.int64)], batch=False)
op("NonMaxSuppression", boxes, floats(2, 3, 11), refused="do not go with")
