"""The normalisations of images."""

import numpy as np
from frame import Constant, const, floats, model, node, op


def statistics(channels: int) -> list[Constant]:
    """A scale, a bias, a mean and a variance."""
    return [const(floats(channels, low=0.5)) for _ in range(4)]


op("BatchNormalization", floats(2, 3, 4, 2), *statistics(3), epsilon=0.1)
op("BatchNormalization", floats(4, 3), *statistics(3))
op(
    "BatchNormalization",
    [1.0, 3],
    *(const([value]) for value in (2.0, 1.0, 1.0, 4.0)),
    epsilon=0.0,
    expected=[[1.0, 3]],
)
op("BatchNormalization", floats(2, 3, 4), *statistics(3), training_mode=1, momentum=0.75, outputs=3)
op("BatchNormalization", floats(2, 3, 4), *statistics(2), refused="gain has shape")

op("InstanceNormalization", floats(2, 3, 5), floats(3), floats(3), epsilon=0.01)
op("GroupNormalization", floats(2, 6, 3, 2), floats(6), floats(6), num_groups=3)
op(
    "GroupNormalization",
    [[[1.0], [3], [5], [3]]],
    [1.0, 2],
    [0.0, 5],
    num_groups=2,
    opset=18,
    expected=[[[[-1.0], [1], [7], [3]]]],
)
op(
    "GroupNormalization",
    floats(1, 6, 2),
    floats(6),
    floats(6),
    num_groups=4,
    refused="does not divide",
)

# Pooling leaves its result channels-last.
pool = node("AveragePool", "x", "a", kernel_shape=[2, 1])
model(
    "channels_last",
    [pool, node("InstanceNormalization", "a scale bias", "y")],
    {"x": floats(2, 3, 3, 2), "scale": floats(3), "bias": floats(3)},
)
for size, beta in (3, 0.75), (4, 0.5), (2**40, 0.75):
    x = floats(2, 5, 2, 2)
    channel = np.arange(5)
    gap = channel[None] - channel[:, None]
    near = (gap >= -((size - 1) // 2)) & (gap <= size // 2)
    y = x / (2 + 0.5 / size * np.einsum("ck,nkhw->nchw", near, x * x)) ** beta
    op("LRN", x, size=size, alpha=0.5, beta=beta, bias=2.0, expected=[y.astype(np.float32)])
op("LRN", floats(1, 2, 1, 1), size=0, refused="size is 0")
