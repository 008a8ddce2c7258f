"""Resize and Upsample."""

import numpy as np
from frame import const, floats, integers, model, node, op

ramp = np.arange(4, dtype=np.float32)

for mode in "nearest", "linear", "cubic":
    for rule in (
        "half_pixel",
        "align_corners",
        "asymmetric",
        "pytorch_half_pixel",
        "half_pixel_symmetric",
    ):
        op(
            "Resize",
            floats(2, 5, 3),
            None,
            const([1, 0.3, 2.5]),
            mode=mode,
            coordinate_transformation_mode=rule,
        )
    op(
        "Resize",
        floats(4, 3),
        const([-0.3, 1, 0.9, 0.1]),
        None,
        const([5, 4]),
        mode=mode,
        coordinate_transformation_mode="tf_crop_and_resize",
        extrapolation_value=7.0,
    )
for rounding in "round_prefer_floor", "round_prefer_ceil", "floor", "ceil":
    op(
        "Resize",
        integers(4, high=2**50),
        None,
        None,
        const([8]),
        nearest_mode=rounding,
        coordinate_transformation_mode="asymmetric",
    )
for mode in "linear", "cubic":
    for excludes in 0, 1:
        op(
            "Resize",
            floats(9, 2),
            None,
            None,
            const([4]),
            axes=[0],
            mode=mode,
            antialias=1,
            exclude_outside=excludes,
            cubic_coeff_a=-0.5,
        )
for policy in "not_larger", "not_smaller":
    op(
        "Resize",
        floats(2, 3, 5),
        None,
        None,
        const([7, 7]),
        axes=[-1, 1],
        mode="linear",
        keep_aspect_ratio_policy=policy,
    )
op(
    "Resize",
    np.array([0, 255], np.uint8),
    None,
    const([2.0]),
    mode="cubic",
    expected=[np.array([0, 58, 197, 255], np.uint8)],
)
op(
    "Resize",
    ramp,
    const(ramp[:0]),
    const(ramp[:0]),
    const([2]),
    opset=11,
    nearest_mode="floor",
    coordinate_transformation_mode="tf_half_pixel_for_nn",
    expected=[[1.0, 3]],
)
op("Resize", np.ones(10, np.float32), None, const([0.7]), expected=[np.ones(7, np.float32)])
op("Resize", ramp, const([0.6]), opset=10, expected=[[0.0, 2]])
op("Upsample", ramp[:2], const([2.0]), opset=9, mode="linear", expected=[[0.0, 0.5, 1, 1]])
op("Upsample", ramp[:2], scales=[1.5], opset=7, expected=[[0.0, 0, 1]])
model(
    "channels_last",
    [
        node("DepthToSpace", "x", "a", blocksize=2),
        node("Resize", "a _ twice", "b", mode="linear"),
        node("Resize", "b _ twice", "y"),
    ],
    {"x": floats(1, 12, 1, 2), "twice": const([1.0, 1, 2, 2])},
)

op("Resize", ramp, None, const([2.0]), const([8]), refused="both scales and sizes")
op("Resize", ramp, refused="scales has 0 numbers")
op("Resize", ramp, None, const([np.nan]), refused="must be positive")
op("Resize", ramp, None, const([1e30]), refused="would be resized")
op("Resize", ramp, None, None, const([2**40]), refused="too large")
op(
    "Resize",
    ramp,
    None,
    const([2.0]),
    coordinate_transformation_mode="tf_crop_and_resize",
    refused="roi has 0",
)
