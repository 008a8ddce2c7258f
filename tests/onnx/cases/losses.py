"""Losses of classification."""

import numpy as np
from frame import const, floats, integers, op

for kind in ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"):
    for reduction in ("none", "sum", "mean"):
        labels, weights = [[0, -100], [3, 1]], const(floats(4, low=0.5))
        op(kind, floats(2, 4, 2), labels, weights, ignore_index=-100, reduction=reduction)
    op(kind, floats(2, 4), [0, 4], refused="out of range")
op("SoftmaxCrossEntropyLoss", floats(3, 4), integers(3, high=3, dtype=np.int32), outputs=2)
op(
    "NegativeLogLikelihoodLoss",
    [[np.nan, -np.inf], [-1.0, -2.0]],
    [7, 1],
    ignore_index=7,
    expected=[2.0],
    gradient=False,
)
