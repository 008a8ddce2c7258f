#!/usr/bin/env python3
"""Writes the models that the library's suites load, sound and damaged. usage: models.py FOLDER"""

import os
import shutil
import sys
from pathlib import Path

try:
    import numpy as np
    import onnx
    from onnx import TensorProto, helper, numpy_helper, parser
except ImportError as missing:
    print(f"{missing}; pip install -r .ci/requirements.txt")
    sys.exit(1 if os.environ.get("CI") == "true" else 77)

HEADER = '<ir_version: 10, opset_import: ["" : 18, "own" : 1]>\n'
FUNCTION = '<domain: "own", opset_import: ["" : 18, "own" : 1]>\n'
RANDOM = np.random.default_rng(0)


def model(text: str, initializers: dict[str, np.ndarray] | None = None) -> onnx.ModelProto:
    made = parser.parse_model(HEADER + text)
    for name, values in (initializers or {}).items():
        made.graph.initializer.append(numpy_helper.from_array(values, name))
    return made


def normal(*shape: int, dtype: type = np.float32) -> np.ndarray:
    return np.asarray(RANDOM.normal(size=shape), dtype)


def network() -> onnx.ModelProto:
    """Has an initializer of each kind: weights, and those that training must leave alone."""
    made = model(
        """net (float[n, 4] x) => (float[n] y) {
            first = Gemm <transB = 1> (x, w, b)
            bounded = Clip (first, low)
            masked = Add (bounded, mask)
            hidden = Softmax (masked)
            product = MatMul (hidden, v)
            biased = Add (product, c)
            halved = Mul (biased, half)
            scaled = Mul (halved, single)
            rows = Shape <end = 1> (x)
            y = Reshape (scaled, rows)
        }""",
        {
            "w": normal(3, 4),
            "b": normal(3),
            "v": normal(3, 1),
            "c": normal(1),
            "low": np.array([-5], np.float32),
            "mask": np.array([0, 0, -1e9], np.float32),
            "half": np.array(0.5, np.float32),
            "single": np.array([3], np.float32),
            "unused": normal(2),
        },
    )
    made.graph.initializer[0].name = made.graph.node[0].input[1] = "/layer//0\n/w."
    made.graph.node[0].name = "first"
    made.graph.node[0].metadata_props.add(key="newer", value="than the oldest schema")
    helper.set_model_props(made, {"licence": "none"})
    return made


def moved_images() -> onnx.ModelProto:
    """A sum lies in memory as its first term does, but with a batch of 1 as its second does."""
    return model(
        """g (float[n, 7, 6, 9] x) => (float[n, m] y) {
            images = Transpose <perm = [0, 2, 3, 1]> (x)
            positions = Tanh (p)
            z = Add (images, positions)
            sums = ReduceSum (z, axes)
            means = GlobalAveragePool (z)
            resized = Resize <mode = "cubic"> (z, , scales)
            last = Transpose <perm = [0, 3, 1, 2]> (x)
            more = Tanh (q)
            both = Add (last, more)
            groups = Reshape (both, grouped)
            normal = InstanceNormalization (groups, one, one)
            shape = Shape (both)
            restored = Reshape (normal, shape)
            a = Flatten (sums)
            b = Flatten (means)
            c = Flatten (resized)
            d = Flatten (restored)
            y = Concat <axis = 1> (a, b, c, d)
        }""",
        {
            "p": normal(6, 9, 7),
            "q": normal(9, 7, 6),
            "axes": np.array([1, 3], np.int64),
            "scales": np.array([1, 1, 1.5, 1.5], np.float32),
            "grouped": np.array([0, 1, -1], np.int64),
            "one": np.array([1], np.float32),
        },
    )


def sound() -> dict[str, onnx.ModelProto]:
    chain = "".join(f"v{i + 1} = Neg (v{i})\n" for i in reversed(range(20000)))
    return {
        "network": network(),
        "moved_images": moved_images(),
        "images": model(
            """g (float[n, 3, 5, 5] x) => (float[n, 700, 3, 3] y) {
                tied = Identity (w)
                y = Conv (x, tied)
            }""",
            {"w": normal(700, 3, 3, 3)},
        ),
        "half": model(
            "g (float16[n, 4] x) => (float16[n, 2] y) { y = MatMul (x, w) }",
            {"w": normal(4, 2, dtype=np.float16)},
        ),
        "table": model(
            "g (int64[n] x) => (float[n, 2] y) { y = Gather (w, x) }", {"w": normal(5, 2)}
        ),
        "default": model(
            "g (float[2] x, float[2] w) => (float[2] y) { y = Add (x, w) }",
            {"w": np.array([1, 2], np.float32)},
        ),
        "draws": model("g (float[n] x) => (float[n] y) { y = RandomUniformLike (x) }"),
        "branch": model(
            """g (float[n] x) => (float[n] y) {
                total = ReduceSum <keepdims = 0> (x)
                zero = Constant <value_float = 0.0> ()
                rises = Greater (total, zero)
                y = If (rises) <
                    then_branch = t () => (float[n] r) { r = Identity (x) },
                    else_branch = e () => (float[n] r) { r = Neg (x) }>
            }"""
        ),
        "determinant": model("g (float[2, 2] x) => (float y) { y = Det (x) }"),
        "unsorted": model(f"g (float[1] v0) => (float[1] v20000) {{ {chain} }}"),
        "rotary": model(
            """g (int64[n, 1] positions, int64[n] x) => (float[n, 3] y) {
                times = Cast <to = 1> (positions)
                angles = Mul (times, frequencies)
                cosines = Cos (angles)
                rows = Gather (table, x)
                stretched = Mul (rows, alpha)
                waves = Sin (stretched)
                turned = Mul (waves, cosines)
                gained = Mul (turned, gain)
                y = Add (gained, window)
            }""",
            {
                "frequencies": normal(3),
                "table": normal(5, 3),
                "alpha": normal(3),
                "gain": np.array([0, -100, -200], np.float32),
                "window": np.array([0, -100, -100], np.float32),
            },
        ),
        "float64": model(
            """g (float[2] x) => (float[2] y) {
                narrow = Cast <to = 1> (w)
                y = Add (x, narrow)
            }""",
            {"w": np.array([0.1, 1e-300], np.float64)},
        ),
        "steady": model(
            """g (float[1] x) => (float[1] y) {
                go = Constant <value = bool {1}> ()
                y = Loop (, go, x) <body = b (int64 i, bool c, float[1] v) => (bool d, float[1] r) {
                    d = Cast <to = 9> (c)
                    r = Neg (v)
                }>
            }"""
        ),
        "endless": model(
            """g (float[1] x) => (float[1] y) {
                many = Constant <value_int = 9223372036854775807> ()
                y = Loop (many, , x) <body = b (int64 i, bool c, float[1] v) => (bool c, float[1] r)
                    { r = Neg (v) }>
            }"""
        ),
    }


def field(number: int, payload_size: int) -> bytes:
    """The start of a protobuf field whose payload follows."""
    start = bytearray([number << 3 | 2])
    while payload_size > 127:
        start.append(payload_size & 127 | 128)
        payload_size >>= 7
    return bytes([*start, payload_size])


def nested(depth: int) -> bytes:
    """A model's graph, in which each node has an attribute with a graph, and so on."""
    starts, size = [], 0
    for number in [6, 5, 1] * depth + [7]:
        starts.append(field(number, size))
        size += len(starts[-1])
    return b"".join(reversed(starts))


def damaged() -> dict[str, bytes]:
    ports = "g (float[1] x) => (float[1] y)"
    doubling = "".join(
        f"{FUNCTION} F{i} (a) => (c) {{ b = own.F{i + 1} (a) \n c = own.F{i + 1} (b) }}"
        for i in range(23)
    )
    models = {
        "cycle": model(ports + "{ a = Add (x, y) \n y = Neg (a) }"),
        "captured_cycle": model(
            ports
            + """{ y = If (x) <then_branch = t () => (float r) { r = Neg (y) },
                               else_branch = e () => (float r) { r = Neg (x) }> }"""
        ),
        "undefined": model(ports + "{ y = Neg (z) }"),
        "twice": model(ports + "{ y = Neg (x) \n y = Abs (x) }"),
        "recursive": model(
            f"{ports} {{ y = own.F (x) }} {FUNCTION} F (a) => (b) {{ b = own.F (a) }}"
        ),
        "doubling": model(
            f"{ports} {{ y = own.F0 (x) }} {doubling} {FUNCTION} F23 (a) => (b) {{ b = Neg (a) }}"
        ),
        "lacking": model(
            """g (double[1] x) => (float[1] y) {
                a = own.Novel (x)
                b = Relu <leak = 1> (a)
                c = Gelu <approximate = "guess"> (b)
                d = own.Novel (c)
                y = Cast <to = 8> (d)
            }"""
        ),
    }
    models["lacking"].opset_import[0].version = 20
    for name, dims in {"huge": [1 << 40, 1 << 40], "negative": [-1], "short": [1 << 30]}.items():
        models[name] = model(ports + "{ y = Add (x, w) }", {"w": normal(1)})
        models[name].graph.initializer[0].dims[:] = dims
    for name, version in {"future": 1000, "ancient": 1}.items():
        models[name] = model(ports + "{ y = Add (x, x) }")
        models[name].opset_import[0].version = version
    lacks = "".join(f"v{i} = own.AnOpWithALongName{i} (x)\n" for i in range(100))
    models["lacks_much"] = model(f"{ports} {{ {lacks} y = Neg (x) }}")
    return {name: made.SerializeToString() for name, made in models.items()} | {
        "empty": b"",
        "pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
        "no_graph": onnx.ModelProto(ir_version=10).SerializeToString(),
        "nested": nested(100000),
    }


def external(location: str, offset: int = 8, tensors: int = 1) -> bytes:
    made = model("g (float[2] x) => (float[2] y) { y = Add (x, w0) }")
    for i in range(tensors):
        tensor = made.graph.initializer.add(name=f"w{i}", dims=[2], data_type=TensorProto.FLOAT)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=location)
        tensor.external_data.add(key="offset", value=str(offset))
    return bytes(made.SerializeToString())


def write_external(root: Path) -> None:
    folder, blobs, snapshot = root / "external", root / "blobs", root / "snapshot"
    for each in folder / "inner", root / "external2", blobs, snapshot:
        each.mkdir(parents=True)
    for path in folder / "inner/data", root / "secret", root / "external2/data", blobs / "2":
        path.write_bytes(np.array([0, 0, 1, 2], np.float32).tobytes())
    (folder / "link").symlink_to(root / "secret")
    (folder / "sibling").symlink_to(root / "external2")
    os.mkfifo(folder / "pipe")
    models = {
        "inside": external("inner/data"),
        "climbs": external("inner/../../secret"),
        "absolute": external(str(root / "secret")),
        "link": external("link"),
        "sibling": external("sibling/data"),
        "pipe": external("pipe"),
        "absent": external("absent"),
        "past_end": external("inner/data", offset=12),
        "overlaps": external("inner/data", tensors=100),
    }
    for name, content in models.items():
        (folder / f"{name}.onnx").write_bytes(content)
    # As a hub's cache lays files out.
    (blobs / "1").write_bytes(external("data"))
    (snapshot / "model.onnx").symlink_to("../blobs/1")
    (snapshot / "data").symlink_to("../blobs/2")


def main() -> None:
    root = Path(sys.argv[1]).resolve()
    shutil.rmtree(root, ignore_errors=True)
    write_external(root)
    files = {name: made.SerializeToString() for name, made in sound().items()} | damaged()
    for name, content in files.items():
        (root / f"{name}.onnx").write_bytes(content)


if __name__ == "__main__":
    main()
