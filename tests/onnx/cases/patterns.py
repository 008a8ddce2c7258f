"""Patterns that rules must match, and near misses that they must not.

A case's name starts with the fast op and "yes" or "no", which test_rules.c holds it to."""

from typing import Any

import numpy as np
from frame import array, bools, const, floats, model, node

LOWEST = float(np.finfo(np.float32).min)
FLOAT, FLOAT16 = 1, 10


def pattern(name: str, text: str, inputs: dict[str, Any], **options: Any) -> None:
    """`text` has steps such as "y = Add a b", with attributes as in "axis=1". A number or a list
    without spaces is a constant."""
    nodes, inputs = [], dict(inputs)
    for step in text.split(";"):
        output, _, op_type, *words = step.split()
        operands, attributes = [], {}
        for word in words:
            key, _, value = word.rpartition("=")
            if key:
                attributes[key] = literal(value)
            elif word[0].isalpha():
                operands.append(word)
            else:
                operands.append(f"c{len(inputs)}")
                inputs[operands[-1]] = const(literal(word))
        nodes.append(node(op_type, " ".join(operands), output, **attributes))
    model(name, nodes, inputs, **{"opset": 17, **options})


def literal(text: str) -> Any:
    if text[0] == "[":
        return [literal(item) for item in text[1:-1].split(",")]
    return int(text) if text.lstrip("-").isdigit() else float(text)


def operands(queries: int = 3, keys: int = 5, rows: int = 2, groups: int = 4) -> dict[str, Any]:
    return {
        "q": floats(rows, 4, queries, 6),
        "k": floats(rows, groups, keys, 6),
        "v": floats(rows, groups, keys, 2),
    }


def attention(name: str, middle: str, extra: dict[str, Any] | None = None, **options: Any) -> None:
    """`middle` goes from the scores s to the weights p."""
    text = f"t = Transpose k perm=[0,1,3,2]; s = MatMul q t; {middle}; y = MatMul p v"
    pattern(f"attend {name}", text, {**operands(), **(extra or {})}, **options)


padding = array([[[[0, 0, 0, LOWEST, LOWEST]]], [[[0, -10000, 0, 0, -np.inf]]]])
keeps = array([[1, 0, 0, 1, 0], [0, 0, 0, 0, 0], [1, 1, 1, 0, 1]], np.bool_)
causal = np.tri(3, 5, dtype=np.bool_)

attention("yes plain", "p = Softmax s")
attention("yes one token", "p = Softmax s", operands(1, 1, 1))
attention("yes shared keys", "p = Softmax s", {"k": floats(1, 1, 5, 6), "v": floats(2, 1, 5, 2)})
attention("yes shared values", "p = Softmax s", {"v": floats(1, 1, 5, 2)})
attention(
    "yes bert", "a = Div s 2.5; b = Add a m; p = Softmax b axis=3", {"m": const(padding)}, opset=11
)
attention("yes learned", "a = Add m s; b = Mul 0.5 a; p = Softmax b", {"m": floats(4, 3, 5)})
attention(
    "yes guarded",
    "m = Where c 0.0 -inf; a = Add s m; w = Softmax a; n = IsNaN w; p = Where n 0.0 w",
    {"c": keeps},
)
attention("yes filled", "a = Where c s -1e9; p = Softmax a", {"c": keeps})
attention("yes filled where true", f"a = Where c {LOWEST} s; p = Softmax a", {"c": ~keeps})
attention(
    "yes gpt2",
    f"a = Where c s {LOWEST}; b = Add a m; d = Max b {LOWEST}; w = Softmax d; p = Dropout w",
    {"c": const(causal), "m": const(padding)},
)
attention(
    "yes casts",
    f"a = Cast s to={FLOAT}; w = Softmax a; p = Cast w to={FLOAT16}",
    {name: (x / 2).astype(np.float16) for name, x in operands().items()},
    atol=4e-3,
    gradient=False,
)
pattern(
    "attend yes bmm",
    "r = Mul q 0.5; t = Transpose k perm=[0,2,1]; s = MatMul r t; a = Reshape s [2,4,3,5];"
    "b = Add a m; c = Reshape b [8,3,5]; p = Softmax c; y = MatMul p v",
    {"q": floats(8, 3, 6), "k": floats(8, 5, 6), "v": floats(8, 5, 2), "m": const(padding)},
)
pattern(
    "attend yes windows",
    "s = MatMul q t; a = Add s m; b = Reshape a [1,2,2,3,3]; c = Add b n; d = Reshape c [2,2,3,3];"
    "p = Softmax d; y = MatMul p t",
    {
        "q": floats(2, 2, 3, 3),
        "t": floats(2, 2, 3, 3),
        "m": floats(2, 3, 3),
        "n": floats(2, 1, 3, 3),
    },
)
pattern(
    "attend yes grouped with a past",
    "a = Concat past k axis=2; b = Unsqueeze a [2]; c = Expand b [2,2,2,7,6];"
    "d = Reshape c [2,4,7,6]; e = Reshape d [8,7,6]; f = Transpose e perm=[0,2,1];"
    "g = Reshape f [2,4,6,7]; h = Mul g 0.6; r = Mul q 0.6; s = MatMul r h; p = Softmax s;"
    "i = Concat older v axis=2; j = Unsqueeze i [2]; l = Expand j [2,2,2,7,2];"
    "w = Reshape l [2,4,7,2]; y = MatMul p w",
    {**operands(groups=2), "past": floats(2, 2, 2, 6), "older": floats(2, 2, 2, 2)},
)
pattern(
    "attend yes tiled heads",
    "b = Unsqueeze k [1]; c = Expand b [2,2,2,5,6]; d = Reshape c [2,4,5,6];"
    "t = Transpose d perm=[0,1,3,2]; s = MatMul q t; p = Softmax s;"
    "j = Unsqueeze v [1]; l = Expand j [2,2,2,5,2]; w = Reshape l [2,4,5,2]; y = MatMul p w",
    operands(groups=2),
)
pattern(
    "attend yes scaled keys",
    "a = Div k 3.0; t = Transpose a perm=[0,1,3,2]; s = MatMul q t; p = Softmax s; y = MatMul p v",
    operands(),
)
attention("no other axis", "p = Softmax s axis=2")
attention("no cap", "a = Tanh s; p = Softmax a")
attention("no weak fill", "a = Where c s -3.0; p = Softmax a", {"c": bools(3, 5)})
attention("no zero scale", "a = Mul s 0.0; p = Softmax a")
attention("no scale by token", "a = Mul s m; p = Softmax a", {**operands(1), "m": const([[2.0]])})
attention("no other guard", "w = Softmax s; n = IsNaN w; p = Where n 1.0 w")
attention("no head mask", "w = Softmax s; p = Mul w m", {"m": floats(4, 1, 1)})

rows = {"x": floats(2, 3, 5), "g": floats(5), "b": floats(5)}
image = {"x": floats(2, 3, 2, 2), "g": floats(3, 1, 1), "b": floats(3, 1, 1)}


def layer_norm(name: str, inputs: dict[str, Any], axes: str, **changes: str) -> None:
    steps = {
        "m": f"ReduceMean x axes={axes}",
        "d": "Sub x m",
        "e": "Sub x m",
        "s": "Pow d 2.0",
        "v": f"ReduceMean s axes={axes}",
        "w": "Add v 1e-5",
        "r": "Sqrt w",
        "i": "Reciprocal r",
        "n": "Div d r",
        "a": "Mul n g",
        "y": "Add a b",
        **changes,
    }
    pattern(name, ";".join(f"{key} = {step}" for key, step in steps.items()), inputs)


layer_norm("layer_norm yes bert", rows, "[-1]")
layer_norm("layer_norm yes two subtractions", rows, "[2]", s="Mul e e", n="Mul i d", y="Add b a")
layer_norm("layer_norm yes two axes", rows, "[1,2]")
layer_norm("layer_norm yes channels", image, "[1]")
layer_norm("layer_norm yes gain by token", {**rows, "g": floats(2, 3, 1)}, "[-1]")
layer_norm("layer_norm no other mean", rows, "[-1]", m="ReduceMean x axes=[1]")
layer_norm("layer_norm no fourth power", rows, "[-1]", s="Pow d 4.0")
layer_norm("layer_norm no other numerator", rows, "[-1]", n="Div x r")
layer_norm("rms_norm yes llama", rows, "[-1]", s="Pow x 2.0", n="Mul x i", y="Identity a")
layer_norm("rms_norm yes power", rows, "[-1]", s="Mul x x", i="Pow w -0.5", n="Mul i x")
layer_norm("rms_norm no sum", rows, "[-1]", s="Mul x x", v="ReduceMax s axes=[-1]", n="Div x r")
layer_norm("rms_norm no half", rows, "[-1]", s="Mul x x", i="Div 0.5 r", n="Mul x i")

x = {"x": floats(3, 7, low=-4, high=4)}
ERF = "a = Div x 1.4142135; e = Erf a; g = Add e 1.0;"
pattern("gelu yes bert", ERF + "p = Mul x g; y = Mul p 0.5", x)
pattern("gelu yes half first", ERF + "p = Mul 0.5 x; y = Mul g p", x)
pattern(
    "gelu yes product",
    "a = Mul x 0.70710678; e = Erf a; g = Add 1.0 e; p = Mul g 0.5; y = Mul x p",
    x,
)
pattern("gelu no root", ERF.replace("1.4142135", "1.4143") + "p = Mul x g; y = Mul p 0.5", x)
pattern("gelu no half", ERF + "p = Mul x g; y = Mul p 0.25", x)
pattern("gelu no other factor", ERF + "p = Mul z g; y = Mul p 0.5", {**x, "z": floats(3, 7)})
TANH = "t = Tanh a; g = Add t 1.0; p = Mul x 0.5; y = Mul p g"
CUBIC = "c = Pow x 3.0; d = Mul c 0.044715; s = Add x d; a = Mul s 0.7978845608;"
pattern("gelu_tanh yes gpt2", CUBIC + TANH, x)
pattern(
    "gelu_tanh yes nested",
    "c = Mul x 0.044715; d = Mul c x; s = Add d 1.0; r = Mul x 0.7978845608; a = Mul r s;" + TANH,
    x,
)
pattern("gelu_tanh no square", CUBIC.replace("3.0", "2.0") + TANH, x)
pattern("gelu_tanh no constant", CUBIC.replace("0.044715", "0.0447") + TANH, x)
pattern("silu yes plain", "s = Sigmoid x; y = Mul x s", x)
pattern("silu yes quick gelu", "a = Mul 1.702 x; s = Sigmoid a; y = Mul s x", x)
pattern("silu no gate", "s = Sigmoid z; y = Mul x s", {**x, "z": floats(3, 7)})

# Pooling leaves its result channels-last.
for fires, restored in ("yes", [0, 6, 2, -1]), ("no", [2, 4, 3, 2]):
    model(
        f"group_norm_{fires}_exported",
        [
            node("AveragePool", "x", "a", kernel_shape=[2, 1]),
            node("Reshape", "a groups", "b"),
            node("InstanceNormalization", "b scale bias", "c"),
            node("Reshape", "c shape", "y"),
        ],
        {
            "x": floats(2, 6, 3, 2),
            "groups": const([0, 3, -1]),
            "scale": const(floats(3)),
            "bias": const(floats(3)),
            "shape": const(restored),
        },
    )
