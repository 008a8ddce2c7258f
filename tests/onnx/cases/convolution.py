"""Conv, ConvTranspose, CausalConvWithState and DeformConv."""

from typing import Any

from frame import Constant, const, floats, model, node, op


def weights(*shape: int) -> Constant:
    return const(floats(*shape, low=-0.5, high=0.5))


def conv(x: tuple[int, ...], w: tuple[int, ...], **options: Any) -> None:
    op("Conv", floats(*x), weights(*w), weights(w[0]), **options)


conv((2, 3, 9), (4, 3, 3), strides=[2], dilations=[2], pads=[3, 0], opset=11)
conv((1, 4, 5, 6), (6, 2, 3, 2), group=2, strides=[2, 1], pads=[1, 0, 2, 1])
conv((2, 5, 4, 4), (5, 1, 3, 3), group=5, pads=[1, 1, 1, 1], kernel_shape=[3, 3])
conv((1, 2, 4, 3, 3), (3, 2, 3, 2, 2), strides=[2, 1, 1], pads=[1, 0, 1, 1, 1, 0])
for mode in "SAME_UPPER", "SAME_LOWER", "VALID":
    conv((1, 1, 6, 6), (2, 1, 3, 2), strides=[2, 1], auto_pad=mode)
op("Conv", floats(1, 2, 4, 4), floats(3, 2, 2, 2))

# Filters that are stored in panels.
conv((1, 128, 3), (192, 128, 3), pads=[1, 1], atol=1e-4)
op("ConvTranspose", floats(1, 128, 2), weights(128, 128, 4), strides=[2], atol=1e-4)

op("ConvTranspose", floats(2, 3, 4), weights(3, 2, 5), weights(2), strides=[3], pads=[1, 2])
op("ConvTranspose", floats(1, 2, 3, 3), weights(2, 3, 2, 3), strides=[3, 2], output_padding=[2, 1])
op("ConvTranspose", floats(1, 3, 4), weights(3, 1, 3), group=3, strides=[2], dilations=[2])
op("ConvTranspose", floats(1, 2, 2, 2, 2), floats(2, 2, 3, 1, 2), strides=[2, 1, 1])
for mode in "SAME_UPPER", "SAME_LOWER":
    op("ConvTranspose", floats(1, 1, 3, 3), weights(1, 2, 3, 3), strides=[2, 2], auto_pad=mode)
op(
    "ConvTranspose",
    [[[1.0], [2.0], [3.0], [4.0]]],
    const([[[1.0], [10.0]], [[100.0], [0.0]], [[2.0], [0.0]], [[0.0], [-1.0]]]),
    group=2,
    expected=[[[[201.0], [10.0], [6.0], [-4.0]]]],
)
for size, result in (4, [10.0, 102.0, 20.0, 200.0]), (6, [1.0, 10.0, 102.0, 20.0, 200.0, 0.0]):
    op(
        "ConvTranspose",
        [[[1.0, 2.0]]],
        const([[[1.0, 10.0, 100.0]]]),
        strides=[2],
        output_shape=[size],
        expected=[[[result]]],
    )

model(
    "residual_block",
    [
        node("Conv", "x w b", "sums", pads=[1, 1, 1, 1]),
        node("BatchNormalization", "sums scale shift mean variance", "normal"),
        node("Add", "normal x", "added"),
        node("Clip", "added low high", "y"),
    ],
    {
        "x": floats(2, 3, 4, 4),
        "w": weights(3, 3, 3, 3),
        **{name: weights(3) for name in ("b", "scale", "shift", "mean")},
        "variance": const(floats(3, low=0.5)),
        "low": const(0.0),
        "high": const(1.5),
    },
)

op("CausalConvWithState", floats(2, 3, 5), weights(3, 1, 3), weights(3), outputs=2, opset=27)
op(
    "CausalConvWithState",
    floats(1, 2, 1),
    weights(2, 1, 3),
    None,
    floats(1, 2, 4),
    outputs=2,
    dilation=2,
    activation="silu",
)

op("DeformConv", floats(1, 2, 4, 4), weights(3, 2, 2, 2), floats(1, 8, 3, 3))
op(
    "DeformConv",
    floats(2, 4, 4, 3),
    weights(2, 2, 2, 2),
    floats(2, 16, 3, 2),
    weights(2),
    floats(2, 8, 3, 2),
    group=2,
    offset_group=2,
    strides=[2, 1],
    pads=[1, 0, 1, 0],
)

conv((1, 2, 4), (2, 2, 3), strides=[0], refused="strides holds 0")
conv((1, 2, 4), (2, 2, 3), pads=[1], refused="pads has 1 values, but needs 2")
conv((1, 2, 4), (2, 2, 3), dilations=[1 << 62], refused="dilations holds")
conv((1, 2, 4), (2, 2, 3), kernel_shape=[2], refused="kernel_shape does not match")
conv((1, 2, 4), (2, 2, 3), group=2, refused="channels in for each group")
conv((1, 2, 2), (2, 2, 3), refused="does not fit")
conv((2, 4), (2, 4), refused="rank of 3, 4 or 5")
op("DeformConv", floats(1, 2, 4, 4), weights(3, 2, 2, 2), floats(1, 8, 2, 3), refused="do not fit")

# Reshapes of an image that lies channels-last: a shuffle of its channels, and others.
for last in [2, 6, 3, 2], [1, 2, 6, 6, 1], [12, 3, 2], [2, 36], [4, 9, 2]:
    model(
        "reshaped_image",
        [
            node("Conv", "x w", "image"),
            node("Reshape", "image split", "groups"),
            node("Transpose", "groups", "shuffled", perm=[0, 2, 1, 3, 4]),
            node("Reshape", "shuffled last", "y"),
        ],
        {
            "x": floats(2, 2, 3, 2),
            "w": weights(6, 2, 1, 1),
            "split": const([2, 2, 3, 3, 2]),
            "last": const(last),
        },
    )
op("Conv", *[floats(*[1] * 6)] * 2, kernel_shape=[1] * 4, refused="lacks: Conv along more than 3")
