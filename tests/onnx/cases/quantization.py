"""Quantised tensors, their products and convolutions, and codes that are packed into words."""

from typing import Any

import numpy as np
from frame import Array, Constant, const, floats, integers, model, node, op
from onnx import TensorProto


def codes(dtype: type[np.integer[Any]], *shape: int) -> Array:
    limits = np.iinfo(dtype)
    return integers(*shape, low=int(limits.min), high=int(limits.max), dtype=dtype)


def scales(*shape: int) -> Constant:
    return const(floats(*shape, low=0.01, high=0.03))


def uint8(*shape: int) -> Array:
    return codes(np.uint8, *shape)


def int8(*shape: int) -> Array:
    return codes(np.int8, *shape)


TIES = [-1e9, -5.0, -3.0, -1.0, 1.0, 3.0, 5.0, 1e9]
op("QuantizeLinear", TIES, const(2.0), const(1, np.uint8), opset=10)
op("QuantizeLinear", TIES, const(2.0), output_dtype=TensorProto.INT16)
op("QuantizeLinear", floats(2, 3, 5), scales(5), const(int8(5)), axis=-1, opset=13)
op("QuantizeLinear", floats(5, 2), scales(3, 2), const(uint8(3, 2)), axis=0, block_size=2)
op("QuantizeLinear", floats(2, 3), scales(2), refused="axis 1 of x has size 3")
op("QuantizeLinear", floats(2, 3), scales(2, 3), block_size=2, refused="blocks of 2 need")
op("DequantizeLinear", codes(np.uint16, 2, 3), scales(3), const(codes(np.uint16, 3)))
op("DequantizeLinear", codes(np.int32, 4), scales())
op("DequantizeLinear", int8(2, 7), scales(2, 2), block_size=4)
op("DequantizeLinear", int8(2), scales(), const(1, np.uint8), refused="so must zero_point")
op("DynamicQuantizeLinear", floats(3, 1400), outputs=3, gradient=False)

op("MatMulInteger", uint8(2, 3, 9), const(int8(9, 5)), uint8(), const(int8(5)))
op("MatMulInteger", int8(3, 1, 2, 4), uint8(2, 4, 3), None, uint8(2, 1, 3))
op("MatMulInteger", int8(6), int8(6))
op(
    "MatMulInteger",
    np.array([[3, 4], [5, 7]], np.uint8),
    np.array([[1], [2]], np.int8),
    np.array([1, 5], np.uint8),
    expected=[np.array([[8], [4]], np.int32)],
    name="a zero point for each row",
)
op("MatMulInteger", uint8(2, 3), uint8(2, 3), refused="inner sizes differ")

# Scales that are powers of two leave the reference's float64 nothing to round otherwise.
X_FORM = const(0.125), const(120, np.uint8)
W_FORM = const([0.25, 0.5, 0.125, 0.25]), const([0, 1, -2, 3], np.int8)
op("QLinearMatMul", uint8(3, 9), *X_FORM, const(int8(9, 4)), *W_FORM, const(8.0), const(int8()))
for channels in 2, 32:
    image, weight = uint8(2, 2 * channels, 5, 4), const(int8(4, channels, 3, 3))
    op("ConvInteger", image, weight, uint8(), W_FORM[1], group=2, pads=[1, 0, 2, 1], strides=[2, 1])
    ending = const(32.0), const(128, np.uint8), const(integers(4, high=999, dtype=np.int32))
    op("QLinearConv", image, *X_FORM, weight, *W_FORM, *ending, group=2, auto_pad="SAME_UPPER")
op("ConvInteger", int8(1, 90, 7), const(uint8(64, 90, 3)), int8(), dilations=[2], pads=[2, 1])

# These weights are large enough to stay on the device, packed.
model(
    "dynamic layer",
    [
        node("Gather", "table ids", "rows"),
        node("DequantizeLinear", "rows table_scale table_zero", "x"),
        node("DynamicQuantizeLinear", "x", "q q_scale q_zero"),
        node("MatMulInteger", "q w q_zero w_zero", "sums"),
        node("Cast", "sums", "numbers", to=TensorProto.FLOAT),
        node("Mul", "q_scale w_scale", "scale"),
        node("Mul", "numbers scale", "scaled"),
        node("Add", "bias scaled", "y"),
    ],
    {
        "ids": integers(2, 3, low=-130, high=129),
        "table": const(uint8(130, 132)),
        "table_scale": scales(),
        "table_zero": const(uint8()),
        "w": const(int8(132, 130)),
        "w_zero": const(int8(130)),
        "w_scale": scales(130),
        "bias": const(floats(130)),
    },
    "y scaled",
    atol=1e-4,
    gradient=False,
)

model(
    "rows of a dequantised table",
    [node("DequantizeLinear", "codes scale zero", "table"), node("Gather", "table ids", "y")],
    {"ids": [[-3, 2]], "codes": const(int8(3, 100)), "scale": scales(), "zero": const(int8())},
)

PRODUCTS: list[tuple[str, Array, Array, int, dict[str, Any]]] = [
    ("MatMul", uint8(2, 3, 5), int8(5, 4), -1, {}),
    ("MatMul", uint8(3, 4), int8(4, 4), 0, {}),
    ("Gemm", uint8(5, 3), int8(4, 5), 0, {"transA": 1, "transB": 1}),
    ("Conv", uint8(1, 3, 4, 4), int8(4, 3, 3, 3), 0, {"pads": [1, 1, 1, 1]}),
    ("Conv", uint8(1, 460, 3, 3), int8(4, 460, 3, 3), 0, {"pads": [1, 0, 0, 1]}),
]
for kind, x, w, axis, attributes in PRODUCTS:
    model(
        f"dequantised {kind}",
        [
            node("DequantizeLinear", "q q_scale q_zero", "x"),
            node("DequantizeLinear", "codes w_scale w_zero", "w", axis=axis),
            node(kind, "x w" if kind == "MatMul" else "x w bias", "y", **attributes),
        ],
        {
            "q": x,
            "q_scale": X_FORM[0],
            "q_zero": X_FORM[1],
            "codes": const(w),
            "w_scale": W_FORM[0],
            "w_zero": W_FORM[1],
            "bias": const(floats(4)),
        },
        atol=1e-2,
        gradient=False,
    )

for grouping, highest in ({"bits": 7}, 127), ({"radix": 5, "group_size": 27}, 4):
    for words in TensorProto.UINT8, TensorProto.UINT32:
        model(
            "packed and unpacked",
            [
                node("Pack", "x", "words", axis=1, output_type=words, **grouping),
                node("Unpack", "words count", "y", axis=1, **grouping),
            ],
            {"x": integers(2, 59, 3, high=highest, dtype=np.uint8), "count": const(59)},
            "words y",
        )
op("Pack", uint8(3), bits=2, radix=4, refused="either bits")
op("Pack", uint8(3), radix=2, group_size=63, refused="beyond 2")
op("Unpack", uint8(3), const(2**62), bits=2, refused="cannot have")
op("Unpack", uint8(3), const(3), bits=2, refused="do not take 3 words")

SHORT = {"q4_0": 18, "q4_1": 20, "q5_0": 22, "q5_1": 24, "q8_0": 34, "q8_1": 36}
LONG = {"q2_k": 84, "q3_k": 110, "q4_k": 144, "q5_k": 176, "q6_k": 210, "q8_k": 292}
for name, size in {**SHORT, "mxfp4": 17, **LONG}.items():
    shape = [3, 256 if name in LONG else 32]
    op("DequantizePacked", uint8(3 * size), format=f"gguf:{name}", shape=shape, name=name)
op("DequantizePacked", uint8(19), format="gguf:q4_0", shape=[32], refused="blocks of 18 bytes")
op("DequantizePacked", uint8(66), format="gguf:iq2_xxs", shape=[256], refused="iq2_xxs")
