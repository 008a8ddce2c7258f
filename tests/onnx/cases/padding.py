"""Padding and cropping, and the ops that move pixels between blocks and channels."""

import numpy as np
from frame import bools, const, floats, integers, model, node, op

for mode in "constant", "reflect", "edge", "wrap":
    op("Pad", floats(2, 4, 3), const([0, -1, 2, 1, 2, 0]), mode=mode)
    op("Pad", integers(2, 3, high=2**60), const([1, 2]), None, const([-1]), mode=mode)
op("Pad", floats(2, 2), const([1, 0, 0, 1]), floats())
op("Pad", bools(3), const([1, 1]), const(True))
op("Pad", floats(3), pads=[1, 2], value=0.5, opset=10)
op("Pad", floats(3), const([-4, 3]))
op("Pad", [1.0, 2], const([3, 0]), mode="reflect", expected=[[2.0, 1, 2, 1, 2]])
op("Pad", floats(3), const([1]), refused="pads has 1 numbers")
op("Pad", floats(3), const([2**63 - 1, 2**63 - 1]), refused="cannot be padded")
op("Pad", floats(0), const([1, 0]), mode="edge", refused="nothing is left")

op("CenterCropPad", floats(5, 2, 3), const([2, 5]), axes=[0, -2])
op("CenterCropPad", integers(4, 1, dtype=np.uint8), const([1, 4]))
op("CenterCropPad", floats(2, 2), const([3]), refused="1 sizes, for 2 axes")

for mode in "DCR", "CRD":
    op("DepthToSpace", floats(2, 8, 2, 3), blocksize=2, mode=mode)
    op("SpaceToDepth", integers(1, 2, 4, 6), blocksize=2, mode=mode)
op("DepthToSpace", floats(1, 6, 1, 1), blocksize=2, refused="do not divide")
op("SpaceToDepth", floats(1, 1, 2, 2), blocksize=2**40, refused="blocksize is")
model(
    "channels_last",
    [node("DepthToSpace", "x", "a", blocksize=2), node("Pad", "a pads", "y", mode="reflect")],
    {"x": floats(1, 8, 2, 2), "pads": const([0, 1, 2, 0, 0, 0, 1, 3])},
)

op("Col2Im", floats(2, 8, 12), const([4, 5]), const([2, 2]))
op(
    "Col2Im",
    floats(1, 4, 8),
    const([4, 5]),
    const([2, 2]),
    strides=[2, 1],
    dilations=[1, 2],
    pads=[1, 1, 0, 0],
)
op("Col2Im", floats(1, 4, 5), const([4, 5]), const([2, 2]), refused="does not hold")
op("Col2Im", floats(1, 4, 5), const([4, 5]), const([0, 2]), refused="does not fit")
