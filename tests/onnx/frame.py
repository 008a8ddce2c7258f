"""How the files in `cases` declare small ONNX models. Each call of `op` or `model` adds a case.

    op("Softmax", floats(2, 3), axis=0, opset=13)
    op("Clip", floats(4), None, const(0.5))             # an input left out, and an initializer
    op("Split", floats(6), outputs=2, num_outputs=2)
    op("Round", [0.5, 1.5], expected=[[0.0, 2.0]])      # Python's numbers are float32 and int64
    model("square", [node("Mul", "x x", "y")], {"x": floats(3)})
    model("text", "g (float[3] x) => (float[3] y) { y = Neg(x) }", {"x": floats(3)})

The expected outputs are onnx.reference's, unless they are given. To try a family:

    tests/onnx/make_cases.py /tmp/cases FAMILY
    tests/onnx/check_cases.py build/bin/equigrad cpu /tmp/cases
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
NEWEST_OPSET = onnx.defs.onnx_opset_version()
bfloat16 = ml_dtypes.bfloat16


@dataclass
class Options:
    """The keywords that `op` and `model` share."""

    opset: int = NEWEST_OPSET
    expected: Sequence[Any] | None = None  # every output; [] compares the backends' bits alone
    rtol: float = 1e-3
    atol: float = 1e-5
    refused: str | None = None  # a pattern for the error that loading or running must give
    gradient: bool = True  # False where finite differences cannot follow the gradient
    batch: bool = True  # False where a batch of inputs cannot pass through the model
    dynamic: bool = False  # leaves the inputs' sizes open
    more: Sequence[Mapping[str, Any]] = ()  # further data sets, whose shapes may differ
    functions: Sequence[onnx.FunctionProto] = ()


@dataclass
class Case:
    name: str
    proto: onnx.ModelProto
    data_sets: list[dict[str, Array]]
    options: Options


@dataclass
class Family:
    """What the file that is being read has declared."""

    cases: list[Case] = field(default_factory=list)
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))


families = [Family()]


@dataclass
class Constant:
    value: Array


def array(value: Any, dtype: DTypeLike | None = None) -> Array:
    """Python's floats become float32."""
    result = np.asarray(value, dtype)
    is_plain = dtype is None and not isinstance(value, np.ndarray | np.generic)
    return result.astype(np.float32) if is_plain and result.dtype == np.float64 else result


def const(value: Any, dtype: DTypeLike | None = None) -> Constant:
    """An input that is an initializer."""
    return Constant(array(value, dtype))


def floats(*shape: int, low: float = -2, high: float = 2, dtype: DTypeLike = np.float32) -> Array:
    return np.asarray(families[-1].random.uniform(low, high, shape)).astype(dtype)


def integers(*shape: int, low: int = 0, high: int = 9, dtype: DTypeLike = np.int64) -> Array:
    """From `low` to `high`, both included."""
    return np.asarray(families[-1].random.integers(low, high, shape, endpoint=True)).astype(dtype)


def bools(*shape: int) -> Array:
    return integers(*shape, high=1, dtype=np.bool_)


def names(text: str) -> list[str]:
    """Names with spaces between; "_" is one that is left out."""
    return ["" if name == "_" else name for name in text.split()]


def node(op_type: str, inputs: str, outputs: str, **attributes: Any) -> onnx.NodeProto:
    """`op_type` may follow a domain and a dot. The node is named after its first output."""
    domain, _, kind = op_type.rpartition(".")
    made = helper.make_node(kind, names(inputs), names(outputs), domain=domain or None)
    made.name = f"{kind}_{outputs.split()[0]}"
    for key, value in attributes.items():
        if isinstance(value, np.ndarray):
            value = numpy_helper.from_array(value)
        is_empty = isinstance(value, list | tuple) and not value
        list_type = onnx.AttributeProto.INTS if is_empty else None
        made.attribute.append(helper.make_attribute(key, value, attr_type=list_type))
    return made


def graph(
    nodes: Sequence[onnx.NodeProto],
    inputs: str,
    outputs: str,
    constants: Mapping[str, Any] | None = None,
) -> onnx.GraphProto:
    """A subgraph, whose ports have no declared types."""
    return helper.make_graph(
        nodes,
        "graph",
        [helper.make_empty_tensor_value_info(name) for name in names(inputs)],
        [helper.make_empty_tensor_value_info(name) for name in names(outputs)],
        [numpy_helper.from_array(array(value), name) for name, value in (constants or {}).items()],
    )


def function(
    name: str,
    nodes: Sequence[onnx.NodeProto],
    inputs: str,
    outputs: str,
    attributes: str = "",
    opset: int = NEWEST_OPSET,
) -> onnx.FunctionProto:
    """A function, which a node calls as "local.NAME"."""
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    return helper.make_function(
        "local", name, names(inputs), names(outputs), nodes, opsets, names(attributes)
    )


def declare(name: str, value: Array, is_dynamic: bool) -> onnx.ValueInfoProto:
    shape = [None] * value.ndim if is_dynamic else value.shape
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), shape)


def all_nodes(nodes: Sequence[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """The nodes, and those of their subgraphs."""
    inner = [attribute.g.node for outer in nodes for attribute in outer.attribute]
    return [*nodes, *(found for body in inner for found in all_nodes(body))]


def model(
    name: str,
    body: Sequence[onnx.NodeProto] | str,
    inputs: Mapping[str, Any],
    outputs: str | None = None,
    **keywords: Any,
) -> None:
    """Adds a case of several nodes, or of a graph in ONNX's text syntax. An input that is a `const`
    is an initializer. The outputs are the last node's, unless they are named."""
    options = Options(**keywords)
    options.dynamic |= bool(options.more)
    given = {key: array(value) for key, value in inputs.items() if not isinstance(value, Constant)}
    if isinstance(body, str):
        main = onnx.parser.parse_graph(body)
    else:
        main = graph(body, "", outputs or " ".join(body[-1].output))
        main.input.extend(declare(key, value, options.dynamic) for key, value in given.items())
    main.initializer.extend(
        numpy_helper.from_array(value.value, key)
        for key, value in inputs.items()
        if isinstance(value, Constant)
    )
    nodes = all_nodes([*main.node, *(inner for f in options.functions for inner in f.node)])
    domains = sorted({inner.domain for inner in nodes} - {""})
    opsets = [helper.make_opsetid("", options.opset), *(helper.make_opsetid(d, 1) for d in domains)]
    proto = helper.make_model(main, opset_imports=opsets, functions=options.functions)
    more = [{**given, **{key: array(value) for key, value in s.items()}} for s in options.more]
    cases = families[-1].cases
    safe_name = re.sub(r"\W+", "_", name)
    cases.append(Case(f"{len(cases):03}_{safe_name}", proto, [given, *more], options))


def op(op_type: str, *inputs: Any, outputs: int | str = 1, name: str = "", **keywords: Any) -> None:
    """Adds a case of one node, whose inputs are x0, x1 and so on. `outputs` is their number, or
    their names. A keyword that is no field of Options is an attribute."""
    options = {own.name: keywords.pop(own.name) for own in fields(Options) if own.name in keywords}
    given = {f"x{i}": value for i, value in enumerate(inputs) if value is not None}
    input_names = " ".join("_" if value is None else f"x{i}" for i, value in enumerate(inputs))
    if isinstance(outputs, int):
        outputs = " ".join(f"y{i}" for i in range(outputs))
    body = [node(op_type, input_names, outputs, **keywords)]
    model(f"{op_type} {name}".strip(), body, given, **options)
