#!/usr/bin/env python3
"""make_onnx.py KIND PATH...: saves a tiny model of each kind, in the place of a pretrained one."""

import sys
from pathlib import Path

import numpy as np
import onnx

# Each kind's graph, and the shapes of its weights.
KINDS: dict[str, tuple[str, dict[str, tuple[int, ...]]]] = {
    "classifier": (
        """(float[b, 3, 224, 224] image) => (float[b, 1000] scores) {
            pooled = GlobalAveragePool(image)
            row = Flatten(pooled)
            scores = MatMul(row, weights)
        }""",
        {"weights": (3, 1000)},
    ),
    "encoder": (
        """(int64[b, t] input_ids, int64[b, t] attention_mask) => (float[b, t, 8] states) {
            x = Gather(table, input_ids)
            h = MatMul(x, weights)
            states = Tanh(h)
        }""",
        {"table": (32, 8), "weights": (8, 8)},
    ),
    "cosh": ('(float[3, 7] x) => (float[3, 7] y) { a = Neg(x) ["Cosh_1"] y = Cosh(a) }', {}),
    "unknown": ("(double[1] x) => (double[1] y) { y = com.example.Novel(x) }", {}),
}

for kind, path in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
    graph, shapes = KINDS[kind]
    header = '<ir_version: 8, opset_import: ["" : 17, "com.example" : 1]>'
    model = onnx.parser.parse_model(f"{header} {kind} {graph}")
    for name, shape in shapes.items():
        values = np.random.default_rng(0).normal(0, 0.5, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
