"""Recurrent layers. onnx.reference ignores most attributes, so `expected` follows the equations."""

from collections.abc import Callable
from typing import Any

import numpy as np
from frame import Array, const, floats, op

STEPS, BATCH, INPUTS, HIDDEN = 3, 2, 2, 3
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
USUAL = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}

# Every case gives an alpha of 0.5 and a beta of 0.25.
FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Tanh": np.tanh,
    "Relu": lambda x: np.maximum(x, 0),
    "Softsign": lambda x: x / (1 + abs(x)),
    "Softplus": lambda x: np.log1p(np.exp(x)),
    "LeakyRelu": lambda x: np.where(x < 0, 0.5 * x, x),
    "ThresholdedRelu": lambda x: np.where(x < 0.5, 0, x),
    "Elu": lambda x: np.where(x < 0, 0.5 * np.expm1(x), x),
    "HardSigmoid": lambda x: np.clip(0.5 * x + 0.25, 0, 1),
    "Affine": lambda x: 0.5 * x + 0.25,
    "ScaledTanh": lambda x: 0.5 * np.tanh(0.25 * x),
}


def step(
    kind: str, weights: list[Array], state: list[Array], x: Array, names: list[str], given: Any
) -> list[Array]:
    """Takes one row's h and c to the next."""
    (w, r, b, p), (h, c) = weights, state
    of_x, of_h = np.split(b, 2)
    a, s = np.split(w @ x + of_x, GATES[kind]), np.split(r @ h + of_h, GATES[kind])

    def f(which: int, sums: Array) -> Array:
        clip = given.get("clip", np.inf)
        return FUNCTIONS[names[which]](np.clip(sums, -clip, clip))

    if kind == "RNN":
        return [f(0, a[0] + s[0]), c]
    if kind == "GRU":
        z, reset = f(0, a[0] + s[0]), f(0, a[1] + s[1])
        before = r[-HIDDEN:] @ (reset * h) + of_h[-HIDDEN:]
        recalled = reset * s[2] if given.get("linear_before_reset") else before
        return [(1 - z) * f(1, a[2] + recalled) + z * h, c]
    p_in, p_out, p_forget = np.split(p, 3)
    entry = f(0, a[0] + s[0] + p_in * c)
    forget = 1 - entry if given.get("input_forget") else f(0, a[2] + s[2] + p_forget * c)
    c = forget * c + entry * f(1, a[3] + s[3])
    return [f(0, a[1] + s[1] + p_out * c) * FUNCTIONS[names[2]](c), c]


def layer(kind: str, lengths: list[int] | None = None, **given: Any) -> None:
    directions = 2 if given.get("direction") == "bidirectional" else 1
    width, each = GATES[kind] * HIDDEN, len(USUAL[kind])
    shapes = [(width, INPUTS), (width, HIDDEN), (2 * width,), (3 * HIDDEN,)]
    weights = [floats(directions, *shape, low=-1, high=1) for shape in shapes]
    x, initial = floats(STEPS, BATCH, INPUTS), floats(2, directions, BATCH, HIDDEN)
    y, final = np.zeros((STEPS, directions, BATCH, HIDDEN), np.float32), initial.copy()
    for d, row in np.ndindex(directions, BATCH):
        names = given.get("activations", USUAL[kind] * 2)[d * each :]
        times = range(lengths[row] if lengths else STEPS)
        for t in reversed(times) if d or given.get("direction") == "reverse" else times:
            own = [w[d] for w in weights]
            final[:, d, row] = step(kind, own, list(final[:, d, row]), x[t, row], names, given)
            y[t, d, row] = final[0, d, row]
    if given.get("layout"):
        x, y = x.swapaxes(0, 1), y.transpose(2, 0, 1, 3)
        initial, final = initial.swapaxes(1, 2), final.swapaxes(1, 2)
    if "activations" in given:
        given.update(activation_alpha=[0.5] * 6, activation_beta=[0.25] * 6)
    w, r, b, p = map(const, weights)
    inputs = [x, w, r, b, np.array(lengths, np.int32) if lengths else None, initial[0]]
    inputs += [initial[1], p] if kind == "LSTM" else []
    expected = [y, *final][: 3 if kind == "LSTM" else 2]
    op(kind, *inputs, outputs=len(expected), hidden_size=HIDDEN, expected=expected, **given)


for cell, gates in GATES.items():
    matrices = [const(floats(1, gates * HIDDEN, size)) for size in (INPUTS, HIDDEN)]
    op(cell, floats(STEPS, BATCH, INPUTS), *matrices, outputs="_ h", hidden_size=HIDDEN)
    layer(cell, [1, 3], direction="bidirectional")
    layer(cell, direction="reverse", layout=1, clip=0.75)
layer("GRU", [2, 3], linear_before_reset=1, activations=["HardSigmoid", "Softsign"])
layer("LSTM", input_forget=1, activations=["Sigmoid", "ScaledTanh", "Affine"])
layer("GRU", direction="bidirectional", activations=["Sigmoid", "Elu", "Sigmoid", "Softplus"])
layer("RNN", direction="bidirectional", activations=["Relu", "LeakyRelu"])
layer("RNN", activations=["ThresholdedRelu"])

plain = floats(2, 1, 1), const(floats(1, 1, 1)), const(floats(1, 1, 1))
op("RNN", *plain, None, np.array([3], np.int32), hidden_size=1, refused="out of range")
op("RNN", *plain, hidden_size=2, refused="hidden_size")
op("GRU", *plain, hidden_size=1, refused="W has shape")
