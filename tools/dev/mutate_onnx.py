#!/usr/bin/env python3
"""mutate_onnx.py CASES OUT COUNT [SEED]: writes seeds for the fuzz target `onnx`.

CASES holds folders FAMILY/NAME in ONNX's test layout. OUT gets each model, and COUNT more with odd
attributes, ranks, types and constants. Flipped bytes seldom get so far past the parser."""

import random
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, helper, numpy_helper

INTEGERS = [0, 0, 1, 1, 2, 3, 5, 8, 9, 64, -1, -1, -2, -3, -9, 2**31 - 1, -(2**31), 2**31, 2**32]
INTEGERS += [2**40, 2**62, 2**63 - 1, -(2**63), -(2**63) + 1]
FLOATS = [0, -0.0, 1, -1, 0.5, 3, 1e-30, 1e9, 1e30, -1e30, np.inf, -np.inf, np.nan]
SIZES = [0, 1, 1, 2, 2, 3, 4]
TYPES = [TensorProto.FLOAT, TensorProto.INT64, TensorProto.INT32, TensorProto.BOOL]
TYPES += [TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.UINT64]
TYPES += [TensorProto.UINT8, TensorProto.INT8]
pick = random.choice


def with_fixed_integers(folder: Path) -> onnx.ModelProto:
    """Small inputs become initializers, since seeded ones would seldom be valid shapes or axes."""
    model = onnx.load(folder / "model.onnx")
    for path in folder.glob("test_data_set_0/input_*.pb"):
        tensor = onnx.load_tensor(path)
        is_small = len(tensor.dims) <= 1 or tensor.data_type == TensorProto.INT64
        for port in list(model.graph.input):
            if port.name == tensor.name and is_small:
                model.graph.input.remove(port)
                model.graph.initializer.append(tensor)
    for port in model.graph.output:
        port.ClearField("type")
    return model


def odd_list(values: list[int], choices: list[int]) -> list[int]:
    values, place = list(values), random.randrange(len(values) or 1)
    kind = random.randrange(6)
    if kind == 0:
        return [pick(choices) for _ in range(random.randrange(11))]
    if kind == 1:
        return values[:place] + values[place + 1 :]
    if kind == 2:
        return [*values[:place], pick(choices), *values[place:]]
    return [*values[:place], pick(choices), *values[place + 1 :]]


def change_attribute(model: onnx.ModelProto, node: onnx.NodeProto) -> None:
    schema = onnx.defs.get_schema(node.op_type, model.opset_import[0].version)
    name = pick(sorted(schema.attributes))
    old = next((found for found in node.attribute if found.name == name), None)
    if old is not None and random.random() < 0.15:
        node.attribute.remove(old)
        return
    declared: Any = schema.attributes[name].type
    kind = declared.value
    attribute = old or node.attribute.add(name=name, type=kind)
    if kind == AttributeProto.INT:
        attribute.i = pick(INTEGERS)
    elif kind == AttributeProto.FLOAT:
        attribute.f = pick(FLOATS)
    elif kind == AttributeProto.INTS:
        attribute.ints[:] = odd_list(list(attribute.ints), INTEGERS)
    elif kind == AttributeProto.FLOATS:
        attribute.floats[:] = [pick(FLOATS) for _ in range(random.randrange(5))]
    elif kind == AttributeProto.GRAPH:
        change_wiring(model, pick(attribute.g.node))
    elif kind == AttributeProto.STRINGS:
        attribute.strings[:] = list(attribute.strings)[1:] * random.randrange(4)
    else:
        text = bytearray(attribute.s)
        text[random.randrange(len(text))] = pick(b".,->aij ")
        attribute.s = bytes(text)


def change_constant(model: onnx.ModelProto, _: onnx.NodeProto) -> None:
    tensor = pick(model.graph.initializer)
    value = numpy_helper.to_array(tensor).copy()
    if random.random() < 0.4 or value.size == 0:
        value = np.resize(value, odd_list(list(value.shape), SIZES)[:8])
    else:
        odd = pick(INTEGERS) if value.dtype.kind in "iub" else pick(FLOATS)
        value.flat[random.randrange(value.size)] = np.array(odd).astype(value.dtype)
    if random.random() < 0.1:
        value = value.astype(helper.tensor_dtype_to_np_dtype(pick(TYPES)))
    tensor.CopyFrom(numpy_helper.from_array(value, tensor.name))


def change_port(model: onnx.ModelProto, _: onnx.NodeProto) -> None:
    port = pick(model.graph.input)
    old = port.type.tensor_type
    sizes = [size.dim_value for size in old.shape.dim]
    if random.random() < 0.2:
        old.elem_type = pick(TYPES)
    else:
        port.type.CopyFrom(helper.make_tensor_type_proto(old.elem_type, odd_list(sizes, SIZES)))


def change_wiring(model: onnx.ModelProto, node: onnx.NodeProto) -> None:
    names = ["", *node.input, *(tensor.name for tensor in model.graph.initializer)]
    kind = random.randrange(5)
    if kind == 0:
        node.input.append(pick(names))
    elif kind == 1:
        del node.input[-1:]
    elif kind == 2:
        node.output.append(f"more{len(node.output)}")
        model.graph.output.add(name=node.output[-1])
    elif kind == 3:
        model.opset_import[0].version = random.randint(7, onnx.defs.onnx_opset_version())
    else:
        node.input[random.randrange(len(node.input))] = pick(names)


def mutant_of(original: onnx.ModelProto) -> onnx.ModelProto:
    model = onnx.ModelProto()
    model.CopyFrom(original)
    changes = [change_attribute, change_constant, change_port] * 2 + [change_wiring]
    wanted = pick([1, 1, 2, 2, 3])
    for _ in range(20):
        try:
            pick(changes)(model, pick(model.graph.node))
        except (IndexError, ValueError, onnx.defs.SchemaError):
            continue  # the model has nothing that this change applies to
        if (wanted := wanted - 1) == 0:
            break
    return model


def main(cases: Path, out: Path, count: int) -> None:
    out.mkdir(parents=True, exist_ok=True)
    by_op: dict[str, list[onnx.ModelProto]] = {}
    for number, path in enumerate(sorted(cases.glob("*/*/model.onnx"))):
        model = with_fixed_integers(path.parent)
        has_text = any(tensor.data_type == TensorProto.STRING for tensor in model.graph.initializer)
        if model.ByteSize() < 8192 and model.graph.node and not has_text:
            (out / f"case-{number}").write_bytes(model.SerializeToString())
            by_op.setdefault(model.graph.node[-1].op_type, []).append(model)
    groups = list(by_op.values())
    for number in range(count):
        mutant = mutant_of(pick(pick(groups)))
        (out / f"mutant-{number}").write_bytes(mutant.SerializeToString())


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    random.seed(sys.argv[4] if len(sys.argv) == 5 else None)
    with np.errstate(all="ignore"):
        main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
