"""Each form that the frame offers, so that the other families can rely on them."""

from frame import bools, const, floats, function, graph, model, node, op

op("Clip", floats(4), None, const(0.5))
op("Split", floats(6), outputs=2, num_outputs=2)
op("Round", [0.5, 1.5], expected=[[0.0, 2.0]])
op("Tanh", floats(2, 3), more=[{"x0": floats(2, 3)}, {"x0": floats(5, 1)}])
op("Add", floats(2), floats(3), refused="Add")
model("text", "g (float[3] x) => (float[3] y) { y = Neg(x) }", {"x": floats(3)})
model(
    "function",
    [node("local.Square", "x", "y")],
    {"x": floats(3)},
    functions=[function("Square", [node("Mul", "a a", "b")], "a", "b")],
)
branches = {
    "then_branch": graph([node("Neg", "x", "a")], "", "a"),
    "else_branch": graph([node("Exp", "x", "b")], "", "b"),
}
model("subgraphs", [node("If", "c", "y", **branches)], {"c": bools(), "x": floats(3)})
