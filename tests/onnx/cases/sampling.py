"""Sampling images at positions that are data."""

from typing import Any

import numpy as np
from frame import const, floats, integers, op

for aligns, (mode, padding) in enumerate(
    [
        ("linear", "zeros"),
        ("linear", "border"),
        ("linear", "reflection"),
        ("nearest", "zeros"),
        ("nearest", "reflection"),
        ("cubic", "zeros"),
        ("cubic", "reflection"),
    ]
):
    op(
        "GridSample",
        floats(2, 2, 3, 4),
        floats(2, 2, 3, 2),
        mode=mode,
        padding_mode=padding,
        align_corners=aligns % 2,
    )
op("GridSample", floats(1, 2, 3, 2), floats(1, 2, 2, 2), mode="bilinear", opset=16)
op("GridSample", floats(1, 2, 2, 3, 2), floats(1, 1, 2, 2, 3, low=-1, high=1))
op("GridSample", integers(1, 1, 4, high=2**60), floats(1, 5, 1), mode="nearest")
op(
    "GridSample",
    [[[np.inf, 2, 3]]],
    [[[-9.0], [0.5], [np.inf]]],
    align_corners=1,
    expected=[[[[0.0, 2.5, 0]]]],
    gradient=False,
)
op("GridSample", floats(1, 1, 2, 2), floats(1, 2, 2, 3), refused="does not suit")
op("GridSample", floats(1, 1, 0), floats(1, 2, 1), refused="needs 1 to")

op("AffineGrid", floats(2, 2, 3), const([2, 1, 3, 4]))
op("AffineGrid", floats(1, 3, 4), const([1, 1, 2, 3, 2]), align_corners=1)
op("AffineGrid", floats(1, 2, 3), const([2, 1, 3, 4]), refused="does not suit")

image, regions = (
    floats(2, 2, 6, 7),
    [[0.3, 0.4, 6.2, 5.3], [-3.1, 1.2, 2.3, 1.9], [4.4, 3.3, 9.1, 8.2]],
)
bins: dict[str, Any] = {"output_height": 2, "output_width": 3}
for mode in "avg", "max":
    op("RoiAlign", image, const(regions), const([1, 0, 1]), mode=mode, **bins)
op(
    "RoiAlign",
    image,
    regions,
    const([0, 0, 1]),
    sampling_ratio=2,
    spatial_scale=0.5,
    coordinate_transformation_mode="output_half_pixel",
    **bins,
)
op("RoiAlign", image, floats(0, 4), integers(0), expected=[np.zeros((0, 2, 1, 1), np.float32)])
op("RoiAlign", image, const(regions), const([0, 2, 1]), refused="out of range")
op("RoiAlign", image, const([[0, 0, 1e9, 1]]), const([0]), refused="more than 1024 samples")
