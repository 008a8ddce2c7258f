"""Arithmetic, functions of one number, and activations."""

import numpy as np
from frame import array, bfloat16, const, floats, integers, model, node, op

NAN, INF = float("nan"), float("inf")

for name in [
    "Abs",
    "Atan",
    "Asinh",
    "Cos",
    "Cosh",
    "Erf",
    "Exp",
    "Expm1",
    "Neg",
    "Sign",
    "Sin",
    "Sinh",
    "Tan",
]:
    op(name, floats(2, 3))
for name in ["Acos", "Asin", "Atanh", "Log1p"]:
    op(name, floats(2, 3, low=-0.9, high=0.9))
for name in ["Acosh", "Log", "Reciprocal", "Sqrt"]:
    op(name, floats(2, 3, low=1.1, high=4))
for name in ["Ceil", "Floor", "Round"]:
    op(name, [-2.5, -1.5, -0.5, 0.49999997, 0.5, 2.5, 8388609.0, INF], gradient=False)
for name in ["Abs", "Neg", "Sign", "Relu"]:
    op(name, integers(5, low=-(2**40), high=2**40))

for name in ["Add", "Sub", "Mul", "Div"]:
    op(name, floats(2, 1, 3), floats(4, 1, low=0.5))
    op(name, integers(2, 3, low=-(2**31), high=2**31), integers(3, low=1, high=2**30))
    op(name, integers(4, high=255, dtype=np.uint8), integers(4, low=1, high=255, dtype=np.uint8))
op("Div", [-7, 7, 7], [2, -2, 0], expected=[[-3, -3, 0]])
op("Mod", [-7, 7, 2**62 + 1], [3, -3, 2**31])
op("Mod", floats(6, low=-9, high=9), floats(6, low=1), fmod=1)
op("Mod", floats(6, low=-9, high=9), floats(6, low=-2, high=-1))
for name in ["Max", "Min", "Mean", "Sum"]:
    op(name, floats(3))
    op(name, floats(2, 3), floats(3), floats(2, 1))
op("Max", [1.0, NAN], [NAN, 2.0], gradient=False)
op("Min", [2**53 + 1, -5], [2**53 + 2, 5])

op("Pow", floats(4, low=0.5), floats(4))
op("Pow", floats(4), const(2.0))
op("Pow", floats(4), const(3))
op("Pow", floats(4), const([[2.0]]), name="broadcast by its exponent")
op("Pow", [3, -2, 7], array([39, 5, 0], np.int32))
op("Pow", array([4, 9], np.int32), [0.5, 2.0])

op("Clip", floats(8), const(-1.0), const(0.5))
op("Clip", floats(8), const(1.0), const(-1.0), name="crossed bounds")
op("Clip", integers(8), 3, 6)
op("Clip", floats(8), min=-1.0, max=0.5, opset=6)
op("Clip", floats(3))

for name in [
    "HardSwish",
    "Mish",
    "Relu",
    "Sigmoid",
    "Softplus",
    "Softsign",
    "Tanh",
    "Selu",
    "Gelu",
    "Elu",
    "Celu",
    "Swish",
]:
    op(name, floats(2, 5, low=-4, high=4))
op("Softplus", [-80.0, 100.0], expected=[[1.8048514e-35, 100.0]], atol=0)
op("Celu", floats(6), alpha=0.3)
op("Elu", floats(6), alpha=2.0)
op("Selu", floats(6), alpha=2.0, gamma=3.0)
op("Swish", floats(6), alpha=1.7)
op("Gelu", floats(6), approximate="tanh")
op("GeGLU", floats(6), floats(6), approximate="tanh")
op("SwiGLU", floats(6), floats(6), alpha=0.5)
op("HardSigmoid", floats(9, low=-5, high=5), alpha=0.3, beta=0.4)
for alpha in 0.1, 0.0, -1.0, 3.0:
    op("LeakyRelu", floats(6), alpha=alpha)
op("PRelu", floats(2, 3, 2), const(floats(3, 1)))
op("ThresholdedRelu", floats(8), alpha=0.3)
op("Shrink", floats(8), bias=0.2, lambd=0.7)

# Only the output is rounded, so the sum does not overflow on the way.
halves = {"x": array([60000, 3], np.float16), "two": const(2, np.float16)}
average = [node("Add", "x x", "sum"), node("Div", "sum two", "y")]
model("float16", average, halves, expected=[halves["x"]], gradient=False)
op("Mul", floats(4, dtype=bfloat16), const(floats(4, dtype=bfloat16)), gradient=False)
