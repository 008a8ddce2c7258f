"""If, Loop, Scan and functions."""

import numpy as np
from frame import array, const, floats, function, graph, model, node
from onnx import AttributeProto, helper, parser

inner = node(
    "If",
    "c",
    "nested",
    then_branch=graph([node("Mul", "x late", "r")], "", "r"),
    else_branch=graph([], "", "x"),
)
outer = node(
    "If",
    "c",
    "y",
    then_branch=graph([inner, node("Add", "nested w", "r2")], "", "r2", {"w": floats(3)}),
    else_branch=graph([node("Neg", "late", "r")], "", "r"),
)
for condition in True, False:
    inputs = {"c": const(condition), "x": floats(3)}
    model("captures", [node("Exp", "x", "late"), outer], inputs)

# The state doubles until its sum passes 20, and each iteration gives a row too.
doubling = graph(
    [
        node("Add", "v v", "next"),
        node("ReduceSum", "next", "total", keepdims=0),
        node("Less", "total most", "again"),
        node("Cast", "i", "count", to=1),
        node("Mul", "v count", "row"),
    ],
    "i go v",
    "again next row",
    {"most": 20.0},
)
x = array([1, 2], np.float32)
for limit, steps in (9, 3), (2, 2):
    model(
        "while",
        [node("Loop", "limit start x", "y rows", body=doubling)],
        {"limit": const(limit), "start": const(True), "x": x},
        expected=[x * 2**steps, np.stack([x * 2**i * i for i in range(steps)])],
        batch=False,
    )
model(
    "for, whose body's condition is ignored",
    [node("Loop", "limit _ x", "y rows", body=doubling)],
    {"limit": const(5), "x": x},
    "y",
    expected=[x * 32],
)
model(
    "no iterations",
    """g (float[2] x) => (float[2] y, int64[0, 3] rows) {
        y, rows = Loop (none, , x) <body = b (int64 i, bool c, float[2] v)
            => (bool c, float[2] w, int64[3] row) {
                w = Neg (v)
                row = Constant <value_ints = [1, 2, 3]> ()
            }>
    }""",
    {"none": const(0), "x": x},
    expected=[x, np.zeros((0, 3), np.int64)],
)
model(
    "swaps its state",
    [node("Loop", "limit _ a b", "c d", body=graph([], "i go p q", "go q p"))],
    {"limit": const(3), "a": x, "b": -x},
    expected=[-x, x],
)

summing = graph([node("Add", "sum row", "next"), node("Neg", "next", "out")], "sum row", "next out")
rows = floats(2, 4)
model(
    "scan",
    [node("Scan", "s x", "y z", body=summing, num_scan_inputs=1)],
    {"s": floats(4), "x": rows},
)
backwards = node(
    "Scan",
    "s x",
    "y z",
    body=summing,
    num_scan_inputs=1,
    scan_input_axes=[-1],
    scan_input_directions=[1],
    scan_output_axes=[1],
    scan_output_directions=[1],
)
sums = x[:, None] + np.cumsum(rows[:, ::-1], 1)[:, ::-1]
model("scan backwards", [backwards], {"s": x, "x": rows}, expected=[sums[:, 0], -sums])

leaky = node("LeakyRelu", "a", "b")
leaky.attribute.add(name="alpha", ref_attr_name="slope", type=AttributeProto.FLOAT)
with_default = function("Leak", [leaky], "a", "b")
with_default.attribute_proto.append(helper.make_attribute("slope", 0.25))
overload = function("Leak", [node("Abs", "a", "b")], "a", "b")
overload.overload = "other"
calls = [
    node("local.Leak", "x", "given", slope=0.5),
    node("local.Leak", "x", "default"),
    node("local.Leak", "x", "overloaded"),
]
calls[2].overload = "other"
model(
    "defaults and overloads",
    calls,
    {"x": [-4.0]},
    "given default overloaded",
    functions=[with_default, overload],
    expected=[[-2.0], [-1.0], [4.0]],
)
nesting = [
    parser.parse_function(f'<domain: "local", opset_import: ["" : 11, "local" : 1]> {text}')
    for text in (
        "Outer (a, low) => (b, a) { c = local.Inner (a, low) \n b = local.Inner (c) }",
        """Inner (a, low) => (b) {
            one = Constant <value = float[1] {1}> ()
            c = Add (a, one)
            b = Clip (c, low)
        }""",
    )
]
model(
    "nested functions",
    [node("local.Outer", "x low", "y same")],
    {"x": [-4.0, 4.0], "low": const(0.0)},
    functions=nesting,
    expected=[[1.0, 6.0], [-4.0, 4.0]],
)

# Two sequences grow from one, and neither sees the other's end.
model(
    "sequences",
    [
        node("SequenceConstruct", "a b", "pair"),
        node("SequenceInsert", "pair c", "left"),
        node("SequenceInsert", "pair a", "right"),
        node("SequenceInsert", "right c back", "inserted"),
        node("SequenceErase", "inserted first", "erased"),
        node("SequenceErase", "left", "shorter"),
        node("SequenceLength", "shorter", "length"),
        node("SequenceAt", "left back", "last"),
        node("ConcatFromSequence", "erased", "y", axis=-1, new_axis=1),
    ],
    {"a": x, "b": 2 * x, "c": const(3 * x), "back": const(-1), "first": const(0)},
    "y last length",
    expected=[np.stack([2 * x, 3 * x, x], -1), 3 * x, 2],
)
for split, attributes in (None, {"keepdims": 0}), (const(3), {}), (const([1, 3]), {}):
    model(
        "split and joined",
        [
            node("SplitToSequence", "x split" if split else "x", "parts", axis=1, **attributes),
            node("SequenceAt", "parts back", "last"),
            node("ConcatFromSequence", "parts", "y", axis=0 if attributes else 1),
        ],
        {"x": floats(2, 4), "back": const(-1)} | ({"split": split} if split else {}),
        "y last",
    )
appending = graph([node("Add", "v v", "w"), node("SequenceInsert", "s w", "t")], "i c v s", "c w t")
model(
    "appends in a loop",
    [
        node("SequenceEmpty", "", "empty"),
        node("Loop", "limit _ x empty", "last list", body=appending),
        node("ConcatFromSequence", "list", "y", axis=0),
    ],
    {"limit": const(3), "x": x},
    expected=[np.concatenate([2 * x, 4 * x, 8 * x])],
)
for use, cause in (
    (node("Neg", "s", "y"), "is a sequence"),
    (node("SequenceErase", "s", "y"), "range"),
):
    model("misused", [node("SequenceEmpty", "", "s"), use], {}, refused=cause)
