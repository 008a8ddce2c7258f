"""Pooling, and its partial inverse."""

from typing import Any

import numpy as np
from frame import const, floats, integers, model, node, op

ramp = np.arange(1, 6, dtype=np.float32).reshape(1, 1, 5)

op("MaxPool", floats(2, 3, 5, 6), kernel_shape=[3, 2], strides=[2, 1], pads=[1, 0, 1, 1])
op("MaxPool", floats(1, 2, 3, 4, 5), kernel_shape=[2, 2, 2], dilations=[1, 2, 2])
op(
    "MaxPool",
    integers(1, 2, 4, 4, low=-128, high=127, dtype=np.int8),
    kernel_shape=[2, 2],
    strides=[2, 2],
)
op(
    "MaxPool",
    ramp,
    kernel_shape=[2],
    strides=[2],
    auto_pad="SAME_LOWER",
    expected=[[[[1.0, 3, 5]]]],
)
op(
    "MaxPool",
    floats(0, 2, 4),
    kernel_shape=[2],
    outputs=2,
    expected=[np.zeros((0, 2, 3), np.float32), np.zeros((0, 2, 3), np.int64)],
)
peaks = np.zeros((2, 2, 2, 3), np.float32)
peaks[:, :, 0, 2] = 1
for order, place in (0, 2), (1, 4):
    places = place + 6 * np.arange(4).reshape(2, 2, 1, 1)
    op(
        "MaxPool",
        peaks,
        kernel_shape=[2, 3],
        storage_order=order,
        outputs=2,
        expected=[peaks[:, :, :1, 2:], places],
    )
op("MaxPool", ramp, kernel_shape=[2, 2], refused="kernel_shape has 2 numbers")
op("MaxPool", ramp, kernel_shape=[6], refused="does not fit")
op("MaxPool", ramp, kernel_shape=[2], strides=[0], refused="strides holds 0")
op("MaxPool", ramp, kernel_shape=[2], pads=[2**62, 0], refused="pads holds")
op("MaxPool", floats(2, 3), kernel_shape=[1], refused="needs 1 to 3 axes")

for counts in 0, 1:
    op(
        "AveragePool",
        floats(2, 3, 5, 4),
        kernel_shape=[3, 3],
        pads=[1, 2, 0, 1],
        count_include_pad=counts,
    )
last_window: dict[str, Any] = {
    "kernel_shape": [2],
    "strides": [2],
    "ceil_mode": 1,
    "count_include_pad": 1,
}
op("AveragePool", ramp, expected=[[[[1.5, 3.5, 5]]]], **last_window)
op("AveragePool", ramp, dilations=[3], expected=[[[[2.5, 1.5]]]], **last_window)
op("AveragePool", floats(1, 2, 5, 5), kernel_shape=[2, 3], strides=[2, 2], auto_pad="SAME_UPPER")

for p in 1, 2, 3:
    op("LpPool", floats(1, 2, 4, 3, low=0.25), kernel_shape=[2, 2], p=p)
    op("GlobalLpPool", floats(2, 2, 3, high=-0.25), p=p)
op("LpPool", ramp, kernel_shape=[2], p=0, refused="p is 0")
op("GlobalAveragePool", floats(2, 3, 2, 2, 3))
op("GlobalMaxPool", floats(2, 3, 4, 2))
model(
    "channels_last",
    [
        node("MaxPool", "x", "a", kernel_shape=[2, 2]),
        node("GlobalAveragePool", "a", "b"),
        node("GlobalMaxPool", "a", "c"),
    ],
    {"x": floats(2, 3, 4, 4)},
    "b c",
)

model(
    "unpool_overlapping",
    [
        node("MaxPool", "x", "y i", kernel_shape=[3]),
        node("MaxUnpool", "y i", "z", kernel_shape=[3]),
    ],
    {"x": [[[1.0, 2, 9, 3, 4], [5, 1, 2, 3, 4]]]},
    expected=[[[[0.0, 0, 9, 0, 0], [5, 0, 0, 3, 4]]]],
)
op("MaxUnpool", floats(1, 1, 2), const([[[4, 1]]]), const([1, 1, 5]), kernel_shape=[2], strides=[2])
op("MaxUnpool", floats(1, 1, 2), const([[[4, 1]]]), kernel_shape=[2], refused="out of range")
op("MaxPool", floats(*[1] * 6), kernel_shape=[1] * 4, refused="lacks: MaxPool along more than 3")
